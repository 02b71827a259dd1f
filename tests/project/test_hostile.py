"""Short, seeded runs of the fuzzers in fuzz/, the faults that they found, and the limits."""

import bz2
import gzip
import json
import lzma
import random
import resource
import tracemalloc
import zlib

import pytest
import zstandard
from helpers import load, rows, run_cli
from protos import trace_bytes

import tpext
from fuzz import core, corpus, damage, shapes, traces
from fuzz.mutate import Mutator, encode
from tpext.process import spill

LOSSES = "SELECT name, value FROM stats WHERE value > 0 AND severity <> 'info'"


def test_the_core_survives_flipped_seeds():
    chance, seeds = random.Random(0), list(core.seeds())
    assert {seed[0] for seed in seeds} == set(range(len(core.TARGETS)))
    for seed in seeds * 3:
        core.run(seed[:1] + damage.flipped(seed[1:], chance))


@pytest.mark.parametrize("seed", [8, 1, 2, 3])
def test_a_hostile_trace_breaks_no_table_and_no_analysis(seed):
    assert list(traces.faults(traces.hostile(seed)[1])) == []


@pytest.mark.parametrize(
    "name",
    [
        "perfetto_cuda_graph.pftrace",
        "export_v1.pftrace",
        "recording_v1.jsonl",
        "nsys_streams.sqlite",
        "jax_mlp.xplane.pb",
    ],
)
def test_a_cut_or_flipped_fixture_loads(name):
    data, chance = dict(corpus.fixtures())[name], random.Random(name)
    assert list(damage.cut_faults(data, 2, chance)) == []
    assert list(traces.faults([damage.flipped(data, chance)], ["latency"])) == []


@pytest.mark.parametrize("case", ["nsight/processes.case", "xla/planes.case", "perfetto/rocprofv3.case"])
def test_hostile_values_from_other_producers_break_no_table(case):
    files = [Mutator(1, rate=0.1).mutate(data, copies=4) for data in corpus.cases()[case]]
    assert list(traces.faults(files, ["SELECT * FROM stats", "SELECT * FROM args", "latency"])) == []


def test_a_packet_or_event_with_several_contents_makes_no_twin_slices():
    submits = b"".join(encode(2, encode(1, duration)) for duration in (9, 5))
    prints = encode(1, 1) + encode(2, 7) + encode(3, encode(2, "B|7|a")) * 2
    packets = [encode(8, 10) + encode(65, submits), encode(1, encode(2, prints))]
    with load(b"".join(encode(1, packet) for packet in packets)) as trace:
        assert rows(trace, "SELECT name, dur FROM slice") == [("vkQueueSubmit", 5)]
        assert rows(trace, LOSSES) == [("tpext_packet_malformed", 2)]


def test_a_stack_is_followed_for_512_frames():
    with load(shapes.SHAPES["kineto_sprawling"](600)) as trace:
        stacks = [stack for (stack,) in rows(trace, "SELECT stack FROM launches ORDER BY launch_ts")]
    assert stacks[511] == " > ".join(["op"] * 512)
    assert stacks[599] == " > ".join(["..."] + ["op"] * 512)


def test_stacks_that_pile_up_are_followed_for_16():
    with load(shapes.SHAPES["kineto_sprawling"](2050)) as trace:
        query = "SELECT stack FROM launches ORDER BY launch_ts DESC LIMIT 1"
        assert rows(trace, query) == [(" > ".join(["..."] + ["op"] * 16),)]


def _recording(events):
    return "\n".join(json.dumps({"event": event, **members}) for event, members in events).encode()


def _passes(begins_ms):
    """Pass n is submitted at 20n ms. It runs for 1 ms, and its times are read 10 ms after the submit."""
    for n, ms in enumerate(begins_ms, 1):
        yield "pass", {"time": 20 * n, "end": 20 * n, "id": n}
        yield "submit", {"time": 20 * n, "end": 20 * n, "id": n, "passes": [n]}
        yield "gpu_time", {"time": 20 * n + 10, "pass": n, "begin_ns": ms * 10**6, "end_ns": (ms + 1) * 10**6}


def test_latency_by_phase_refuses_phases_that_pile_up():
    opened = [("phase_begin", {"time": 20 * n - 1, "name": "a"}) for n in range(1, 5001)]
    with load(_recording([*opened, *_passes(range(20, 100_020, 20))])) as trace:
        with pytest.raises(tpext.QueryError, match="nest too deep to look at each"):
            trace.query("latency", by="phase")
        assert rows(trace, "SELECT count FROM latency", by="phase", to_ts=70_000_000) == [(1 + 2 + 3,)]


@pytest.mark.parametrize("error_ms", [-5000, -300, 300, 5000])
def test_one_wrong_time_does_not_move_a_clock(error_ms):
    begins = [9000 + 20 * n + error_ms * (n == 4) for n in range(1, 8)]
    with load(_recording(_passes(begins))) as trace:
        assert rows(trace, "SELECT status, offset_ns FROM clock_alignment") == [("bounded", -9 * 10**9)]
        assert rows(trace, "SELECT latency FROM launch_latency WHERE latency <> 0") == [(error_ms * 10**6,)]
        losses = rows(trace, f"{LOSSES} AND name <> 'tpext_clock_coarse'")
        assert losses == [("tpext_negative_latency", 1)] * (error_ms < 0)


