"""A dataset over time: its files move, are copied, change and get lost."""

import hashlib
import json
import os
import shutil
import tarfile
import threading
from pathlib import Path

import pytest
from fleets import AS_PERFETTO, RANKS, ingest_here, rank_trace, write_ranks
from helpers import load, rows

import tpext

NAMED = "SELECT trace, rank FROM trace_info ORDER BY rank"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    write_ranks(folder / "runs", 2)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        ingest_here(["runs"], "fleet")
    return folder


@pytest.fixture
def moved(made, tmp_path, monkeypatch):
    """The parent of `runs` and `fleet` has been renamed, and is the working directory."""
    shutil.copytree(made, tmp_path / "moved")
    monkeypatch.chdir(tmp_path / "moved")
    for path in Path("fleet/_traces").iterdir():
        entry = json.loads(path.read_text())
        path.write_text(json.dumps(entry | {"address": entry["address"].replace(str(made), str(tmp_path / "gone"))}))
    return tmp_path / "moved"


def held(query=NAMED):
    with load("fleet") as traces:
        return rows(traces, query)


def test_a_renamed_folder_adds_nothing_and_its_changed_files_still_replace(tmp_path, monkeypatch):
    write_ranks(tmp_path / "a" / "runs", 1)
    monkeypatch.chdir(tmp_path / "a")
    assert ingest_here(["runs"], "fleet") == ["runs/rank0.json"]
    (tmp_path / "a").rename(tmp_path / "b")
    assert ingest_here(["runs"], "fleet") == []
    Path("runs/rank0.json").write_bytes(rank_trace(11))
    assert ingest_here(["runs"], "fleet", replace=True) == ["runs/rank0.json"]
    [again] = write_ranks(tmp_path / "a" / "runs", 1)  # another file, where the first once was
    assert ingest_here([again], "fleet") == [str(again)]
    assert held() == [(str(again), 0), ("runs/rank0.json", 11)]
    assert len(os.listdir("fleet/slice")) == 2


def test_a_touched_or_renamed_file_is_not_read_and_a_copy_is_told(moved):
    os.utime("runs/rank0.json", (1, 1))
    os.rename("runs/rank1.json", "runs/other.json")
    assert ingest_here(["runs"], "fleet") == []
    shutil.copy("runs/other.json", "runs/twin.json")
    for name in "ab":
        Path(f"runs/{name}.json").write_bytes(rank_trace(7))
    said = []
    assert ingest_here(["runs"], "fleet", said.append) == ["runs/a.json"]
    assert said == ["runs/b.json: not added, as it is a copy of runs/a.json; nor are 1 more copies"]
    assert held(RANKS) == [(0,), (1,), (7,)]


def test_an_overwritten_file_keeps_its_earlier_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def ingest(rank, **choices):
        Path("run.json").write_bytes(rank_trace(rank))
        return ingest_here(["run.json"], "fleet", **choices)

    assert [ingest(rank) for rank in (0, 1, 1, 0, 2)] == [["run.json"], ["run.json (2)"], [], [], ["run.json (3)"]]
    assert ingest(3, replace=True) == ["run.json (3)"]
    assert held() == [("run.json", 0), ("run.json (2)", 1), ("run.json (3)", 3)]
    assert held("SELECT count(*) FROM slice") == [(15,)]


def test_a_new_run_is_seen_though_its_size_and_time_are_the_old_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rank in (0, 1):
        Path("run.json").write_bytes(rank_trace(rank))
        os.utime("run.json", (1, 1))
        ingest_here(["run.json"], "fleet")
    assert held(RANKS) == [(0,), (1,)]


@pytest.mark.parametrize(
    ("replace", "names"), [(False, ["rank1.json", "rank1.json (2)"]), (True, ["previous.json", "rank1.json"])]
)
def test_a_file_may_take_the_content_of_one_that_changes(moved, replace, names):
    ingest_here(["runs"], "fleet")
    os.rename("runs/rank1.json", "runs/previous.json")
    Path("runs/rank1.json").write_bytes(rank_trace(5))
    ingest_here(["runs"], "fleet", replace=replace)
    assert held() == [("runs/rank0.json", 0), (f"runs/{names[0]}", 1), (f"runs/{names[1]}", 5)]


