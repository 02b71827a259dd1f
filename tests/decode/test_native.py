"""The native routines and their oracles give the same tables, on seeded random input."""

import random

import oracles
import pyarrow as pa
import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from helpers import FIXTURES
from protos import trace_bytes

from tpext.decode import core, frame_of, rows_of, shredding
from tpext.sources.perfetto import fields

SEEDS = range(150)
TEXTS = ("name", "category", "label")
EXTREMES = [0, 1, -1, 127, 128, -129, 2**15, 2**31, -(2**31) - 1, 2**62, 2**63 - 1, -(2**63)]


def cells(frame):
    """A frame's columns, read through Arrow so that the export is checked too."""
    table = pa.table(frame)
    table.validate(full=True)
    return {name: [repr(value) for value in table[name].to_pylist()] for name in table.column_names}


def maybe(rng, value, chance=0.8):
    return value if rng.random() < chance else None


def number(rng, most):
    return rng.choice(EXTREMES) if rng.random() < 0.03 else rng.randrange(most)


def random_table(rng, makers, most_rows=60):
    count = rng.randrange(most_rows)
    kinds = {name: pa.string() if name in TEXTS else pa.int64() for name in makers}
    columns = {name: pa.array([make() for _ in range(count)], kinds[name]) for name, make in makers.items()}
    return pa.table(columns | {"id": pa.array(rng.sample(range(count * 3), count), pa.int64())})


@pytest.mark.parametrize("seed", SEEDS)
def test_nest(seed):
    rng = random.Random(seed)
    events = random_table(
        rng,
        {
            "track": lambda: rng.randrange(3),
            "ts": lambda: maybe(rng, number(rng, 30), 0.97),
            "tie": lambda: maybe(rng, rng.randrange(3)),
            "kind": lambda: maybe(rng, rng.choice([0, 0, 1, 1, 2, 2, 2, 3, 4]), 0.97),
            "dur": lambda: maybe(rng, number(rng, 14)),
            "name": lambda: maybe(rng, rng.choice("abc"), 0.5),
            "category": lambda: maybe(rng, rng.choice("xy"), 0.2),
            "spill": lambda: rng.randrange(2),
            "is_scope": lambda: maybe(rng, rng.randrange(2)),
        },
    )
    assert cells(core.nest(events)) == cells(oracles.nest(events))


@pytest.mark.parametrize("seed", SEEDS)
def test_lanes(seed):
    rng = random.Random(seed)
    makers = {
        "track": lambda: rng.randrange(2),
        "ts": lambda: number(rng, 40),
        "dur": lambda: number(rng, 12),
    }
    optional = {"owner": lambda: rng.randrange(5), "hold": lambda: rng.randrange(-1, 2)}
    intervals = random_table(rng, makers | dict(list(optional.items())[: seed % 3]))
    assert cells(core.lanes(intervals)) == cells(oracles.lanes(intervals))


@pytest.mark.parametrize("seed", SEEDS)
def test_retime(seed):
    rng = random.Random(seed)
    hops = [
        (clock, hop, packet, source, rng.choice([*EXTREMES[:8], 5, -7]))
        for clock in (0, 2)
        for hop in range(rng.randrange(1, 3))
        for count in [rng.randrange(1, 5)]
        for packet, source in zip(
            sorted(rng.sample(range(50), count)), sorted(rng.choices(range(99), k=count)), strict=True
        )
    ]
    routes = pa.table(list(zip(*hops, strict=True)), names=["clock", "hop", "packet", "source", "offset"])
    makers = {"clock": lambda: maybe(rng, rng.randrange(3)), "packet": lambda: rng.randrange(50)}
    rows = random_table(rng, makers | {"ts": lambda: maybe(rng, number(rng, 99))})
    assert cells(core.retime(rows, routes)) == cells(oracles.retime(rows, routes))


@pytest.mark.parametrize("seed", SEEDS)
def test_join_and_shapes(seed):
    rng = random.Random(seed)
    left = random_table(rng, {"key": lambda: maybe(rng, number(rng, 9)), "size": lambda: maybe(rng, rng.randrange(2))})
    seen = set()

    def other_key():
        """For even seeds, none comes twice."""
        key = maybe(rng, number(rng, 9))
        return None if key in seen and seed % 2 == 0 else seen.add(key) or key

    right = random_table(rng, {"other": other_key, "name": lambda: maybe(rng, rng.choice("ab"))})
    if seed % 4 > 1:  # text keys
        left, right = (table.set_column(0, table.field(0).name, table[0].cast("string")) for table in (left, right))

    def run(engine):
        other = engine.select(right, [("other", "other"), ("name", "name"), ("id", "other_id")])
        joined = engine.join(engine.gather(left), "key", other)
        assert (joined is None) == other.repeats("other")
        joined = engine.gather(left) if joined is None else joined
        keys = [name for name, _, _ in joined.describe() if name in ("size", "name")]
        distinct = engine.shapes(joined, engine.select(joined, [(name, name) for name in keys]))
        return cells(joined), cells(distinct), other.repeats("other"), other.count("other")

    assert run(core) == run(oracles)


