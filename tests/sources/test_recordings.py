"""Recordings whose GPU counter restarts, or whose lines repeat."""

import json
import random

import pytest
from helpers import FIXTURES, load, rows

MS = 1_000_000
STATS = "SELECT name, value FROM stats WHERE value > 0 AND severity <> 'info' ORDER BY name"


def page(counter, submits, passes=1, read_ms=5, context="page"):
    """Each 20 ms a submit's passes run for 1 ms each, from 0.5 ms after it. `counter(pass, ns)` gives their stamps."""
    lines = []
    for submit in range(1, submits + 1):
        time, ids = 20 * submit, range((submit - 1) * passes, submit * passes)
        lines += [{"event": "pass", "time": time, "id": id, "label": f"{context} {id}"} for id in ids]
        lines.append({"event": "submit", "time": time, "id": submit, "passes": list(ids)})
        for place, id in enumerate(ids):
            begin = (time + place) * MS + MS // 2
            stamps = {"begin_ns": str(counter(id, begin)), "end_ns": str(counter(id, begin + MS))}
            lines.append({"event": "gpu_time", "time": time + read_ms, "pass": id, **stamps})
    return "".join(json.dumps(line | {"context": context}) + "\n" for line in lines).encode()


@pytest.mark.parametrize("seed", range(3))
def test_each_part_of_a_restarting_counter_has_its_own_clock(seed):
    """Every context is one example. A jump is at least 30 ms, as one within the time to a read-back cannot show."""
    generator, recording, parts, starts = random.Random(seed), b"", [], {}
    for context in map(str, range(40)):
        submits, passes = generator.randint(8, 12), generator.randint(1, 3)
        count = submits * passes
        points = {generator.choice([1, count - 1, generator.randrange(1, count)]) for _ in range(2)}
        zeros = [generator.choice([1, 10**9, 10**15]) + generator.randrange(MS)]
        while len(zeros) <= len(points):
            leap = generator.choice([-1, 1]) * int(30 * MS * 10 ** generator.choice([0, 0.5, 1, 3, 8]))
            zero = generator.choice([zeros[-1] + leap, 1 - 20 * MS * (min(points) // passes + 1)])
            if zero > -20 * MS * (min(points) // passes + 1) and all(abs(zero - z) >= 30 * MS for z in zeros):
                zeros.append(zero)
        part = [sum(id >= point for point in points) for id in range(count)]
        recording += page(lambda id, ns, zeros=zeros, part=part: zeros[part[id]] + ns, submits, passes, 5, context)
        parts += [{f"{context} {id}" for id in range(count) if part[id] == nth} for nth in range(len(zeros))]
        starts |= {f"{context} {id}": id % passes * MS + MS // 2 for id in range(count)}
    with load(recording) as trace:
        clocks = rows(trace, "SELECT list(name) FROM gpu_render_stage GROUP BY clock_id")
        assert sorted(sorted(names) for (names,) in clocks) == sorted(map(sorted, parts))
        ranges = rows(trace, "SELECT stage_name, latency_min, latency_max FROM launch_latency")
        assert {name for name, least, most in ranges if least <= starts[name] <= most} == set(starts)
        assert dict(rows(trace, STATS))["tpext_clock_restarted"] == len(parts) - 40
        assert rows(trace, "SELECT count(*) FROM track WHERE type = 'gpu_render_stage'") == [(40,)]


@pytest.mark.parametrize(
    ("counter", "stats"),
    [
        pytest.param(lambda id, ns: 7 + ns - 15 * MS * (id >= 4), {"tpext_clock_restarted": 1}, id="stands still once"),
        pytest.param(lambda id, ns: 7 + ns // 52, {"tpext_clock_rate_wrong": 1}, id="counts ticks"),
        pytest.param(
            lambda id, ns: 7 + ns + 10**12 * (ns > 81 * MS),
            {"tpext_clock_restarted": 1, "tpext_recording_work_untimed": 1},
            id="restarts inside a pass",
        ),
        pytest.param(lambda id, ns: 7 + ns + 10**12 * (id != 4), {}, id="one wrong stamp"),
    ],
)
def test_a_restart_is_told_from_other_faults_of_a_counter(counter, stats):
    with load(page(counter, 8)) as trace:
        found = dict(rows(trace, STATS))
    names = ("tpext_clock_restarted", "tpext_clock_rate_wrong", "tpext_recording_work_untimed")
    assert {name: found[name] for name in names if name in found} == stats


@pytest.mark.parametrize("name", ["recording_v1", "recording_v2", "wide_bucket"])
@pytest.mark.parametrize("first_share", [1, 0.5])
def test_a_recording_joined_to_itself_reads_as_it_does_alone(name, first_share):
    lines = (FIXTURES / f"{name}.jsonl").read_bytes().splitlines(keepends=True)
    first = lines[: int(len(lines) * first_share)]
    query = """SELECT (SELECT list(name ORDER BY ts, name) FROM phase), (SELECT max(peak_bytes) FROM memory),
        (SELECT count(*) FROM slice), (SELECT count(*) FROM gpu_buffer), (SELECT count(*) FROM sync_edge)"""
    with load(b"".join(lines)) as alone, load(b"".join(first + lines)) as joined:
        assert rows(joined, query) == rows(alone, query)
        assert dict(rows(joined, STATS)) == dict(rows(alone, STATS)) | {"tpext_recording_line_damaged": len(first)}


def test_like_calls_in_one_tick_are_no_repeats():
    frame, write = b'{"event":"frame","time":1,"end":2}\n', b'{"event":"write","time":1,"id":1,"size":4}\n'
    once = frame + write + b'{"event":"submit","time":1,"id":1}\n' + write
    with load(once * 2) as trace:
        assert rows(trace, "SELECT count(*), (SELECT count(*) FROM phase) FROM gpu_upload") == [(2, 1)]
