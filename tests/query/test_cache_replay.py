"""The replay in SQL, against a plain model of onnxruntime's cache on random demand."""

import json
import random
from collections import defaultdict

import pytest
from helpers import load, rows

# Request: (its bucket, that bucket's limit). The two middle ones overflow easily, and the last has no bucket.
BUCKETS = {80: (128, 200), 112: (128, 200), 36_000_000: (44_236_800, 2), 40_000_000: (44_236_800, 2)}
BUCKETS |= {170_000_000: (170_000_000, 0)}


def demand(seed):
    """Three runs of dispatches, each with a new output. An input may be released right after a use."""
    chance, live, steps = random.Random(seed), [], []
    for run in range(3):
        steps.append(("phase_begin", f"run {run}"))
        for left in reversed(range(30)):
            inputs = chance.sample(live, min(len(live), 2)) if left else list(live)
            output = len(steps)
            live.append(output)
            steps += [("acquire", (output, chance.choice(list(BUCKETS)))), ("bind", [*inputs, output])]
            for tensor in [tensor for tensor in inputs if chance.random() < 0.6] if left else list(live):
                live.remove(tensor)
                steps.append(("release", tensor))
            if not left or chance.random() < 0.2:
                steps.append(("submit", None))
        steps.append(("phase_end", f"run {run}"))
    return steps


def recording(steps, mode, reuses_at_once):
    """What a page with this demand would log under `mode`."""
    lines, held, pending, free = [], {}, [], defaultdict(list)

    def keep(buffer):
        has_room = mode == "simple" or (mode == "bucket" and len(free[buffer["size"]]) < buffer["limit"])
        if has_room:
            free[buffer["size"]].append(buffer)
        return has_room

    for step, what in steps:
        if step == "acquire":
            size, limit = BUCKETS[what[1]] if mode == "bucket" else (what[1], 0)
            if not free[size]:
                free[size].append({"id": what[0], "size": size, "limit": limit})
                lines.append({"event": "create", "id": what[0], "size": size, "usage": 396})
            held[what[0]] = free[size].pop()
        elif step == "release":
            if not (mode == "bucket" and reuses_at_once and keep(held[what])):
                pending.append(held[what])
        elif step == "submit":
            lines.append({"event": "submit"})
            lines += [{"event": "destroy", "id": buffer["id"]} for buffer in pending if not keep(buffer)]
            pending = []
        elif step == "bind":
            lines.append({"event": "bind", "ids": [held[tensor]["id"] for tensor in what]})
        else:
            lines.append({"event": step, "name": what})
    return "\n".join(json.dumps({"time": 1, **line}) for line in lines).encode()


@pytest.mark.parametrize(("seed", "version"), [(1, 1.29), (2, 1.29), (3, 1.31), (4, 1.31)])
def test_the_replay_equals_the_model(seed, version):
    steps = demand(seed)
    with load(recording(steps, "lazyRelease", False)) as trace:
        replay = rows(trace, "cache_modes", onnxruntime=version)
    for mode in ("bucket", "simple"):
        with load(recording(steps, mode, reuses_at_once=version < 1.31)) as trace:
            real = rows(trace, "SELECT phase, peak_bytes, new_bytes, new_buffers FROM memory LIMIT 3")
        assert [row[1:5] for row in replay if row[0] == mode] == real


@pytest.mark.parametrize(("shown", "rules"), [("1.29.0", [1.29]), ("1.31.2", [1.31]), ("1.31.0-dev.1", [1.31, 1.29])])
def test_the_rule_follows_the_version_that_the_page_shows(shown, rules):
    lines = recording(demand(1), "lazyRelease", False) + b'\n{"event":"library","time":1,"onnxruntime":"%s"}'
    query = "SELECT peak_bytes, new_bytes FROM cache_modes WHERE mode LIKE 'bucket%' ORDER BY mode, run"
    with load(lines % shown.encode()) as trace:
        assert rows(trace, query) == [row for rule in rules for row in rows(trace, query, onnxruntime=rule)]
