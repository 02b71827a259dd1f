import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from fleets import AS_PERFETTO, RANKS, ingest_here, rank_trace, write_ranks
from helpers import ROOT, load, rows, run_cli

import tpext
from tpext.cli import main


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Three ranks, of which the last is cut off after its events, beside a file that is no trace."""
    folder = tmp_path_factory.mktemp("job")
    files = write_ranks(folder / "in")
    files[2].write_bytes(files[2].read_bytes()[:-2] + b',{"ph":')
    (folder / "in" / "notes.txt").write_text("not a trace")
    (folder / "in" / ".hidden").write_text("not looked at")
    dataset = folder / "it's [a] set=1"
    return run_cli("ingest", folder / "in", "-o", dataset), dataset, list(map(str, files))


def test_a_bad_file_is_reported_and_skipped(job):
    done, dataset, _ = job
    warning, summary = done.stderr.splitlines()
    assert "notes.txt: skipped: not a trace" in warning
    assert (done.returncode, done.stdout, summary) == (0, "", f"{dataset}: 3 added, 0 unchanged, 1 skipped")


def test_a_trace_that_could_not_be_added_fails_the_command(tmp_path, capsys):
    write_ranks(tmp_path / "in", 2)[1].write_bytes(b"")
    assert main(["ingest", str(tmp_path / "in"), "-o", str(tmp_path / "set"), "--workers", "1"]) == 1
    assert capsys.readouterr().err.endswith("1 added, 0 unchanged, 1 skipped\n")


def test_sql_sees_all_traces_and_their_ids_do_not_collide(job):
    _, dataset, files = job
    with load(dataset) as traces:
        assert rows(traces, "FROM trace_info") == [
            (file, "kineto", rank, 3, f"node{rank // 2}", "H200") for rank, file in enumerate(files)
        ]
        joined = "SELECT count(*) FROM slice JOIN gpu_render_stage USING (id, arg_set_id) JOIN args USING (arg_set_id)"
        assert rows(traces, f"{joined} WHERE key = 'args.correlation'") == [(6,)]
        assert rows(traces, "SELECT count(trace) FROM gpu_buffer") == [(0,)]
        one = "SELECT trace, dur FROM gpu_render_stage WHERE trace = $file AND name = 'gemm'"
        assert rows(traces, one, file=files[2]) == [(files[2], 150_000)]
        assert traces.connection.sql("SELECT count(DISTINCT trace) FROM slice").fetchall() == [(3,)]
    assert pq.read_table(dataset / "host_launch").num_rows == 6


@pytest.mark.filterwarnings("ignore::tpext.TraceWarning")
def test_analyses_and_perfetto_sql_run_on_each_trace(job):
    _, dataset, files = job
    with load(dataset) as traces, load(files) as plain:
        for query in ("latency", "utilization", f"{AS_PERFETTO} SELECT trace_dur() / 7"):
            assert traces.query(query) == plain.query(query)
        followed = "SELECT count(*) FROM launches JOIN slice ON slice.id = stage_id AND slice.trace = launches.trace"
        assert rows(traces, followed) == [(6,)]
        assert rows(traces, f"{AS_PERFETTO} SELECT 1 AS a, iif(1, 2, 3) AS a") == [(file, 1, 2) for file in files]
        with pytest.raises(tpext.QueryError, match=r"^latency: \S*rank0\.json: no phase"):
            traces.query("latency", phase="step 2")


def test_stragglers_names_the_late_ranks_and_their_causes(job):
    # A step takes 1000 us on each rank. Rank 0 launches for 10 us and computes for 100, so the all-reduce is
    # alone for 890. Rank 1's host first takes 300 us, and rank 2 computes for 150, which makes it the median.
    _, dataset, files = job
    expected = [
        (files[1], 1, "node0", "H200", 1, 410_000, 250_000, "host", 300_000, 590_000, 1, 1, 300_000, None),
        (files[2], 2, "node1", "H200", 1, 160_000, 0, None, None, 840_000, 1, 0, 0, None),
        (files[0], 0, "node0", "H200", 1, 110_000, -50_000, None, None, 890_000, 1, 0, 0, None),
    ]
    with load(dataset) as traces, load(files) as plain, load([files[0], files[2]]) as pair:
        assert rows(traces, "stragglers") == rows(plain, "stragglers") == expected
        assert rows(pair, "SELECT rank, cause, cause_dur FROM stragglers WHERE late_dur > 0") == [
            (2, "compute", 50_000)
        ]
        assert rows(plain, "SELECT max(late_dur) FROM stragglers", collective="none") == [(0,)]


def test_losses_are_told_when_the_dataset_is_opened(job):
    with pytest.warns(tpext.TraceWarning, match=r"rank2\.json: the file is cut off"):
        tpext.load(job[1]).close()


def test_other_commands_take_a_dataset(job, tmp_path, capsys):
    dataset = str(job[1])
    assert main(["diff", dataset, dataset]) == 0
    assert main(["save", dataset, "--tables-only", "-o", str(tmp_path / "saved")]) == 0
    with load(dataset) as traces, load(tmp_path / "saved") as saved:
        query = "SELECT trace, id FROM slice ORDER BY id"
        assert rows(saved, query) == rows(traces, query)


def test_only_new_and_changed_files_are_read(tmp_path, monkeypatch):
    first, second = write_ranks(tmp_path / "a", 2)
    dataset = tmp_path / "a" / "set"
    monkeypatch.chdir(tmp_path / "a")
    assert ingest_here(["rank0.json", first], dataset) == ["rank0.json"]
    monkeypatch.chdir(tmp_path)
    assert ingest_here(["a"], dataset) == ["a/rank1.json"]
    second.write_bytes(rank_trace(11))
    Path("rank0.json").write_bytes(rank_trace(5))
    assert ingest_here(["**/rank*.json"], dataset, replace=True) == ["a/rank1.json", str(tmp_path / "rank0.json")]
    with load(dataset) as traces:
        assert rows(traces, RANKS) == [(0,), (5,), (11,)]
    assert len(os.listdir(dataset / "slice")) == 3


def test_traces_of_an_older_release_lack_columns_and_tables(job, tmp_path):
    dataset = shutil.copytree(job[1], tmp_path / "set")
    path = min(dataset.glob("_traces/*"))
    entry = json.loads(path.read_text())
    del entry["columns"]["phase"]
    entry["columns"]["trace_info"].remove("rank")
    path.write_text(json.dumps(entry))
    with load(dataset) as traces:
        assert rows(traces, RANKS) == [(1,), (2,), (None,)]
        assert rows(traces, "SELECT count(*) FROM phase") == [(2,)]
    for damaged in ("{", json.dumps(entry | {"stamp": "../x"})):
        path.write_text(damaged)
        with pytest.raises(tpext.InputError, match=f"{path.name}: is damaged"):
            load(dataset)
    (dataset / "_tpext.json").write_text('{"format_version": 2}')
    with pytest.raises(tpext.InputError, match=r"format version 2.*upgrade tpext"):
        load(dataset)


def test_a_folder_of_other_things_is_left_alone(tmp_path, capsys):
    [trace] = write_ranks(tmp_path, 1)
    assert main(["ingest", str(trace), "-o", str(tmp_path)]) == 1
    assert main(["ingest", str(tmp_path / "absent*"), "-o", str(tmp_path / "set")]) == 1
    assert os.listdir(tmp_path) == ["rank0.json"]
    said = capsys.readouterr().err.splitlines()
    for line, words in zip(said, ("neither empty nor", "no such file"), strict=True):
        assert words in line


def test_a_full_disk_stops_it_and_leaves_no_part_of_a_trace(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    done = run_cli("ingest", *write_ranks(tmp_path, 1), "-o", tmp_path / "set", preexec_fn=limit)
    assert done.stderr == f"tpext: error: {tmp_path / 'set'}: cannot be written: file too large\n"
    assert [path.name for path in (tmp_path / "set").rglob("*.*")] == ["_tpext.json"]


def start_ingest(folder):
    """Returns when the first trace is in and the second is being written."""
    write_ranks(folder / "in", 3)
    command = [sys.executable, "-m", "tpext", "ingest", folder / "in", "-o", folder / "set", "--workers", "1"]
    process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not any(folder.glob("set/[!.]*/*rank1*")):
        assert process.poll() is None
        time.sleep(0.002)
    return process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_resumes_after_ctrl_c_or_a_kill(tmp_path, stop):
    with start_ingest(tmp_path) as process:
        os.killpg(process.pid, stop)
        said = process.stderr.read()
    with load(tmp_path / "set") as traces:
        whole = len(rows(traces, RANKS))
        assert rows(traces, "SELECT count(*) FROM slice") == [(5 * whole,)]
    if stop != signal.SIGKILL:
        assert (process.returncode, said) == (130 if stop == signal.SIGINT else -stop, "")
        assert {len(os.listdir(folder)) for folder in tmp_path.glob("set/*/")} == {whole}
    assert len(ingest_here([tmp_path / "in"], tmp_path / "set")) == 3 - whole > 0
    assert {len(os.listdir(folder)) for folder in tmp_path.glob("set/*/")} == {3}


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
def test_a_local_worker_may_die(tmp_path):
    with start_ingest(tmp_path) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        [worker] = (pid for pid in children if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text())
        os.kill(int(worker), signal.SIGKILL)
        assert process.stderr.read().endswith("3 added, 0 unchanged, 0 skipped\n")


def test_dask_gives_the_same_rows_though_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import fleet

    files = write_ranks(tmp_path / "in", 5)
    fleet.ingest_with_a_kill(tmp_path / "in", tmp_path / "set", workers=2)
    assert fleet.check_rows(tmp_path / "set", files) > 5 * 50
    files[0].write_bytes(rank_trace(0, kernel_us=101))
    with pytest.raises(SystemExit, match=r"rank0\.json"):
        fleet.check_rows(tmp_path / "set", files)
