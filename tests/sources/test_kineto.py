"""PyTorch traces against the answers that were worked out apart from tpext."""

import json

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows

GPU = SHARED / "traces/gpu"
EXPECTED = json.loads((GPU / "expected.json").read_text()) if GPU.is_dir() else {}

# Stages, queues, linked stages, and the least, greatest and total latency.
PUBLIC = {
    "hta_simple_add": (98, 2, 98, 12000, 4219256000, 4232422000),
    "hta_event_sync_multi_stream": (6, 3, 6, 14000, 30000, 114000),
    "hta_ns_resolution": (6095, 1, 6095, 6302, 90942641, 418903272860),
    "hta_orphan_kernels": (7747, 6, 6875, 4000, 198907000, 834373627000),
    "tracelens_bert_h100": (61, 1, 61, 5345, 16683, 431843),
    "tracelens_qwen_mi300": (1517, 1, 1054, 25637, 4340959, 1926497871),
    "tracelens_vllm_graph": (434, 1, 434, 6885076, 17268179, 5182794626),
    "tracelens_b200": (929, 1, 929, 7723, 205793, 18658843),
    "kineto_resnet50_2021": (9258, 1, 9258, 9000, 36436000, 54419803000),
}

TOTALS = """
SELECT (SELECT count(*) FROM gpu_render_stage), (SELECT count(*) FROM gpu_queue),
  count(*), min(latency), max(latency), sum(latency)
FROM launch_latency"""
CAUSES = "SELECT sum(host_call_dur), sum(queued_dur), sum(sync_wait_dur), sum(residual_dur) FROM launch_latency"
STREAM_WAITS = """
SELECT [signal.submission_id, waiter.submission_id] FROM sync_edge
JOIN gpu_render_stage signal ON signal.id = signal_id JOIN gpu_render_stage waiter ON waiter.id = wait_id
ORDER BY 1"""
HOST_WAITS = """
SELECT [args.int_value, signal.submission_id] FROM sync_edge
JOIN gpu_render_stage signal ON signal.id = signal_id
JOIN slice ON slice.id = wait_id JOIN args ON args.arg_set_id = slice.arg_set_id
WHERE direction = 'gpu_to_host' AND is_binding AND key = 'args.correlation' ORDER BY 1"""


def column(trace, query):
    return [value for (value,) in rows(trace, query)]


@needs_shared
@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("torch")])
def test_captures(name):
    want = EXPECTED[name]
    latency = [want["latency_ns"][key] for key in ("min", "max", "sum")]
    with load(GPU / name) as trace:
        assert rows(trace, TOTALS) == [(want["stages"], want["queues"], want["edges"], *latency)]
        assert rows(trace, CAUSES) == [tuple(want["cause_sums_ns"].values())]
        assert column(trace, "SELECT count(*) FROM host_launch") == [want["launches"]]
        assert column(trace, "SELECT count(*) FROM phase") == [want["profiler_steps"]]
        assert column(trace, STREAM_WAITS) == want["stream_wait_pairs"]
        if "large" not in name:
            assert column(trace, HOST_WAITS) == want["host_wait_last_stage"]


@needs_shared
@pytest.mark.parametrize("name", PUBLIC)
def test_public_traces(name):
    with load(SHARED / f"public/{name}.json.gz") as trace:
        assert rows(trace, TOTALS) == [PUBLIC[name]]


def test_the_same_work_as_protobuf_gives_the_same_answers():
    latencies = """
    SELECT launch_ts, stage_ts, stage_dur, host_call_dur, queued_dur, sync_wait_dur, residual_dur, idle_dur
    FROM launch_latency ORDER BY ALL"""
    stalls = "SELECT stall_dur, is_binding FROM sync_edge WHERE direction = 'gpu_to_gpu' ORDER BY ALL"
    with (
        load(FIXTURES / "torch_multistream_events.json.gz") as kineto,
        load(FIXTURES / "perfetto_multistream.pftrace") as perfetto,
    ):
        for query, count in ((latencies, 39), (STREAM_WAITS, 18), (stalls, 18)):
            assert len(found := rows(kineto, query)) == count
            assert found == rows(perfetto, query)


def test_one_id_shared_by_many_events_makes_no_product():
    count = 20_000
    events = [
        {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": i, "ts": i, "dur": 1}
        | {"args": {"correlation": 1, "External id": 1, "stream": i, "wait_on_stream": i}}
        for cat, name in (
            ("cpu_op", "op"),
            ("cuda_runtime", "call"),
            ("kernel", "k"),
            ("cuda_sync", "Event Sync"),
        )
        for i in range(count)
    ]
    with load(json.dumps(events).encode()) as trace:
        assert rows(trace, TOTALS) == [(count, count, 0, None, None, None)]
        assert column(trace, "SELECT value FROM stats WHERE name = 'tpext_link_ambiguous'") == [count]
