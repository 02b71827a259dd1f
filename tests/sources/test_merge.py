"""Where merged files are put."""

import json
import shutil

import pytest
from helpers import load, rows
from inputs import content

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


def write_perfetto(path, uptime, date=1700 * 10**15):
    """A stage 1000 ns after a snapshot of the clocks."""
    clocks = f"clocks {{ clock_id: 6 timestamp: {uptime} }} clocks {{ clock_id: 1 timestamp: {date} }}"
    stage = f'timestamp: {uptime + 1000} gpu_render_stage_event {{ event_id: 1 name: "{path.stem}" }}'
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content(".textproto", f"packet {{ clock_snapshot {{ {clocks} }} }} packet {{ {stage} }}".encode()))
    return path


def test_perfetto_files_are_placed_by_the_wall_clock_unless_they_share_a_boot(tmp_path):
    files = [write_perfetto(tmp_path / name, uptime) for name, uptime in (("a", 5000), ("b", 9 * 10**11), ("c", 5070))]
    with load(files, merge=True) as trace:
        assert rows(trace, STARTS) == [("a", 6000), ("b", 6000), ("c", 6070)]
        assert rows(trace, UNPLACED) == [(0,)]


def write_manifest(folder, *files, version=1):
    (folder / "manifest.json").write_text(json.dumps({"perfetto_manifest": {"version": version, "files": files}}))


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_manifest_places_its_files(tmp_path, is_packed):
    write_perfetto(tmp_path / "run/a", 5000)
    write_perfetto(tmp_path / "run/b", 9 * 10**11)
    write_perfetto(tmp_path / "run/c", 8000, date=1800 * 10**15)  # the date was set in between
    write(tmp_path / "run/d.json")
    write_manifest(
        tmp_path / "run",
        {"path": "a", "machine": {"name": "phone"}},
        {"path": "b", "clocks": {"clock": "REALTIME", "sync_to": {"file": "a", "clock": "REALTIME"}, "offset_ns": 40}},
        {"path": "c", "machine": {"name": "phone"}},
        {"path": "d.json", "clocks": {"sync_to": {"file": "a", "clock": "BOOTTIME"}, "offset_ns": 250}},
    )
    source = shutil.make_archive(tmp_path / "run", "zip", tmp_path / "run") if is_packed else tmp_path / "run"
    with tpext.load(source, merge=True) as trace:
        assert rows(trace, STARTS) == [("a", 6000), ("b", 6040), ("c", 9000), ("d", 1250)]


@pytest.mark.parametrize(
    ("clocks", "message"),
    [
        ({"offset_ns": 1}, "lacks 'sync_to'"),
        ({"sync_to": {"file": "z"}}, "'z' is not among its traces"),
        ({"sync_to": {"file": "a", "clock": "MONOTONIC"}}, "no snapshot of the clock 'MONOTONIC'"),
    ],
)
def test_a_manifest_that_cannot_be_followed_is_refused(tmp_path, clocks, message):
    write_perfetto(tmp_path / "a", 5000)
    write_manifest(tmp_path, {"path": "a", "clocks": clocks})
    with pytest.raises(tpext.Error, match=message):
        load(tmp_path, merge=True)