def test_a_trace_from_the_first_release_is_known_after_a_move_and_renewed(tmp_path, monkeypatch):
    write_ranks(tmp_path / "a" / "runs", 1)
    monkeypatch.chdir(tmp_path / "a")
    ingest_here(["runs"], "fleet")
    [path] = Path("fleet/_traces").iterdir()
    entry = json.loads(path.read_text())
    early = {name: entry[name] for name in ("trace", "source", "is_aligned", "columns", "counts")}
    facts = os.stat("runs/rank0.json")
    stamp = hashlib.sha256(f"{facts.st_size} {facts.st_mtime} True".encode()).hexdigest()[:8]
    path.write_text(json.dumps(early | {"stamp": stamp}))
    for part in Path("fleet").glob("*/*.parquet"):
        part.rename(str(part).replace(entry["stamp"], stamp))
    (tmp_path / "a").rename(tmp_path / "b")
    assert ingest_here(["runs"], "fleet") == ["runs/rank0.json"]
    assert held() == [("runs/rank0.json", 0)]
    assert len(os.listdir("fleet/slice")) == 1
    os.utime("runs/rank0.json", (1, 1))
    assert ingest_here(["runs"], "fleet") == []


def test_a_moved_archive_is_known_and_repaired(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open("a.tar", "w") as archive:
        for path in write_ranks(tmp_path / "runs", 2):
            archive.add(path, path.name)
    ingest_here(["a.tar"], "fleet")
    os.rename("a.tar", "b.tar")
    assert ingest_here(["b.tar"], "fleet") == []
    for path in Path("fleet/slice").glob("2-*"):
        path.unlink()
    assert ingest_here(["b.tar"], "fleet") == ["b.tar"]
    assert held("SELECT trace, count(*) FROM slice GROUP BY 1 ORDER BY 1") == [
        ("b.tar/rank0.json", 5),
        ("b.tar/rank1.json", 5),
    ]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 100)])
def test_a_lost_file_is_named_and_repaired(moved, damage):
    [part] = Path("fleet/slice").glob("rank1*")
    damage(part)
    for query in ("SELECT sum(dur) FROM slice", "operators"):
        with pytest.raises(tpext.Error, match=f"slice/{part.name} is missing or damaged.*`tpext ingest`"):
            held(query)
    said = []
    ingest_here(["runs/rank0.json"], "fleet", said.append)
    assert said == ["fleet: files of runs/rank1.json are missing or damaged; ingest that again"]
    assert ingest_here(["runs"], "fleet") == ["runs/rank1.json"]
    assert held("SELECT count(*) FROM slice") == [(10,)]


def test_an_open_dataset_keeps_answering_while_a_trace_is_replaced(moved):
    ingest_here(["runs"], "fleet")
    # Each version's kernel takes 100 us and its rank, so a mix of two versions would show.
    query = (
        "SELECT rank, dur // 1000 - 100 FROM trace_info JOIN gpu_render_stage USING (trace) "
        "WHERE name = 'gemm' AND trace = 'runs/rank0.json'"
    )
    seen, is_done = set(), threading.Event()

    def replace():
        try:
            for rank in (10, 20):
                Path("runs/rank0.json").write_bytes(rank_trace(rank, kernel_us=100 + rank))
                ingest_here(["runs"], "fleet", replace=True)
        finally:
            is_done.set()

    with load("fleet") as traces:
        rows(traces, f"{AS_PERFETTO} SELECT iif(1, 2, 3), trace_dur()")
        rows(traces, "CREATE TABLE mine AS SELECT 1 AS one")
        threading.Thread(target=replace).start()
        while not is_done.wait(0.01):
            seen.update(rows(traces, query))
        assert rows(traces, query) == [(20, 20)]
        assert seen <= {(0, 0), (10, 10), (20, 20)}
        assert rows(traces, "FROM mine") == [(1,)]
        assert rows(traces, "kernels") == held("kernels")
        assert rows(traces, f"{AS_PERFETTO} SELECT trace_dur()") == held(f"{AS_PERFETTO} SELECT trace_dur()")
