"""The WebGPU recorder: `recorder.js`, and the driver that runs it in Chromium for `tpext record`."""

from pathlib import Path

SCRIPT = Path(__file__).with_name("recorder.js")
MODULE = Path(__file__).with_name("record.mjs")  # for Node and Deno
