"""Records onnxruntime-web running a model, then shows its GPU memory and the cache mode to choose.

Usage: python examples/onnxruntime_web/run.py [RECORDING]
Needs npm, Chromium and tpext's `record` extra. main.js lists what the page can be asked to do.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from shutil import which

HERE = Path(__file__).parent


def tpext(*arguments: object) -> None:
    print("\n$ tpext", *arguments, flush=True)
    if status := subprocess.run([sys.executable, "-m", "tpext", *map(str, arguments)]).returncode:
        sys.exit(status)


if not (HERE / "node_modules" / "onnxruntime-web").is_dir():
    npm = which("npm") or sys.exit("this example gets onnxruntime-web with npm, which is not on PATH")
    subprocess.run([npm, "install", "--ignore-scripts"], cwd=HERE, check=True)

with tempfile.TemporaryDirectory() as scratch:
    recording = sys.argv[1] if len(sys.argv) > 1 else Path(scratch) / "lazyRelease.jsonl"
    tpext("record", f"{HERE}?cache=lazyRelease", "-o", recording, "--timeout", 300)
    tpext("query", "memory", recording)
    tpext("query", "cache_modes", recording)
