"""Large inputs of other kinds than generate.py's: a seeded recording, and real traces repeated in time."""

import gzip
import json
import random
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from generate import field

from tpext.decode import wire

FIXTURES = Path(__file__).parent.parent / "fixtures"
FRAME_MS = 1000 / 60
PASSES = ("cull", "shadows", "scene", "tonemap")
GPU_ZERO_NS = 1_798_214_524_000_000_000
# Above the XPlane fixture's length, and its greatest correlation id.
XPLANE_SPAN_PS, XPLANE_IDS = 60 * 10**9, 1000


def recording(path: Path, frames: int) -> None:
    """A page at 60 frames a second. Each frame has four passes in one submit, and each tenth a read-back."""
    with path.open("w") as out:
        for event, ms, members in _page(frames):
            line = {"event": event, "context": "mt9gy6bx", "time": round(ms, 3), **members}
            print(json.dumps(line, separators=(",", ":")), file=out)


def _page(frames: int) -> Iterator[tuple[str, float, dict[str, Any]]]:
    rng, work = random.Random(1), 0
    page = {"url": "http://localhost/", "time_origin_ms": 1798228304210.62, "cross_origin_isolated": True}
    yield "start", 1, {"format": "tpext-recording", "version": 2, "kind": "window", **page}
    yield "device", 2, {"id": 1, "adapter": "generated", "timestamps": True}
    for number in range(1, 13):
        yield "create", 3, {"id": number, "size": 4096 * number, "usage": 9 if number == 12 else 140, "device": 1}
    for number, name in enumerate(PASSES, 1):
        yield "pipeline", 3 + number, {"id": number, "kind": "render", "label": name, "end": 3.5 + number}
    for submit in range(1, frames + 1):
        vsync = 100 + submit * FRAME_MS
        now = began = vsync + rng.uniform(0.1, 0.5)
        first = work + 1
        for number, name in enumerate(PASSES, 1):
            work += 1
            start, now = now, now + rng.uniform(0.1, 0.4)
            yield "write", start, {"end": round(start + 0.01, 3), "id": number, "call": "writeBuffer", "size": 256}
            yield "draw", start + 0.05, {"pass": work, "pipeline": number, "calls": (calls := rng.randint(1, 40))}
            uses = {"encoder": "main", "calls": calls, "reads": [number, number + 4, 11], "writes": [number + 5]}
            yield "pass", start + 0.02, {"id": work, "kind": "render", "label": name, "end": round(now, 3), **uses}
        if reads_back := submit % 10 == 0:
            work += 1
            copy = {"id": work, "call": "copyBufferToBuffer", "src": 9, "dst": 12, "size": 4096}
            yield "copy", now, {"end": round(now + 0.01, 3), **copy}
        carried = list(range(first, work + 1))
        yield "submit", now + 0.02, {"end": round(now + 0.06, 3), "id": submit, "device": 1, "passes": carried}
        asked = {"vsync": round(vsync, 3), "requested": round(vsync - FRAME_MS + 0.6, 3)}
        yield "frame", began - 0.01, {"end": round(now + 0.1, 3), **asked}
        gpu_ns = GPU_ZERO_NS + round((now + rng.uniform(0.1, 0.6)) * 1e6)
        for one in carried:
            begin_ns, gpu_ns = gpu_ns + rng.randint(1000, 3000), gpu_ns + rng.randint(200_000, 1_500_000)
            yield "gpu_time", now + 9, {"pass": one, "submit": submit, "begin_ns": str(begin_ns), "end_ns": str(gpu_ns)}
        if reads_back:
            yield "map", now + 0.08, {"end": round(now + 9.1, 3), "after_submit": submit, "id": 12, "mode": "read"}
    yield "stop", 200 + frames * FRAME_MS, {"reason": "driver"}


def nsight(path: Path, repeats: int) -> None:
    """The calls, work and ranges of the fixture, over and over, each time with later times and ids."""
    path.write_bytes(gzip.decompress((FIXTURES / "nsys_streams.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        calls = "SELECT max(end) - min(start) + 100000, max(correlationId) + 1 FROM CUPTI_ACTIVITY_KIND_RUNTIME"
        span, ids = database.execute(calls).fetchone()
        steps = {"start": span, "end": span, "correlationId": ids, "eventSyncId": ids}
        listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND (name GLOB 'CUPTI_*' OR name = 'NVTX_EVENTS')"
        for (table,) in database.execute(listed).fetchall():
            columns = [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})")]
            moved = ", ".join(f"{name} + n * {steps[name]}" if name in steps else name for name in columns)
            database.execute(
                f"WITH RECURSIVE turn(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM turn WHERE n + 1 < {repeats}) "
                f"INSERT INTO {table} SELECT {moved} FROM turn CROSS JOIN {table}"
            )


def xplane(path: Path, repeats: int) -> None:
    """The events of each of the fixture's lines, over and over, each time with later times and correlation ids."""
    profile = gzip.decompress((FIXTURES / "jax_mlp.xplane.pb.gz").read_bytes())
    with path.open("wb") as out:
        for number, value in _members(profile):
            out.write(field(number, _plane(value, repeats) if number == 1 else value))


def _members(message: bytes) -> list[tuple[int, Any]]:
    """Numbers and bytes, which is all that planes, lines and events hold themselves."""
    found = wire.fields(message, 0, len(message))
    return [(one.number, message[one.start : one.end] if one.wire == wire.BYTES else one.value) for one in found]


def _plane(plane: bytes, repeats: int) -> bytes:
    members = _members(plane)
    names = [dict(_members(dict(_members(entry))[2])) for number, entry in members if number == 5]
    correlation = next((field(1, name[1]) for name in names if name.get(2) == b"correlation_id"), None)

    def moved(number: int, value: Any, turn: int) -> bytes:
        if number == 2:
            return field(2, value + turn * XPLANE_SPAN_PS)
        if number == 4 and correlation and value.startswith(correlation):
            kind, given = _members(value)[1]
            return field(4, correlation + field(kind, given + turn * XPLANE_IDS))
        return field(number, value)

    def line(message: bytes) -> bytes:
        own = _members(message)
        events = [_members(event) for number, event in own if number == 4]
        repeated = (b"".join(moved(*one, turn) for one in event) for turn in range(repeats) for event in events)
        return b"".join([*(field(*one) for one in own if one[0] != 4), *(field(4, event) for event in repeated)])

    return b"".join(field(number, line(value) if number == 3 else value) for number, value in members)


def kineto(source: Path, path: Path, repeats: int) -> None:
    """The events of a PyTorch trace, over and over, each time with later times and ids."""
    head, opening, rest = source.read_bytes().partition(b'"traceEvents": [')
    events, tail = rest[: rest.rindex(b"]")].rstrip(b", \n"), rest[rest.rindex(b"]") :]
    pieces = re.split(rb'("(?:ts|id|correlation|External id|wait_on_cuda_event_record_corr_id)": )(\d+)', events)
    times = [int(value) for key, value in zip(pieces[1::3], pieces[2::3], strict=True) if key == b'"ts": ']
    span = max(times) - min(times) + 1000
    steps = [span if key == b'"ts": ' else 10**7 for key in pieces[1::3]]
    values = list(map(int, pieces[2::3]))
    with path.open("wb") as out:
        out.write(head + opening)
        for turn in range(repeats):
            pieces[2::3] = [b"%d" % (value and value + turn * step) for value, step in zip(values, steps, strict=True)]
            out.write(b"," * bool(turn) + b"".join(pieces))
        out.write(tail)
