"""Faults that `health` must find in every form, and their healthy look-alikes."""

import json

import pytest
from helpers import load, rows, run_cli

FAULTS = "SELECT subject, count FROM health WHERE status = 'fault'"


def call(name, ts, dur, correlation):
    return {"ph": "X", "cat": "cuda_runtime", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur} | {
        "args": {"correlation": correlation}
    }


def kernel(name, ts, dur, correlation):
    return call(name, ts, dur, correlation) | {"cat": "kernel", "pid": 0, "tid": 7}


def kineto(events):
    return json.dumps({"schemaVersion": 1, "traceEvents": events}).encode()


def loop(late_dur, late_name="attend", syncs=False):
    """40 kernels of 300 us, one every 2000 us, each 10 us after its launch. The fourth has `late_dur`."""
    events = []
    for n in range(1, 41):
        name, dur = (late_name, late_dur) if n == 4 else ("attend", 300)
        events += [call("cudaLaunchKernel", 2000 * n, 4, 2 * n), kernel(name, 2000 * n + 10, dur, 2 * n)]
        events += [call("cudaDeviceSynchronize", 2000 * n + 5, 310, 2 * n + 1)] * syncs
    return kineto(events)


@pytest.mark.parametrize(
    "late",
    [
        *(pytest.param(loop(2000 * inside + 500), id=f"{inside} inside") for inside in (1, 2, 9, 50)),
        pytest.param(loop(2100), id="the next starts inside"),
        pytest.param(loop(2500, late_name="once"), id="none of its name"),
        pytest.param(loop(1900, syncs=True), id="only a wait returned"),
    ],
)
def test_a_late_end_is_a_fault_and_spoils_no_latency(late):
    with load(late) as trace:
        assert rows(trace, FAULTS) == [("timestamps", 1)]
        assert rows(trace, "SELECT max(queued_dur), count(latency_max) FROM launch_latency") == [(0, 40)]
        assert rows(trace, "SELECT value FROM stats WHERE name = 'tpext_end_stamp_late'") == [(1,)]


def test_a_late_end_is_found_in_a_saved_trace(tmp_path):
    (tmp_path / "late.json").write_bytes(loop(1900, syncs=True))
    assert run_cli("save", tmp_path / "late.json", "-o", tmp_path / "saved.duckdb").returncode == 0
    with load(tmp_path / "saved.duckdb") as trace:
        assert rows(trace, FAULTS) == [("timestamps", 1)]


@pytest.mark.parametrize("dur", [1900, 2004])
def test_a_slow_kernel_is_no_fault(dur):
    with load(loop(dur)) as trace:
        assert rows(trace, FAULTS) == []


def test_kernels_that_always_start_early_are_no_fault():
    events, ts = [], 1000
    for n, dur in enumerate([100] * 9 + [900] + [100] * 9, 1):
        events += [call("cudaLaunchKernel", 10 * n, 4, n), kernel("gemm", ts, dur, n)]
        ts += dur - 30
    with load(kineto(events)) as trace:
        assert rows(trace, FAULTS) == []


def replays(kept, wait_dur=1930, whole=0):
    """Ten replays of eight kernels of 240 us. All but the one numbered `whole` have only those in `kept`."""
    events = []
    for n in range(10):
        ts, layers = 3000 * n + 1000, range(8) if n == whole else kept
        events.append(call("cudaGraphLaunch", ts, 50, 2 * n + 1))
        events += [kernel(f"layer_{k}", ts + 60 + 240 * k, 238, 2 * n + 1) for k in layers]
        events.append(call("cudaStreamSynchronize", ts + 55, 1930 if n == whole else wait_dur, 2 * n + 2))
    return kineto(events)


@pytest.mark.parametrize("whole", [0, 9])
@pytest.mark.parametrize("kept", [[0], [7], [0, 7], [2, 3, 4]], ids=str)
def test_replays_that_lost_most_kernels_are_a_fault(kept, whole):
    with load(replays(kept, whole=whole)) as trace:
        assert rows(trace, FAULTS) == [("links", 9)]


def test_a_smaller_graph_of_the_same_kernels_is_no_fault():
    with load(replays([0, 1], wait_dur=490)) as trace:
        assert rows(trace, FAULTS) == []


@pytest.mark.parametrize(("events", "is_full"), [(1_000_000, 1), (1_000_001, 0)])
def test_a_trace_json_that_xla_cut_short_is_counted_as_a_loss(events, is_full):
    plane = b'{"ph":"M","pid":1,"name":"process_name","args":{"name":"/host:CPU"}}'
    text = b'{"traceEvents":[' + plane + b',{"ph":"X","pid":1,"tid":1,"ts":1,"dur":0,"name":"a"}' * events + b"]}"
    with load(text) as trace:
        assert rows(trace, "SELECT value FROM stats WHERE name = 'tpext_xla_json_full'") == [(is_full,)]