@pytest.mark.parametrize("seed", SEEDS)
def test_accumulate(seed):
    rng = random.Random(seed)
    makers = {name: lambda: maybe(rng, rng.randrange(3)) for name in ("track", "ts", "tie")}
    rows = random_table(rng, makers | {"amount": lambda: maybe(rng, number(rng, 9))})
    assert cells(core.accumulate(rows)) == cells(oracles.accumulate(rows))


@pytest.mark.parametrize("seed", SEEDS)
def test_equal_lists_get_one_number(seed):
    rng = random.Random(seed)
    lists = [tuple(rng.choices(range(3), k=rng.randint(1, 3))) for _ in range(rng.randrange(60))]
    values = [(packet, value) for packet, one in enumerate(lists) for value in one]
    rows = rows_of(core.number_lists(frame_of({"packet": int, "value": int}, values)), "whole_packet", "list")
    whole = [row for row in rows if row[0] is not None]
    assert [packet for packet, _ in whole] == list(range(len(lists)))
    numbers = [number for _, number in whole]
    assert [numbers.index(one) for one in numbers] == [lists.index(one) for one in lists]


@pytest.mark.parametrize("seed", SEEDS)
def test_paths(seed):
    rng = random.Random(seed)
    makers = {name: lambda: maybe(rng, rng.randrange(2)) for name in ("packet", "is_root", "is_repeated")}
    nodes = random_table(
        rng, makers | {"parent": lambda: maybe(rng, number(rng, 6)), "name": lambda: maybe(rng, rng.choice("ab"))}
    )
    assert cells(core.paths(nodes)) == cells(oracles.paths(nodes))


@pytest.mark.parametrize("seed", SEEDS)
def test_sort_and_number(seed):
    rng = random.Random(seed)
    makers = {"a": lambda: maybe(rng, number(rng, 4)), "b": lambda: number(rng, 4), "name": lambda: rng.choice("xy")}
    table = random_table(rng, dict(list(makers.items())[: seed % 4]))
    assert cells(core.sort(table)) == cells(oracles.sort(table))
    assert cells(core.number(table)) == cells(oracles.number(table))


@pytest.mark.parametrize("seed", SEEDS)
def test_flows(seed):
    rng = random.Random(seed)
    mentions = random_table(
        rng,
        {
            name: lambda: maybe(rng, number(rng, 5))
            for name in ("track", "ts", "position", "move", "slice_id", "slice_ts")
        },
    )
    assert cells(core.flows(mentions)) == cells(oracles.flows(mentions))


@pytest.mark.parametrize("seed", SEEDS)
def test_sets(seed):
    rng = random.Random(seed)
    makers = {
        "set_id": lambda: maybe(rng, rng.randrange(seed % 9 + 1), 0.95),
        "position": lambda: maybe(rng, number(rng, 9)),
        "label": lambda: maybe(rng, rng.choice(["", "a", "ab", "b", "é", *"cdefgh"]), 0.95),
        "name": lambda: maybe(rng, rng.choice("xyz")),
        "size": lambda: maybe(rng, number(rng, 9)),
    }
    pieces = []
    for _ in range(rng.randrange(5)):
        own = {name: make for name, make in makers.items() if rng.random() < 0.8}
        shared = {"set_id": [rng.randrange(3)], "position": [number(rng, 3)], "key": ["b"], "name": ["w"]}
        table = random_table(rng, own)
        pieces.append(
            (table.rename_columns([name.replace("label", "key") for name in table.column_names]), pa.table(shared))
        )
    pieces += pieces[-1:] * (seed % 3)  # as a table with a column for each key does
    model = pa.table({"name": pa.array([], pa.string()), "size": pa.array([], pa.int64())})
    frames = {id(own): core.gather(own) for own, _ in pieces}
    shared_frames, expected = [(frames[id(own)], shared) for own, shared in pieces], oracles.sets(model, pieces)
    assert cells(core.sets(model, shared_frames)) == cells(expected)
    parts = [core.sets(model, shared_frames, part, 3) for part in range(3)]
    for name in expected.columns:
        assert [value for part in parts for value in part.values(name)] == [row.get(name) for row in expected.rows]


