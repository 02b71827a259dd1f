"""The WebGPU recorder in js/, and the driver that runs it in Chromium for `tpext record`."""

import tempfile
from pathlib import Path

from tpext.recorder import bundle

MODULE = Path(__file__).with_name("record.mjs")  # for Node and Deno
SCRIPT: Path  # the recorder as one file, for a page to load; written on first use


def __getattr__(name: str) -> Path:
    if name != "SCRIPT":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # It outlives this process, as the user copies it afterwards.
    path = globals()[name] = Path(tempfile.mkdtemp(prefix="recorder-")) / "recorder.js"
    path.write_text(bundle.script(), "utf-8")
    return path
