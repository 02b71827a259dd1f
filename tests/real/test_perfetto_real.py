"""Real Perfetto traces against figures worked out without tpext."""

import csv
import json

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows

COUNTS = """SELECT count(*), coalesce(sum(dur) FILTER (dur > 0), 0), coalesce(sum(depth), 0),
  count(*) FILTER (dur = -1), count(DISTINCT name),
  (SELECT count(*) FROM gpu_slice), (SELECT count(*) FROM flow), (SELECT count(*) FROM counter),
  (SELECT count(*) FROM thread WHERE tid <> 0), (SELECT count(*) FROM process WHERE pid <> 0)
FROM slice"""


def counted_traces():
    if not SHARED.is_dir():
        return []
    lines = csv.reader((SHARED / "trace_processor_counts.csv").read_text().splitlines())
    return [pytest.param(name, counts, id=name) for name, *counts in lines if ".pftrace" in name]


@needs_shared
@pytest.mark.parametrize(("name", "counts"), counted_traces())
def test_counts_equal_trace_processor(name, counts):
    with load(SHARED / name) as trace:
        assert rows(trace, COUNTS) == [tuple(map(int, counts))]


@needs_shared
@pytest.mark.parametrize("name", ["perfetto_multistream.pftrace", "perfetto_cuda_graph.pftrace"])
def test_gpu_tables_equal_expected(name):
    expected = json.loads((SHARED / "traces/gpu/expected.json").read_text())[name]
    with load(SHARED / "traces/gpu" / name) as trace:
        tables = {
            "stages": "gpu_render_stage",
            "queues": "gpu_queue",
            "launches": "host_launch",
            "edges": "correlation_edge",
        }
        for key, table in tables.items():
            assert trace.table(table).num_rows == expected[key]
        latencies = sorted(trace.table("launch_latency")["latency"].to_pylist())
        assert (latencies[0], latencies[len(latencies) // 2], latencies[-1], sum(latencies)) == tuple(
            expected["latency_ns"][key] for key in ("min", "median_high", "max", "sum")
        )
        sums = ", ".join(f"sum({cause}_dur)" for cause in expected["cause_sums_ns"])
        assert rows(trace, f"SELECT {sums} FROM launch_latency") == [tuple(expected["cause_sums_ns"].values())]
        pairs = """SELECT signal.submission_id, waiter.submission_id FROM sync_edge
            JOIN gpu_render_stage signal ON signal.id = signal_id
            JOIN gpu_render_stage waiter ON waiter.id = wait_id ORDER BY ALL"""
        assert [list(pair) for pair in rows(trace, pairs)] == expected["stream_wait_pairs"]
        last = """SELECT int_value, submission_id FROM sync_edge JOIN gpu_render_stage stage ON stage.id = signal_id
            JOIN slice ON slice.id = wait_id JOIN args ON args.arg_set_id = slice.arg_set_id
            WHERE direction = 'gpu_to_host' AND is_binding AND key = 'debug.correlation' ORDER BY ALL"""
        assert [list(pair) for pair in rows(trace, last)] == expected["host_wait_last_stage"]


def test_multistream_fixture():
    with load(FIXTURES / "perfetto_multistream.pftrace") as trace:
        causes = "SELECT sum(host_call_dur), sum(queued_dur), sum(sync_wait_dur), sum(residual_dur) FROM launch_latency"
        assert rows(trace, causes) == [(479978, 35411828, 17480642, 3074615)]
        assert rows(trace, "SELECT kind, count(*) FROM gpu_render_stage GROUP BY 1 ORDER BY 1") == [
            ("compute", 18),
            ("copy", 9),
            ("fill", 12),
        ]
        assert rows(trace, "SELECT name FROM stats WHERE value > 0 AND severity <> 'info'") == []
        assert rows(trace, "SELECT status, offset_ns FROM clock_alignment") == [("exact", 0)]


@needs_shared
def test_chrome_slice_has_its_published_place():
    query = """SELECT s.depth, parent.name FROM slice s JOIN slice parent ON parent.id = s.parent_id
        JOIN thread_track t ON t.id = s.track_id JOIN thread USING (utid)
        WHERE s.name = 'Document::updateStyle' AND s.dur = 2533000 AND thread.name = 'CrRendererMain'"""
    with load(SHARED / "public/chrome_track_events.pftrace.gz") as trace:
        assert rows(trace, query) == [(6, "UpdateLayoutTree")]