def test_sets_are_shared_evenly_and_written_past_a_stretch():
    rows = pa.table({"set_id": [row // 3 for row in range(6000)], "key": ["a", "b", "a"] * 2000, "size": range(6000)})
    pieces = [(rows.take(list(range(5999, -1, -1))), pa.table({"position": [0]}))]
    parts = [core.sets(rows.select(["size"]).slice(0, 0), pieces, part, 2) for part in range(2)]
    assert all(1900 < len(part) < 2100 for part in parts)
    assert [size for part in parts for size in part.values("size")] == [row for row in range(6000) if row % 3 < 2]


RICH = """
packet { trusted_packet_sequence_id: 1 sequence_flags: 1 first_packet_on_sequence: true machine_id: 3
  trace_packet_defaults { timestamp_clock_id: 64 track_event_defaults { track_uuid: 9 extra_counter_track_uuids: 4 } }
  interned_data { event_names { iid: 1 name: "é" } debug_annotation_names { iid: 1 name: "k" } }
  clock_snapshot { primary_trace_clock: BUILTIN_CLOCK_MONOTONIC clocks { clock_id: 3 timestamp: 5000 }
    clocks { clock_id: 64 timestamp: 5 is_incremental: true unit_multiplier_ns: 1000 } } }
packet { trusted_packet_sequence_id: 1 machine_id: 3 sequence_flags: 2 timestamp: 7 track_event {
  type: TYPE_SLICE_BEGIN name_iid: 1 categories: "a" categories: "b"
  flow_ids: 18446744073709551615 extra_double_counter_values: 0.5
  debug_annotations { name_iid: 1 dict_entries { name: "x" array_values { int_value: -4 } } }
  [perfetto.protos.gpu_correlation] { render_stage_submission_event_ids: [1, 300, 70000] } } }
packet { trusted_packet_sequence_id: 1 machine_id: 3 previous_packet_dropped: 1 sequence_flags: 2
  gpu_log { tag: "lost" } }
packet { trusted_pid: 8 gpu_info { gpus { name: "g" uuid: "\\377\\000" } } }
packet { ftrace_events { event { timestamp: 4 pid: 2 sched_switch { } } event { dma_fence_init { context: 1 } } } }
packet { compressed_packets: "x" }
packet { timestamp: 9 trace_stats { } }
"""


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randrange(4)):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(2)] = rng.randbytes(rng.randrange(2)) or bytes([data[at] ^ 1 << rng.randrange(8)])
    return bytes(data[: rng.choice([None, None, rng.randrange(len(data))])])


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_packets_are_framed_as_protobuf_frames_them(seed):
    rng = random.Random(seed)
    whole = (FIXTURES / "perfetto_multistream.pftrace").read_bytes()[:2500] if seed % 5 == 0 else trace_bytes(RICH)
    data = damaged(rng, whole)
    tables, counts = shredding.run_plan(fields.plan(late=False), data, rng.choice([2, 100, 100]))
    for frame in (*tables.values(), *shredding.run_plan(fields.plan(late=True), data, 100)[0].values()):
        assert all(len(column) == len(frame) for column in cells(frame).values())
    try:
        found = UnknownFieldSet(Empty.FromString(data))
    except DecodeError:
        assert counts["cut_bytes"] or counts["garbage_bytes"]
        return
    if all((field.field_number, field.wire_type) == (1, 2) for field in found):
        assert (counts["cut_bytes"], counts["garbage_bytes"]) == (0, 0)
        read = counts["packets"] + counts["malformed_packets"] + len(tables["compressed"])
        assert read == sum(bool(field.data) for field in found)


def test_a_sparse_column_that_widens_late_is_null_elsewhere():
    values = [None] * 1_200_000
    values[3], values[600_000], values[600_001], values[-2] = -1, 300, 0, 2**40
    frame = frame_of({"track": int}, [(value,) for value in values])
    assert frame.values("track") == values
    # `sort` reads a null's cell, which must be 0.
    assert core.number(frame).values("number")[:5] == [2, 3, 4, 1, 5]
    assert frame.values("number")[600_000:600_003] == [1_199_999, 600_001, 600_002]


def test_many_distinct_strings_come_in_few_batches():
    count = 400_000
    frame = frame_of({"text": str, "unset": float}, ((str(i), None) for i in range(count)))
    table = pa.table(frame)
    table.validate(full=True)
    assert table["text"].num_chunks == 2
    assert (table["text"][count - 1].as_py(), table["unset"].null_count) == (str(count - 1), count)


def test_a_frame_of_many_batches_outlives_its_python_object():
    count = 200_000
    values = [None if i % 1000 == 7 else i**2 for i in range(count)]
    table = pa.table(frame_of({"n": int, "text": str}, ((value, f"t{i % 300}") for i, value in enumerate(values))))
    assert table["n"].to_pylist() == values
    assert table["text"][count - 1].as_py() == f"t{(count - 1) % 300}"
