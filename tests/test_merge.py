"""Where merged files are put."""

import json

import pytest
from helpers import load, rows

import tpext

STARTS = "SELECT name, ts FROM slice ORDER BY name"
UNPLACED = "SELECT sum(value) FROM stats WHERE name = 'tpext_no_shared_clock'"


def write(path, **keys):
    path.parent.mkdir(exist_ok=True)
    event = {"ph": "X", "name": path.stem, "pid": 1, "tid": 1, "ts": 1, "dur": 1}
    path.write_text(json.dumps({**keys, "traceEvents": [event]}))
    return path


def test_files_with_no_common_clock_stay_and_are_counted(tmp_path):
    with load([write(tmp_path / "a.json"), write(tmp_path / "b.json")], merge=True) as trace:
        assert rows(trace, STARTS) == [("a", 1000), ("b", 1000)]
        assert rows(trace, UNPLACED) == [(1,)]


@pytest.mark.parametrize("given", ["a.json", "{}/a.json", "{}/./a.json"])
def test_an_offset_names_its_file_by_path_or_base_name(tmp_path, given):
    files = [write(tmp_path / "a.json"), write(tmp_path / "b.json")]
    with load(files, merge=True, offsets={given.format(tmp_path): -300}) as trace:
        assert rows(trace, STARTS) == [("a", 700), ("b", 1000)]
        assert rows(trace, UNPLACED) == [(0,)]


def test_an_offset_corrects_an_epoch_and_moves_no_other_file(tmp_path):
    files = [
        write(tmp_path / f"{name}.json", schemaVersion=1, baseTimeNanoseconds=base)
        for name, base in (("a", 10_000), ("b", 20_000), ("c", 40_000))
    ]
    with load(files, merge=True, offsets={"b.json": 5}) as trace:
        assert rows(trace, STARTS) == [("a", 1000), ("b", 11_005), ("c", 31_000)]


@pytest.mark.parametrize(("given", "message"), [("c.json", "not among the traces"), ("a.json", "names several")])
def test_an_offset_for_no_single_file_is_refused(tmp_path, given, message):
    with pytest.raises(tpext.Error, match=message):
        load([write(tmp_path / "x/a.json"), write(tmp_path / "y/a.json")], merge=True, offsets={given: 1})
