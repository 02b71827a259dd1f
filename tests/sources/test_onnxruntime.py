"""onnxruntime's profiles and onnxruntime-web's output."""

import json
import re

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows, run_cli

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
        assert found == [(want["applied_offset_per_run_ns"][0], want["offset_lower_ns"], want["offset_upper_ns"])]
    else:
        runs = zip(want.get("applied_offset_per_run_ns", []), want.get("offset_bounds_per_run_ns", []), strict=True)
        assert found == [(offset, *bounds) for offset, bounds in runs]


@pytest.mark.parametrize(
    ("names", "stages", "offsets"),
    [
        (["ort_1.27_run_level.json"], 27, 1),
        (["ort_1.30_submit_each.json"], 135, 5),
        (["ort_1.30_graph_capture.json"], 135, 5),
        (["native_1.26_endprofiling.console.txt"], 48, 1),
        (["jsep_1.31.console.txt", "jsep_1.31.records.json"], 54, 1),
    ],
)
def test_no_stage_starts_before_its_launch(names, stages, offsets):
    with load([FIXTURES / f"{name}.gz" for name in names], merge=True) as trace:
        assert rows(trace, "SELECT count(*) FROM launch_latency WHERE latency >= 0") == [(stages,)]
        assert rows(trace, "SELECT count(*) FROM clock_alignment WHERE status = 'bounded'") == [(offsets,)]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("jsep_1.31.console.txt", "no stages: .*ondata"),
        ("jsep_1.31.records.json", "no launches: .*endProfiling"),
        ("jsep_1.31_console.console.txt", "no launches: .*endProfiling"),
    ],
)
def test_half_a_profile_says_how_to_capture_the_rest(name, advice):
    result = run_cli("query", "latency", FIXTURES / f"{name}.gz", "--format", "jsonl")
    assert (result.returncode, result.stdout) == (0, "")
    assert re.search(advice, result.stderr)


@needs_shared
@pytest.mark.parametrize(
    ("names", "true_offsets_us"),
    [
        # From the pass log of the same page load, whose GPU clock is known against the host's.
        (["native_1.31.console.txt"], [(2150, 2250), (5650, 5750), (8350, 8450)]),
        (["jsep_1.31.console.txt", "jsep_1.31.records.json"], [(2_275_100, 2_277_100)]),
    ],
)
def test_the_true_offsets_lie_inside_the_bounds(names, true_offsets_us):
    with load([BROWSER / "same_run" / name for name in names], merge=True) as trace:
        bounds = rows(trace, "SELECT lower_ns, upper_ns FROM clock_check")
    for (lower, upper), (least, most) in zip(bounds, true_offsets_us, strict=True):
        assert lower <= least * 1000 < most * 1000 <= upper