@pytest.mark.parametrize(
    ("interned", "use", "table"),
    [(2, encode(10, 1), "slice"), (29, encode(4, encode(10, "key") + encode(17, 1)), "args")],
    ids=["name", "value"],
)
def test_a_huge_interned_string_is_refused_only_where_it_repeats(interned, use, table):
    head = encode(
        1, encode(10, 1) + encode(13, 1) + encode(12, encode(interned, encode(1, 1) + encode(2, "x" * 2**20)))
    )
    event = encode(1, encode(10, 1) + encode(8, 1) + encode(11, encode(9, 3) + use))
    with load(head + event * 3) as trace:
        assert rows(trace, f"SELECT count(*) FROM {table} AS row WHERE strlen(row::VARCHAR) > {2**20}") == [(3,)]
    with pytest.raises(tpext.InputError, match="--limit interned_bytes=N"), load(head + event * 100_000) as trace:
        rows(trace, f"SELECT count(*) FROM {table}")


@pytest.mark.parametrize(("depth", "key"), [(200, "debug.a" + "[0]" * 200), (50_000, "debug.a")], ids=["200", "more"])
def test_json_too_deep_for_keys_stays_text(depth, key):
    annotation = encode(10, "a") + encode(9, "[" * depth + '"[[["' + "]" * depth)
    with load(encode(1, encode(8, 1) + encode(11, encode(9, 3) + encode(4, annotation))) * 2) as trace:
        assert rows(trace, "SELECT DISTINCT key FROM slice JOIN args USING (arg_set_id)") == [(key,)]


def _gzip_bomb():
    """8 GB of spaces."""
    packer = zlib.compressobj(wbits=31)
    head = packer.compress(b"[") + packer.flush(zlib.Z_FULL_FLUSH)
    return head + (packer.compress(b" " * 2**23) + packer.flush(zlib.Z_FULL_FLUSH)) * 1000


@pytest.mark.parametrize(
    "make",
    [
        _gzip_bomb,
        lambda: gzip.compress(_gzip_bomb()),
        lambda: gzip.compress(b" " * 2**23) * 1000,
        lambda: zstandard.compress(b" " * 2**23) * 1000,
        lambda: bz2.compress(b" " * 2**23) * 1000,
        lambda: lzma.compress(b" " * 2**23, preset=0) * 1000,
        lambda: encode(1, encode(50, zlib.compress(bytes(2**23)))) * 1000,
    ],
    ids=["gzip", "gzip in gzip", "gzip members", "zstd", "bzip2", "xz", "perfetto packets"],
)
def test_a_bomb_is_refused_in_little_memory_and_time(make, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    (tmp_path / "bomb").write_bytes(make())
    done = run_cli("query", "latency", tmp_path / "bomb", "--threads", "1", preexec_fn=cap)
    assert done.returncode == 1
    assert done.stderr.endswith("raise it with --limit unpack_ratio=N\n")


def test_unpacked_content_past_its_share_of_the_limit_leaves_the_heap():
    piece = bytes(range(256)) * 4096
    limit = spill.Limit(spill.LEAST_LIMIT)
    tracemalloc.start()
    try:
        spool = spill.Spool()
        for _ in range(64):
            spool.append(piece)
        content, (held, _) = spool.finish(), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        limit.close()
    assert held < len(piece) and content == piece * 64


_STAGE = "packet { timestamp: 1 gpu_render_stage_event { event_id: 1 duration: 1 event_wait_ids: 1 } }"
_SNAPSHOT = """
packet { clock_snapshot { clocks { clock_id: 3 timestamp: 1 } clocks { clock_id: 6 timestamp: 2 } } }
packet { timestamp: 1 timestamp_clock_id: 3 track_event { type: TYPE_INSTANT } }"""
_NESTED = "packet { timestamp: 1 track_event { debug_annotations {" + "array_values {" * 9 + "}" * 12


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("edges_per_id", _STAGE * 3),
        ("clock_hops", _SNAPSHOT * 9),
        ("packet_bytes", _STAGE),
        ("nesting", _NESTED * 2),
        ("unpacked_bytes", _STAGE),
    ],
    ids=lambda value: value.split()[0],
)
def test_a_refusal_names_the_limit_and_its_flag(limit, text):
    data = gzip.compress(trace_bytes(text * 2))
    refusal = pytest.raises(tpext.InputError, match=f"exceeds the limit {limit}=8; raise it with --limit {limit}=N")
    with refusal, load(data, limits={limit: 8}) as trace:
        rows(trace, "SELECT * FROM sync_edge, args")


@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        lambda events: json.dumps(events, indent=2),
        lambda events: "\r\n".join(json.dumps(event, indent="\t") for event in events),
    ],
    ids=["array", "pretty array", "pretty lines"],
)
def test_a_recording_that_went_through_jq_gives_the_same_rows(save):
    lines = dict(corpus.fixtures())["recording_v1.jsonl"]
    with load(lines) as clean, load(save(list(map(json.loads, lines.splitlines()))).encode()) as saved:
        assert rows(saved, "SELECT * FROM slice") == rows(clean, "SELECT * FROM slice") != []


def test_an_empty_sql_file_is_refused(tmp_path):
    (tmp_path / "empty.sql").write_bytes(b"\xef\xbb\xbf\r\n")
    with load(trace_bytes(_STAGE * 2)) as trace, pytest.raises(tpext.QueryError, match="the file is empty"):
        trace.query(tmp_path / "empty.sql")
