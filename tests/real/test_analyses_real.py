"""The analyses on real captures, against the program that made them and against other tools' figures.

HolisticTraceAnalysis's figures are from its version 0.5.0, and TraceLens's from its own reference files.
HTA agrees with tpext to the microsecond, except as follows.
- Its launch delay is our `latency - host_call_dur`. HTA covers only a list of runtime calls: no driver, graph or HIP
  launches.
- Its idle class `host_wait` is our `dur` of gaps with `host_dur > 0`. HTA gives a whole gap to one class; tpext
  splits it.
- Its idle class `kernel_wait` is our `dur` of other gaps under 30 us. HTA also sums negative gaps, where stages
  overlap.
- Its queue length is our `queue_depth`. HTA leaves out graph launches (946 against 994 at most on its trace with
  graphs), and does not weight its mean by time. Where a launch and a start share a timestamp, it may count both as
  waiting.
- Its temporal breakdown is our `span_dur`, `idle_dur` and `compute_dur` of `utilization`. HTA counts sync records as
  GPU work, so on `simple_add` its span is 16.46 s against 16.03 s, and its compute 10,676 us against 10,670.
- Its critical path is our `critical_path`. HTA links a kernel to a later sync even if the kernel had ended before the
  sync began. It follows the work launched in a range, as `until_done=true` does.

HTA also drops the last profiler step by default, rounds times to microseconds, and leaves out work whose launch is
not in the file. TraceLens's busy and idle time are `busy_dur` and `idle_dur` of `utilization`, to within the 20 ns
that its doubles lose. It too leaves out work without a launch; `--from` the first linked stage gives its figures.
"""

import json

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows

PUBLIC = SHARED / "public"


@needs_shared
@pytest.mark.parametrize("file", ["torch_multistream_events.json.gz", "perfetto_multistream.pftrace"])
def test_sync_stalls_gives_the_waits_that_the_program_made(file):
    expected = json.loads((SHARED / "traces/gpu/expected.json").read_text())
    program = expected["torch_multistream_events.json"]["program"]
    pairs = """SELECT signal.submission_id, waiter.submission_id FROM sync_stalls
        JOIN gpu_render_stage AS signal ON signal.id = signal_id
        JOIN gpu_render_stage AS waiter ON waiter.id = wait_id ORDER BY ALL"""
    stalled = "SELECT sum(stall_dur) FROM sync_stalls WHERE is_binding AND direction = 'gpu_to_gpu'"
    with load(FIXTURES / file) as trace:
        assert list(map(list, rows(trace, pairs))) == program["stream_wait_pairs"]
        assert rows(trace, stalled) == [(program["cause_sums_ns"]["sync_wait"],)]


def test_the_wait_that_was_planted_as_needless():
    with load(FIXTURES / "torch_multistream_events.json.gz") as trace:
        [(waiter, count)] = rows(trace, "SELECT waiter, count FROM needless_syncs WHERE direction = 'gpu_to_gpu'")
    assert "cos_kernel" in waiter and count == 3


@needs_shared
@pytest.mark.parametrize(
    ("file", "delay", "idle"),
    [
        ("hta_simple_add", (98, 10_264, 874), {"stream 7": (15_976_739, 91), "stream 20": (13_582_776, 8)}),
        ("hta_event_sync_multi_stream", (6, 18, 6), {"stream 20": (32, 0), "stream 24": (0, 15)}),
        ("hta_orphan_kernels", (6530, 793_205_203, 198_353), {"stream 25": (839_972, 115)}),
    ],
)
def test_launch_delay_and_idle_classes_are_htas(file, delay, idle):
    delays = """SELECT count(*), sum(latency - host_call_dur) // 1000, max(latency - host_call_dur) // 1000
        FROM launch_latency
        WHERE launch_name SIMILAR TO 'cuda(LaunchKernel|LaunchKernelExC|MemcpyAsync|MemsetAsync)'"""
    classes = """SELECT queue, sum(CASE WHEN host_dur > 0 THEN dur ELSE 0 END) // 1000,
        sum(CASE WHEN host_dur = 0 AND dur < 30000 THEN dur ELSE 0 END) // 1000
        FROM idle_gaps GROUP BY queue"""
    with load(PUBLIC / f"{file}.json.gz") as trace:
        assert rows(trace, delays) == [delay]
        assert {queue: tuple(rest) for queue, *rest in rows(trace, classes) if queue in idle} == idle


@needs_shared
@pytest.mark.parametrize(
    ("file", "busy", "idle"),
    [
        ("tracelens_bert_h100", 309_438, 3_598_387),
        ("tracelens_vllm_graph", 10_717_697, 25_484),
        ("tracelens_qwen_mi300", 29_743_928, 3_387_406),
    ],
)
def test_busy_and_idle_time_are_tracelens(file, busy, idle):
    """It leaves out work without a launch, and its doubles are off by a few nanoseconds."""
    with load(PUBLIC / f"{file}.json.gz") as trace:
        [(first, last)] = rows(trace, "SELECT min(stage_ts), max(stage_ts + stage_dur) FROM launch_latency")
        query = "SELECT busy_dur, idle_dur FROM utilization LIMIT 1"
        assert rows(trace, query, from_ts=first, to_ts=last)[0] == pytest.approx((busy, idle), abs=20)


@needs_shared
def test_kernels_and_steps_are_those_of_kinetos_plugin():
    with load(PUBLIC / "kineto_resnet50_2021.json.gz") as trace:
        totals = "SELECT count(*), sum(count), sum(dur), max(dur) FROM kernels WHERE kind = 'compute'"
        assert rows(trace, totals) == [(62, 8868, 594_868_000, 86_855_000)]
