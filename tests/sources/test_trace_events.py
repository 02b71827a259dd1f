"""Trace Event JSON: trace_processor's counts, and files that are damaged or saved another way."""

import csv
import json

import pytest
from helpers import SHARED, load, needs_shared, rows

import tpext
from tpext.sources.json import records

COUNTS = """
WITH host AS (SELECT * FROM slice WHERE id NOT IN (SELECT id FROM gpu_slice))
SELECT count(*), sum(dur) FILTER (dur > 0), sum(depth), count(*) FILTER (dur = -1), count(DISTINCT name), 0,
  (SELECT count(*) FROM flow), (SELECT count(*) FROM counter),
  (SELECT count(*) FROM thread WHERE tid <> 0), (SELECT count(*) FROM process WHERE pid <> 0)
FROM host"""


def shared_text(name):
    return (SHARED / name).read_text() if SHARED.is_dir() else ""


@needs_shared
@pytest.mark.parametrize(
    "line",
    [line for line in csv.reader(shared_text("trace_processor_counts.csv").splitlines()) if ".json" in line[0]],
    ids=lambda line: line[0],
)
def test_counts_equal_trace_processors(line):
    counts = list(map(int, line[1:]))
    if "hta_ns_resolution" in line[0]:
        # trace_processor rounds these epoch times. This is its sum of depths once they are moved near zero.
        counts[2] = 138714
    with load(SHARED / line[0]) as trace:
        assert rows(trace, COUNTS) == [tuple(counts)]


@needs_shared
@pytest.mark.parametrize(
    "case",
    [case for case in json.loads(shared_text("cases/expected.json") or "[]") if ".json" in case["file"]],
    ids=lambda case: case["file"],
)
def test_reported_faults(case):
    path = SHARED / "cases" / case["file"]
    if "error" in case:
        with pytest.raises(tpext.Error, match=case["error"]):
            load(path)
    else:
        with load(path) as trace:
            assert [list(row) for row in rows(trace, case["sql"])] == case["rows"]


@pytest.mark.parametrize("key_bytes", [1000, 20], ids=["in parts", "in one, as a part's share of the limit is passed"])
def test_an_ends_args_win_though_another_thread_read_them(key_bytes, monkeypatch):
    monkeypatch.setattr(records, "_LEAST_SPANS", 1)
    events = [
        {"ph": "B", "name": "s", "pid": 1, "tid": 1, "ts": 1, "args": {"z": 1, "a": 2, "b": 3}},
        {"ph": "E", "pid": 1, "tid": 1, "ts": 2, "args": {"z": 0.5}},
    ]
    with load(json.dumps(events).encode(), limits={"key_bytes": key_bytes}) as trace:
        found = rows(trace, "SELECT key, display_value FROM slice JOIN args USING (arg_set_id) ORDER BY args.id")
    assert found == [("args.a", "2"), ("args.b", "3"), ("args.z", "0.5")]
