"""The parts of the build that pyproject.toml cannot state: the native core, and the data folders."""

import os
import sys
from glob import glob

from setuptools import Extension, find_namespace_packages, setup

# The project's own builds take warnings for errors. A user's compiler may warn of more.
STRICT = bool(os.environ.get("TPEXT_STRICT_BUILD"))

if sys.platform == "win32":
    flags = ["/std:c11", "/O2"]
else:
    flags = ["-std=gnu11", "-O3", "-fvisibility=hidden", "-fno-strict-aliasing", "-Wall", "-Wextra"]
    flags += ["-Werror"] if STRICT else []

DATA_FOLDERS = ["sql", "schemas"]

setup(
    packages=find_namespace_packages(include=["tpext*"], exclude=["*.native", "*.native.*", "*.__pycache__"])
    + [f"tpext.{folder}" for folder in DATA_FOLDERS],
    package_dir={f"tpext.{folder}": folder for folder in DATA_FOLDERS},
    package_data={
        "": ["py.typed", "*.pyi", "*.js", "*.mjs", "*.css", "*.html"],
        **{f"tpext.{folder}": ["**/*"] for folder in DATA_FOLDERS},
    },
    include_package_data=False,
    ext_modules=[
        Extension(
            "tpext.decode._native",
            sources=sorted(glob("tpext/native/**/*.c", recursive=True)),
            depends=sorted(glob("tpext/native/**/*.h", recursive=True)),
            include_dirs=sorted(glob("tpext/native/*/")),
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            py_limited_api=True,
            extra_compile_args=flags,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
