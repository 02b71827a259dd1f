"""Each rule of `diagnose` and `health`, on a program that has the fault and on real captures."""

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows
from programs import Program


def findings(source):
    with load(source) as trace:
        return {name: rest for name, *rest in rows(trace, "SELECT finding, dur, evidence FROM diagnose")}


def faults(program):
    with load(program.trace()) as trace:
        return rows(trace, "SELECT count, detail FROM health WHERE status = 'fault'")


def loop(count, dur, after=lambda program: None, name="k", **launch):
    program = Program()
    for _ in range(count):
        program.launch(name, dur, **launch)
        after(program)
    return program


def test_launch_bound():
    """Calls of 10 us for kernels of 2: each of 59 gaps is 7 us in the call and 1 after it."""
    found = findings(loop(60, 2, call_dur=10).trace())
    assert {name: dur for name, (dur, _) in found.items()} == {
        "launch_bound": 59 * 7000,
        "tiny_kernels": 59 * 8000 // 2,
    }


def test_queue_bound():
    found = findings(loop(20, 100).trace())
    assert {name: dur for name, (dur, _) in found.items()} == {"queue_bound": 20 * 100_000}


def test_a_sync_in_a_loop_is_not_called_launch_bound():
    """After each kernel but the last: 2 us to wake up, 20 in the launch and 1 after it."""
    found = findings(loop(12, 20, Program.sync, call_dur=20).trace())
    assert {name: dur for name, (dur, _) in found.items()} == {"blocking_sync": 11 * 23_000}


def test_a_pause_is_named_by_what_filled_it():
    def read(program):
        program.span("user_annotation", "next_batch", program.now, program.now + 3000)
        program.now += 3000

    assert findings(loop(3, 500, read).trace()) == {
        "host_pause": [
            2 * 2_503_000,
            "2 pauses of 1 ms or more; the longest, 2.5 ms, is mostly in next_batch",
        ]
    }


def test_late_start():
    found = findings(loop(11, 20, call_dur=1, delay=30).trace())
    assert {name: dur for name, (dur, _) in found.items()} == {"late_start": 10 * 30_000}


def test_pageable_copies():
    found = findings(loop(2, 50, name="Memcpy HtoD (Pageable -> Device)").trace())
    assert found["pageable_copies"] == [100_000, "2 copies of pageable memory took 100 us"]


def test_sync_bound():
    """`b` is handed over at 20 us, and `a` runs 15..115."""
    program = loop(1, 100, name="a")
    program.stream_wait(8, 7)
    program.launch("b", 10, stream=8)
    assert findings(program.trace())["sync_bound"][0] == 95_000


def test_a_full_profiler_buffer():
    program = loop(10, 5)
    for _ in range(100):
        program.call("cudaLaunchKernel", 2)
    [(count, detail)] = faults(program)
    assert count == 100 and "buffer is full" in detail


@pytest.mark.parametrize(
    ("ts", "end", "words"),
    [(-2 * 10**9, 5 - 2 * 10**9, "time 0"), (0, 9000, "far longer"), (10**9, 10**9 + 5, "ten minutes")],
)
def test_a_stage_with_an_absurd_time(ts, end, words):
    program = loop(12, 5)
    program.correlation += 1
    program.on_gpu("kernel", "k", ts, end, 7)
    program.events = [event | {"ts": event["ts"] + 2 * 10**9} for event in program.events]
    [(count, detail)] = faults(program)
    assert count == 1 and words in detail


def test_the_planted_sync_comes_first_and_only_after_the_change():
    name, (_, evidence) = next(iter(findings(FIXTURES / "torch_regress_after.json.gz").items()))
    assert name == "blocking_sync"
    assert evidence.startswith("60 calls to cudaStreamSynchronize in aten::item")
    assert "blocking_sync" not in findings(FIXTURES / "torch_regress_before.json.gz")


@needs_shared
@pytest.mark.parametrize(
    ("file", "first", "absent"),
    [
        ("torch_launch_bound.json.gz", "launch_bound", "queue_bound"),
        ("torch_queue_bound.json", "queue_bound", "launch_bound"),
        ("ort_1.30_transformer.json", "slow_first_run", "cpu_fallback"),
    ],
)
def test_real_captures(file, first, absent):
    found = findings(SHARED / "traces/gpu" / file)
    assert next(iter(found)) == first and absent not in found


@needs_shared
def test_the_node_that_was_forced_onto_the_cpu():
    _, evidence = findings(SHARED / "traces/gpu/ort_1.30_cpu_node.json")["cpu_fallback"]
    assert evidence.startswith("1 node ran on the CPU, /layer.0/ln2")
