"""Runs libFuzzer: `python -m fuzz core|parsers CORPUS [FLAGS]`."""

import sys
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path

import atheris

name = sys.argv.pop(1)
with atheris.instrument_imports(include=["tpext"]) if name == "parsers" else nullcontext():
    fuzzer = import_module(f"fuzz.{name}")
folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for index, seed in enumerate(fuzzer.seeds()):
    (folder / f"seed{index}").write_bytes(seed)
atheris.Setup(sys.argv, fuzzer.run)
atheris.Fuzz()
