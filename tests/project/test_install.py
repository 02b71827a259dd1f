"""tpext as users get it: built into a wheel, and run away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

from helpers import FIXTURES, ROOT

BUILD = "import sys; from setuptools.build_meta import build_wheel; build_wheel(sys.argv[1])"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("TPEXT_")}


def build(tmp_path, **variables):
    source = tmp_path / "source"
    for folder in ("tpext", "sql", "schemas"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    command = [sys.executable, "-c", BUILD, tmp_path]
    return subprocess.run(command, cwd=source, env=ENVIRONMENT | variables).returncode


def test_without_a_compiler_no_wheel_is_built(tmp_path):
    assert build(tmp_path, CC="false") != 0
    assert list(tmp_path.glob("*.whl")) == []


def test_a_wheel_runs_the_main_job_with_no_compiler(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    assert build(tmp_path, CFLAGS="-O0") == 0
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    shipped = {path.name for path in site.rglob("*")}
    needed = {path.name for path in source.glob("[st]*/**/*.*") if path.suffix not in (".c", ".h")}
    assert {name for name in needed - shipped if not name.endswith(".txt")} == set()

    def run(*args):
        # -S and a plain path, so that no editable install of the checkout can stand in.
        paths = os.pathsep.join([str(site), *(path for path in sys.path if path.endswith("site-packages"))])
        command = [sys.executable, "-S", "-m", "tpext", *args, FIXTURES / "perfetto_multistream.pftrace"]
        return subprocess.run(
            command, cwd=tmp_path, env=ENVIRONMENT | {"PYTHONPATH": paths, "PATH": ""}, capture_output=True, text=True
        )

    done = run("query", "latency.sql", "--wide")
    assert "6.36 us" in done.stdout
    assert done.stderr == ""
