"""Real captures of Nsight Systems, XLA and other producers, against figures that were counted without tpext."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows
from inputs import content

import tpext
from fuzz.traces import faults
from tpext.cli import main
from tpext.sources import sqlite

TRUTH = SHARED / "truth" / "producers"
NSIGHT, XPLANE, XLA_JSON, INJECTED = (
    FIXTURES / f"{name}.gz"
    for name in ("nsys_streams.sqlite", "jax_mlp.xplane.pb", "jax_mlp.trace.json", "injection_regress_after.pftrace")
)
TOTALS = """
SELECT count(*), count(latency), sum(dur), sum(latency) FROM gpu_render_stage LEFT JOIN launch_latency ON stage_id = id
"""
LATENCIES = """
SELECT launch_ts, latency, host_call_dur, queued_dur, sync_wait_dur, residual_dur FROM launch_latency ORDER BY ALL
"""
XLA_TOTALS = (130, 130, 2972279, 31039485)


def public(name, *totals):
    return pytest.param(SHARED / "public" / f"{name}.gz", totals, marks=needs_shared, id=name)


@pytest.mark.parametrize(
    ("path", "totals"),
    [
        pytest.param(NSIGHT, (120, 120, 33278934, 126775531), id="nsight"),
        pytest.param(XPLANE, XLA_TOTALS, id="xplane"),
        pytest.param(XLA_JSON, XLA_TOTALS, id="xla json"),
        pytest.param(TRUTH / "nsys_graph.sqlite", (10, 10, 1152629, 1042827), marks=needs_shared, id="graph"),
        pytest.param(TRUTH / "nsys_graph_nodes.sqlite", (95, 95, 1506263, 19042879), marks=needs_shared, id="nodes"),
        public("nsys_h100_two_gpus.sqlite", 4368, 2092, 1925700952, 760901971212),
        public("nsys_saxpy_2022.sqlite", 20, 20, 373273080, 89635792),
        public("xplane_jax_attention.xplane.pb", 150, 150, 12133585, 128349742),
        public("xla_jax_attention.trace.json", 150, 150, 12133585, 128349742),
        public("kineto_mtia.json", 974, 730, 459456313, 6875338317),
    ],
)
def test_totals_to_the_nanosecond(path, totals):
    with tpext.load(path) as trace:
        assert rows(trace, TOTALS) == [totals]
        assert rows(trace, "SELECT name FROM stats WHERE value > 0 AND severity <> 'info'") == []


def test_nsight_gives_the_waits_and_steps_that_the_program_labelled():
    labels = """
    WITH labelled AS (
      SELECT stage_id AS id, label.name FROM launch_latency JOIN slice AS call ON call.id = launch_id
      JOIN slice AS label ON label.id = call.parent_id
    )
    SELECT label.name, waiter.name || ' waits for ' || signal.name
    FROM sync_edge JOIN slice AS call ON call.id = via_id JOIN slice AS label ON label.id = call.parent_id
    JOIN labelled AS waiter ON waiter.id = wait_id JOIN labelled AS signal ON signal.id = signal_id
    """
    with load(NSIGHT) as trace:
        waits = rows(trace, labels)
        steps = rows(trace, "SELECT name, dur FROM phase ORDER BY ts")
    assert len(waits) == 30 and all(labelled == found for labelled, found in waits)
    assert steps == [(f"step {n}", dur) for n, dur in enumerate([5927587, 4431125, 4361470, 4323377, 4254404])]


def test_a_table_is_read_whole_in_pieces(monkeypatch):
    monkeypatch.setattr(sqlite, "_ROWS_AT_ONCE", 7)
    with load(NSIGHT) as trace:
        assert rows(trace, TOTALS) == [(120, 120, 33278934, 126775531)]


def test_nsight_is_read_in_place_and_its_environment_stays_there(tmp_path):
    path, secret = tmp_path / "it's a #report?.sqlite", "TOKEN=swordfish"
    path.write_bytes(gzip.decompress(NSIGHT.read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE TARGET_INFO_SYSTEM_ENV SET value = ?", [secret])
        database.execute("UPDATE META_DATA_CAPTURE SET value = ?", [secret])
        database.execute("UPDATE DIAGNOSTIC_EVENT SET text = ?", [secret])
        database.execute("INSERT INTO StringIds VALUES (9999, ?)", [secret])
        database.execute("INSERT INTO PROCESSES VALUES (1 << 24, 1, ?)", [secret])
    before = path.read_bytes()
    with load(path) as trace:
        tables = trace.connection.sql("SELECT table_name FROM information_schema.tables WHERE table_schema = 'main'")
        text = str([rows(trace, f'FROM "{name}"') for (name,) in tables.fetchall()])
    assert "cudaStreamWaitEvent" in text and "swordfish" not in text
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_both_forms_of_an_xla_profile_agree():
    queries = (LATENCIES, "SELECT name, ts, dur FROM phase", "SELECT stall_dur FROM sync_edge", "kernels", "transfers")
    with load(XPLANE) as planes, load(XLA_JSON) as events:
        for query in queries:
            assert sorted(rows(planes, query)) == sorted(rows(events, query)) != []


@pytest.mark.parametrize(
    ("injected", "original"),
    [
        pytest.param(INJECTED, FIXTURES / "torch_regress_after.json.gz", id="after"),
        pytest.param(
            TRUTH / "injection_regress_before.pftrace",
            FIXTURES / "torch_regress_before.json.gz",
            marks=needs_shared,
            id="before",
        ),
        pytest.param(
            TRUTH / "injection_cuda_graph.pftrace",
            SHARED / "traces" / "gpu" / "torch_cuda_graph.json",
            marks=needs_shared,
            id="graph",
        ),
    ],
)
def test_perfettos_cuda_producer_gives_what_pytorchs_profiler_does(injected, original):
    with load(injected) as ours, load(original) as theirs:
        for query in (LATENCIES, "SELECT stall_dur FROM sync_edge ORDER BY 1"):
            assert rows(ours, query) == rows(theirs, query)
        first = "SELECT finding FROM diagnose LIMIT 1"  # only PyTorch's profiler has a known cost to take off
        assert rows(ours, first, profiler="keep") == rows(theirs, first, profiler="keep")


@pytest.mark.parametrize("path", [NSIGHT, XPLANE, INJECTED], ids=lambda path: path.name)
def test_every_analysis_and_command_runs(path, tmp_path):
    assert list(faults([path.read_bytes()])) == []
    for command in (["report", "-o", tmp_path / "r.html"], ["export", "-o", tmp_path / "e.pftrace"], ["diff", path]):
        assert main([command[0], str(path), *map(str, command[1:])]) == 0
    with load(path) as trace, load(tmp_path / "e.pftrace") as exported:
        assert rows(exported, LATENCIES) == rows(trace, LATENCIES)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"NVIDIA Tegra Profiler Report 2025@3v0.\n\x0b", "run `nsys export --type sqlite '<bytes>'`"),
        (json.dumps({"rocprofiler-sdk-tool": []}).encode(), "rocprofv3's JSON.*-f pftrace"),
        (content(".sqlite", b"CREATE TABLE rocpd_op(a); CREATE TABLE rocpd_metadata(a);"), "an rpd file"),
        (content(".sqlite", b"CREATE TABLE rocpd_metadata_0a1b(a);"), "a rocpd database.*rocpd convert"),
        (content(".sqlite", b"CREATE TABLE other(a);"), "a SQLite file, but not"),
        (gzip.decompress(NSIGHT.read_bytes())[:9000], "cut off, at 9,000 of 286,720 bytes"),
        (gzip.decompress(XPLANE.read_bytes())[:900], "an XLA profile that is cut off"),
    ],
    ids=["nsys-rep", "rocprofv3", "rpd", "rocpd", "sqlite", "cut sqlite", "cut xplane"],
)
def test_a_refusal_says_what_the_file_is(data, words):
    with pytest.raises(tpext.InputError, match=words):
        tpext.load(data)
