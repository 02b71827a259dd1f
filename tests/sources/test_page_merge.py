"""A recording, Chromium's trace and onnxruntime's profile of one page load, merged."""

import json

import pytest
from helpers import SHARED, load, needs_shared, rows

pytestmark = needs_shared

BROWSER = SHARED / "traces/browser"
COUNTS = "SELECT name FROM stats WHERE value > 0 AND (name LIKE '%unpaired' OR name = 'tpext_no_shared_clock')"


def views(bundle):
    return sorted((BROWSER / "same_run").glob(f"{bundle}_1.31.*"), key=lambda path: path.suffix != ".gz")


@pytest.mark.parametrize(("bundle", "kernels", "submits"), [("native", 48, 22), ("jsep", 54, 6)])
def test_each_kernel_is_one_stage_from_its_node_to_its_readback(bundle, kernels, submits):
    log = (BROWSER / f"same_run/{bundle}_1.31.passes.jsonl").read_text().splitlines()
    first_begin = next(int(line["begin_ns"]) for line in map(json.loads, log) if "begin_ns" in line)
    with load(views(bundle), merge=True) as trace:
        assert rows(trace, COUNTS) == []
        assert rows(trace, "SELECT count(*), count(op) FROM launch_latency WHERE latency > 0") == [(54, kernels)]
        dawn = "SELECT count(*) FROM flow JOIN slice ON slice.id = slice_in WHERE name = 'Queue::Submit'"
        assert rows(trace, dawn) == [(submits,)]
        awaited = "SELECT mode(name) FROM sync_edge JOIN gpu_render_stage ON id = signal_id"
        assert rows(trace, awaited) == [("softmax&Softmax&Softmax",)]
        # Each run of the profile lies inside the page's own measure of it, which only Chromium's trace has.
        nested = """
            SELECT count(*) FROM phase AS run JOIN phase AS mark USING (name)
            WHERE run.kind = 'run' AND mark.kind = 'mark'
              AND run.ts > mark.ts AND run.ts + run.dur < mark.ts + mark.dur"""
        assert rows(trace, nested) == [(3,)]
        # SwiftShader stamps work on the trace's own clock, so the true start is known.
        [(earliest, latest)] = rows(
            trace,
            "FROM launch_latency SELECT launch_ts + latency_min, launch_ts + latency_max ORDER BY 1 LIMIT 1",
        )
        assert earliest <= first_begin <= latest < earliest + 2_000_000


def test_the_order_of_the_files_changes_no_latency():
    sql = "SELECT stage_name, latency FROM launch_latency ORDER BY stage_ts"
    with load(views("jsep"), merge=True) as forward, load(views("jsep")[::-1], merge=True) as backward:
        assert rows(forward, sql) == rows(backward, sql)


def test_files_of_another_page_load_are_not_paired():
    trace_file = BROWSER / "chromium/cnn_native_json.json.gz"
    profile = BROWSER / "ort_profiles/native_1.31_endprofiling.console.txt"
    with load([BROWSER / "same_run/native_1.31.passes.jsonl", profile, trace_file], merge=True) as trace:
        assert rows(trace, f"{COUNTS} ORDER BY name") == [
            ("tpext_kernel_unpaired",),
            ("tpext_no_shared_clock",),
            ("tpext_submit_unpaired",),
        ]
        assert rows(trace, "SELECT count(*) FROM gpu_render_stage") == [(54 + 48,)]
