"""onnxruntime's profiles and onnxruntime-web's output."""

import json

import pytest
from helpers import SHARED, load, needs_shared, rows

GPU, BROWSER = SHARED / "traces/gpu", SHARED / "traces/browser"
EXPECTED = json.loads((GPU / "expected.json").read_text()) if GPU.is_dir() else {}

NODE_LATENCY = """
SELECT count(*), count(DISTINCT launch_id), min(latency), max(latency), sum(latency)
FROM launch_latency WHERE launch_name <> 'model_run'"""


@needs_shared
@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("ort")])
def test_captures(name):
    want = EXPECTED[name]
    for align, key in ((False, "latency_ns"), (True, "aligned_latency_ns")):
        with load(GPU / name, align=align) as trace:
            latency = [(want.get(key) or {}).get(part) for part in ("min", "max", "sum")]
            assert rows(trace, NODE_LATENCY) == [(want["edges"], want.get("launches", 0), *latency)]
            if align:
                check_clocks(trace, want)


def check_clocks(trace, want):
    assert rows(trace, "SELECT count(*) FROM phase WHERE kind = 'run'") == [(want["runs"],)]
    assert rows(trace, "SELECT count(*) FROM launch_latency WHERE latency >= 0") == [(want["stages"],)]
    found = rows(trace, "SELECT offset_ns, lower_ns + 1000, upper_ns - 1000 FROM clock_alignment")
    if len(found) == 1:
        assert found == [
            (want["applied_offset_per_run_ns"][0], want["offset_lower_ns"], want["offset_upper_ns"])
        ]
    else:
        runs = zip(
            want.get("applied_offset_per_run_ns", []), want.get("offset_bounds_per_run_ns", []), strict=True
        )
        assert found == [(offset, *bounds) for offset, bounds in runs]
