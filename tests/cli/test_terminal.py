"""Tables for people, and conveniences for those who write SQL."""

import gzip
import io
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from fleets import write_ranks
from helpers import FIXTURES, load, rows, run_cli

import tpext
from benchmarks.jobs import Job
from tpext.base.options import Options
from tpext.cli import main
from tpext.output.formats import write_text
from tpext.output.formats.fit import distinct_parts
from tpext.session import open_session

TORCH = FIXTURES / "torch_multistream_events.json.gz"


@pytest.fixture(scope="module")
def trace():
    with load(TORCH) as loaded:
        yield loaded


@pytest.fixture
def printed(capsys):
    def run(*arguments):
        main(list(map(str, arguments)))
        return "".join(capsys.readouterr()).splitlines()

    return run


def test_every_analysis_fits_100_columns(tmp_path):
    wide = [FIXTURES / f"wide_{mode}.jsonl" for mode in ("lazyRelease", "bucket")]
    filled = set()
    (tmp_path / "pipeline").mkdir()
    pipeline = Job(data=1, stages=2, microbatches=2).write(tmp_path / "pipeline")
    profile = gzip.decompress((FIXTURES / "ort_1.30_submit_each.json.gz").read_bytes())
    on_cpu = profile.replace(b"WebGpuExecutionProvider", b"CPUExecutionProvider", 3)
    alone = (TORCH, wide[0], FIXTURES / "recording_v2.jsonl", FIXTURES / "snapshot_fragmented.pickle.gz", on_cpu)
    for files in (*([file] for file in alone), write_ranks(tmp_path), pipeline, wide):
        session = open_session(files, Options())
        for name in session.library.names() if len(files) == 1 else set(session.library.names()) - filled:
            text = io.StringIO()
            try:
                write_text(session.run(name), "table", text, 100)
            except tpext.QueryError:  # it refuses this kind of trace, and has to be filled by another
                continue
            lines = text.getvalue().splitlines()
            assert max(map(len, lines)) <= 100, name
            filled |= {name} if len(lines) > 2 and not lines[2].startswith("(left out") else set()
        session.close()
    assert set(session.library.names()) - filled <= {"orphans"}


def test_what_is_left_out_is_said_and_can_be_had(printed):
    assert printed("query", "latency", TORCH)[-1].startswith("(left out: min, max, idle_dur;")
    assert "idle_dur" in printed("query", "latency", TORCH, "--wide")[0]
    assert "idle_dur" in printed("query", "latency", TORCH, "--format", "csv")[0]


def test_diff_fits_100_columns(printed):
    pair = (FIXTURES / f"torch_regress_{side}.json.gz" for side in ("before", "after"))
    assert max(map(len, printed("diff", *pair, "--fail-on", "step.p50>+40%"))) <= 100


def test_timestamps_count_from_the_start_and_serve_as_a_window(printed, trace):
    [(offset, stage)] = rows(trace, "SELECT launch_ts - start_ts, stage_id FROM launches, trace_bounds LIMIT 1")
    shown = printed("query", "SELECT launch_ts FROM launches LIMIT 1", TORCH)[2].strip()
    assert shown == f"+{offset // 1000 / 1000:.3f} ms"
    assert rows(trace, "SELECT stage_id FROM launches LIMIT 1", from_ts=shown) == [(stage,)]


def test_sql_over_an_analysis_keeps_its_units(printed):
    line = printed("query", "SELECT share, p50, p95 // 1000 AS p95 FROM kernels LIMIT 1", TORCH)[2]
    assert line.split()[:3] == ["61.0%", "1.39", "ms"] and line.split()[3].isdecimal()


@pytest.mark.parametrize(
    ("paths", "parts"),
    [
        (["/home/user/runs/today/before.json", "/home/user/runs/today/after.json"], ["before.json", "after.json"]),
        (
            ["runs/first_of_many/profile.pt.trace.json", "runs/second/profile.pt.trace.json"],
            ["first_of_many...", "second..."],
        ),
        (
            ["host_12345.1700000000001.trace.json", "host_12345.1700000000002.trace.json"],
            ["...1700000000001...", "...1700000000002..."],
        ),
    ],
)
def test_long_paths_keep_the_part_that_differs(paths, parts):
    assert list(distinct_parts(paths).values()) == parts


def test_extract_arg_in_both_dialects(trace):
    streams = "SELECT DISTINCT extract_arg(arg_set_id, 'args.stream') FROM gpu_render_stage ORDER BY"
    assert rows(trace, f"{streams} 1") == [("13",), ("17",), ("21",)]
    with load(TORCH, dialect="perfetto") as translated:
        assert rows(translated, f"{streams} 1") == [(13,), (17,), (21,)]
    with load(TORCH, sandbox=True) as sandboxed:
        assert rows(sandboxed, f"{streams} 1") == [("13",), ("17",), ("21",)]
    with load(TORCH, dialect="duckdb") as own:
        assert rows(own, "CREATE MACRO extract_arg(a, b) AS a + b; SELECT extract_arg(1, 2)") == [(3,)]


@pytest.mark.parametrize("dialect", ["duckdb", "perfetto"])
@pytest.mark.parametrize("table", ["gpu_render_stage", "host_launch"])
def test_stages_and_launches_have_the_arg_sets_of_their_slices(dialect, table):
    with load(TORCH, dialect=dialect) as trace:
        own = f"SELECT count(*) FROM {table} JOIN args USING (arg_set_id) WHERE key = 'args.correlation'"
        assert rows(trace, own) == rows(trace, f"SELECT count(*) FROM {table} JOIN slice USING (id, arg_set_id)")
        assert rows(trace, own) == [(39,)]
        with pytest.raises(tpext.QueryError, match=r"[Aa]mbiguous"):
            rows(trace, f"SELECT arg_set_id FROM {table} JOIN slice USING (id)")


def test_stores_from_before_arg_set_id_have_it():
    sql = "SELECT bool_and(own.arg_set_id = slice.arg_set_id) FROM gpu_render_stage AS own JOIN slice USING (id)"
    for source in (gzip.decompress((FIXTURES / "database_v1.duckdb.gz").read_bytes()), FIXTURES / "dataset_v1"):
        with load(source) as trace:
            assert {row[-1] for row in rows(trace, sql)} == {True}


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_sql_from_a_pipe(name):
    done = run_cli("query", name, TORCH, "--format", "csv", input="SELECT count(*) AS n FROM gpu_render_stage")
    assert done.stdout.split() == ["n", "39"]


@pytest.mark.parametrize(
    "time", ["1ms", np.int64(10**6), timedelta(milliseconds=1), np.timedelta64(1, "ms"), pd.Timedelta("1ms")]
)
def test_a_time_in_any_form(trace, time):
    for query in ("idle_gaps", "SELECT id FROM slice WHERE dur > $min_dur"):
        assert rows(trace, query, min_dur=time) == rows(trace, query, min_dur=10**6) != []


def test_other_text_stays_text_and_a_wrong_value_is_our_error(trace):
    assert rows(trace, "SELECT $name, $flag", name="1ms", flag=np.True_) == [("1ms", True)]
    for value in ("soon", object(), {1}):
        with pytest.raises(tpext.QueryError):
            trace.query("idle_gaps", min_dur=value)


def test_a_trace_lists_its_tables_and_analyses(trace):
    assert "launch_latency" in trace.tables() and trace.analyses()["diagnose"].startswith("Why is it slow?")
