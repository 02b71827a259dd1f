"""Identities that hold for any trace, on seeded random programs. Sets of microseconds are the naive form."""

from collections import Counter

import pytest
from helpers import load, rows
from programs import random_program

from tpext.query.library import Library


@pytest.fixture(scope="module", params=range(4))
def run(request):
    program = random_program(request.param)
    with load(program.trace()) as trace:
        yield program, trace


def busy_times(program):
    busy = {}
    for stream, _, ts, end in program.stages:
        busy.setdefault(f"stream {stream}", set()).update(range(ts, end))
    return busy


def test_causes_sum_to_latency(run):
    _, trace = run
    shares = rows(trace, "SELECT host_call + queued + sync_wait + residual FROM latency")
    assert [share for (share,) in shares] == pytest.approx([1] * 4)


@pytest.mark.parametrize("window", [None, (500, 1700)])
def test_utilization_is_the_naive_count(run, window):
    program, trace = run
    first, last = window or (min(s[2] for s in program.stages), max(s[3] for s in program.stages))
    busy = {queue: times & set(range(first, last)) for queue, times in busy_times(program).items()}
    queues = Counter(time for times in busy.values() for time in times)
    expected = {
        queue: (len(times), last - first - len(times), sum(queues[time] > 1 for time in times))
        for queue, times in (busy | {"(all)": set(queues)}).items()
    }
    limits = {"from_ts": first * 1000, "to_ts": last * 1000} if window else {}
    query = "SELECT queue, busy_dur // 1000, idle_dur // 1000, overlap_dur // 1000 FROM utilization"
    assert {queue: tuple(rest) for queue, *rest in rows(trace, query, **limits)} == expected


def test_gaps_are_the_idle_time_and_their_causes_sum(run):
    program, trace = run
    query = "SELECT ts, dur, host_dur + host_call_dur + sync_wait_dur + residual_dur, cause FROM idle_gaps"
    gaps = rows(trace, query, by="gpu")
    span = range(min(s[2] for s in program.stages), max(s[3] for s in program.stages))
    idle = set(span).difference(*busy_times(program).values())
    assert sorted(t for ts, dur, *_ in gaps for t in range(ts // 1000, (ts + dur) // 1000)) == sorted(idle)
    assert all(total == (None if cause == "unknown" else dur) for _, dur, total, cause in gaps)


def test_queue_depth_integrates_to_latency(run):
    program, trace = run
    [(area,)] = rows(trace, "SELECT sum(mean_depth * dur) FROM queue_depth", bins=7)
    assert area == pytest.approx(sum(ts - at for _, at, ts, _ in program.stages if at is not None) * 1000)


def test_phases_split_into_parts_that_are_not_negative(run):
    program, trace = run
    busy = set().union(*busy_times(program).values())
    found = rows(trace, "SELECT ts, dur, gpu_busy_dur, least(host_dur, unexplained_dur) FROM phases")
    assert len(found) == 4
    for ts, dur, gpu_busy_dur, least in found:
        assert gpu_busy_dur == len(busy & set(range(ts // 1000, (ts + dur) // 1000))) * 1000
        assert least >= 0


def test_the_critical_path_tiles_its_window(run):
    program, trace = run
    [steps] = rows(trace, "SELECT min(ts), max(ts + dur) FROM phase")
    first = min(ts if at is None else at for _, at, ts, _ in program.stages)
    windows = [
        ({"phase": "step"}, steps),
        ({}, (first * 1000, max(s[3] for s in program.stages) * 1000)),
        ({"from_ts": 777_500, "to_ts": 2_000_500}, (777_500, 2_000_500)),
    ]
    for limits, (begin, end) in windows:
        links = rows(trace, "SELECT ts, ts + dur, share FROM critical_path", by="link", **limits)
        starts, ends, shares = zip(*links, strict=True)
        assert (*starts, end) == (begin, *ends)
        assert sum(shares) == pytest.approx(1)


def test_a_shift_and_a_shuffle_change_nothing():
    library, program, shift = Library(), random_program(9), 1_700_000_000_000_000

    def answer(trace, name, shift):
        """Ids are positions in the file, so they are left out."""
        columns = [column for column in library.get(name).columns if not column.endswith("_id")]
        moved = (f"{c} - {shift * 1000}" if c == "ts" or c.endswith("_ts") else f'"{c}"' for c in columns)
        return Counter(rows(trace, f"SELECT {', '.join(moved)} FROM {name}"))

    with load(program.trace()) as plain, load(program.trace(shift, shuffle=1)) as changed:
        for name in library.names():
            if "buffers" not in library.get(name).needs:
                assert answer(changed, name, shift) == answer(plain, name, 0), name
