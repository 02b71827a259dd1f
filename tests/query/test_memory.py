"""The memory analyses and the cache replay, against real recordings of onnxruntime-web."""

import gzip
import json

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows

import tpext

BUFFERS = SHARED / "traces/browser/buffers"


def query(path, sql, **parameters):
    with load(path) as trace:
        return rows(trace, sql, **parameters)


def test_bucket_allocates_again_in_every_run_where_simple_does_not():
    sql = "SELECT peak_bytes, new_bytes FROM memory WHERE phase IN ('run 1', 'run 2')"
    assert query(FIXTURES / "wide_bucket.jsonl", sql) == [
        (390_362_880, 390_334_880),
        (390_362_880, 301_762_400),
    ]
    assert query(FIXTURES / "wide_simple.jsonl", sql) == [(351_158_576, 351_130_576), (351_158_576, 52_000)]


@needs_shared
def test_every_log_equals_an_independent_count():
    for name, expected in json.loads((BUFFERS / "expected.json").read_text()).items():
        with load(BUFFERS / name) as trace:
            for which, figures in expected.items():
                *phases, whole = rows(trace, "memory", storage=which == "storage")
                live = {row[0]: row[2] for row in phases if row[0] in figures["live_bytes_after"]}
                assert figures == {
                    "live_bytes_after_session_create": live["session_create"],
                    "peak_live_bytes": whole[3],
                    "new_bytes": {row[0]: row[4] for row in phases},
                    "new_buffers": {row[0]: row[5] for row in phases},
                    "live_bytes_after": live,
                }, (name, which)


@pytest.mark.parametrize(
    ("pattern", "version", "modes", "choice"),
    [
        (FIXTURES / "wide_{}.jsonl", 1.31, ["bucket", "simple", "lazyRelease"], "simple"),
        (FIXTURES / "encoder_1.31_{}.jsonl.gz", "1.31.1", ["bucket"], "simple"),
        (FIXTURES / "encoder_1.30_{}.jsonl.gz", 1.3, ["bucket"], "simple"),
        pytest.param(BUFFERS / "minilm_{}.jsonl", 1.31, ["bucket", "simple"], "bucket", marks=needs_shared),
        pytest.param(BUFFERS / "minilm_1.29_{}.jsonl", 1.29, ["bucket", "simple"], "bucket", marks=needs_shared),
    ],
)
def test_the_replay_predicts_real_recordings_to_the_byte(pattern, version, modes, choice):
    replay = query(str(pattern).format("lazyRelease"), "cache_modes", onnxruntime=version)
    sql = "SELECT phase, peak_bytes, new_bytes, new_buffers FROM memory WHERE phase LIKE 'run%'"
    for mode in modes:
        assert [row[1:5] for row in replay if row[0] == mode] == query(str(pattern).format(mode), sql, storage=True)
    assert (replay[-1][0], replay[-1][-1]) == (choice, "choose")


def test_the_sizes_that_churn_are_named():
    sql = "SELECT churn FROM cache_modes WHERE mode = 'bucket' AND run = 'run 2'"
    assert query(FIXTURES / "wide_lazyRelease.jsonl", sql) == [("1 x 169000000, 3 x 44236800",)]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (FIXTURES / "wide_bucket.jsonl", "behaves like bucket.*1.26 and 1.27"),
        (FIXTURES / "wide_simple.jsonl", "behaves like simple"),
        (FIXTURES / "recording_v1.jsonl", "no buffers of onnxruntime"),
        (b'{"event":"create","time":1,"id":1,"size":16,"usage":396}', "marks no runs"),
        pytest.param(BUFFERS / "wide_1.26_simple_ignored.jsonl", "behaves like bucket", marks=needs_shared),
        pytest.param(BUFFERS / "minilm_disabled.jsonl", "behaves like disabled", marks=needs_shared),
        pytest.param(BUFFERS / "wide_jsep.jsonl", "default bundle", marks=needs_shared),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_other_recordings_are_refused_with_the_way_to_take_one(path, reason):
    with pytest.raises(tpext.Error, match=f"{reason}.*storageBufferCacheMode: 'lazyRelease'"):
        query(path, "cache_modes")


def test_the_sample_of_format_1_loads():
    sql = "SELECT (FROM gpu_buffer SELECT sum(size)::BIGINT), (FROM launch_latency SELECT count(*))"
    assert query(FIXTURES / "recording_v1.jsonl", sql) == [(5 * 1024 + 3 * 256, 12)]


def test_a_later_format_is_refused():
    later = (FIXTURES / "recording_v1.jsonl").read_bytes().replace(b'"version":1', b'"version":4')
    with pytest.raises(tpext.Error, match="version 4, but this tpext reads up to 3"):
        load(later)


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "traces/gpu/torch_train.json.gz",
        "public/tracelens_bert_h100.json.gz",
        "public/tracelens_qwen_mi300.json.gz",
    ],
)
def test_live_bytes_equal_pytorchs_own_total_at_every_event(name):
    events = json.loads(gzip.decompress((SHARED / name).read_bytes()))["traceEvents"]
    blocks = [event for event in events if event.get("name") == "[memory]" and event["args"]["Device Type"]]
    totals = [event["args"]["Total Allocated"] for event in sorted(blocks, key=lambda event: event["ts"])]
    assert query(SHARED / name, "SELECT list(live_bytes) FROM memory_timeline", bins=0) == [(totals,)]


def findings(source):
    sql = "SELECT finding, summary || ' ' || evidence FROM diagnose WHERE finding ~ 'buffer.*|.*cache.*'"
    return dict(query(source, sql))


def test_diagnose_names_the_mode_to_choose_and_says_when_bucket_is_in_use():
    [(finding, text)] = findings(FIXTURES / "wide_lazyRelease.jsonl").items()
    assert finding == "cache_mode"
    assert "storageBufferCacheMode to simple. simple would peak at 351 MB and allocate 0 B after" in text
    [(finding, text)] = findings(FIXTURES / "wide_bucket.jsonl").items()
    assert finding == "bucket_cache"
    assert "603 MB were allocated after the first run" in text  # twice 301,710,400
    assert findings(FIXTURES / "wide_simple.jsonl") == {}


def test_diagnose_finds_churn():
    life = '{"event":"create","time":N,"id":N,"size":1000000,"usage":32}\n{"event":"destroy","time":N,"id":N}\n'
    log = "".join(life.replace("N", str(n)) for n in range(12))
    assert (
        "11 MB was allocated again; 12 buffers of 1 MB were made where 1 would do"
        in findings(log.encode())["buffer_churn"]
    )


def test_two_recordings_side_by_side():
    paths = [FIXTURES / f"wide_{mode}.jsonl" for mode in ("simple", "bucket")]
    with load(paths) as both, load(paths[0]) as first, load(paths[1]) as second:
        base, own = (rows(trace, "SELECT phase, peak_bytes FROM memory") for trace in (first, second))
        found = [(row[1], *row[3:6]) for row in rows(both, "memory_diff")]
        assert found == [(name, a, b, pytest.approx(b / a - 1)) for (name, a), (_, b) in zip(base, own, strict=True)]
        assert rows(first, "memory_diff") == []
