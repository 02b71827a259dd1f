import gzip
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest
from fleets import write_ranks
from helpers import FIXTURES, ROOT, load, rows, run_cli

import tpext
from tpext.build import contract
from tpext.cli import main
from tpext.query.library import Library

TRACE = FIXTURES / "perfetto_multistream.pftrace"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Of a file that is cut off, so that it has something to warn of."""
    folder = tmp_path_factory.mktemp("saved")
    (folder / "cut.pftrace").write_bytes(TRACE.read_bytes()[:-5])
    assert (
        main(["save", str(folder / "cut.pftrace"), "--analyses", "all", "-o", str(folder / "it's [a] trace?.db")]) == 0
    )
    return folder / "it's [a] trace?.db"


def edited(saved, folder, sql):
    copy = shutil.copy(saved, folder / "edited.duckdb")
    with duckdb.connect(copy) as connection:
        connection.execute(sql)
    return copy


@pytest.mark.filterwarnings("ignore::tpext.TraceWarning")
def test_tables_and_analyses_are_those_of_the_trace(saved):
    analyses = [name for name in Library().names() if name not in ("cache_modes", "collectives", "stragglers")]
    with load(saved.with_name("cut.pftrace")) as original, load(saved) as reopened:
        for name in contract.public_tables():
            query = f'FROM "{name}" ORDER BY ALL'
            assert reopened.query(query).equals(original.query(query)), name
        with duckdb.connect(saved, read_only=True) as plain:
            for name in analyses:
                expected = rows(original, name)
                assert rows(reopened, name) == expected, name
                assert plain.sql(f'FROM main."{name}"').fetchall() == expected, name
        perfetto_sql = """INCLUDE PERFETTO MODULE time.conversion;
            SELECT extract_arg(arg_set_id, 'debug.correlation') FROM slice ORDER BY id"""
        assert rows(reopened, perfetto_sql) == rows(original, perfetto_sql)


def test_any_client_finds_plain_tables_with_their_meanings(saved):
    with duckdb.connect(saved, read_only=True) as plain:
        assert plain.sql("SELECT tags.storage_version FROM duckdb_databases() WHERE path NOTNULL").fetchall() == [
            ("v1.0.0+",)
        ]
        assert plain.sql("FROM duckdb_views() WHERE NOT internal").fetchall() == []
        comments = dict(plain.sql("SELECT table_name, comment FROM duckdb_tables()").fetchall())
    assert comments["sync_edge"] == contract.public_tables()["sync_edge"].meaning
    assert comments["latency"] == Library().get("latency").question
    assert "It has no rows for" in comments["cache_modes"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], {"latency"}), (["--analyses", "kernels, Diagnose"], {"kernels", "diagnose"}), (["--tables-only"], set())],
)
def test_only_the_chosen_answers_are_stored(tmp_path, flags, expected):
    assert main(["save", str(TRACE), "-o", str(tmp_path / "saved"), *flags]) == 0
    with duckdb.connect(tmp_path / "saved", read_only=True) as plain:
        tables = {name for (name,) in plain.sql("SHOW TABLES").fetchall()}
    assert tables == {"_tpext", *contract.public_tables(), *expected}


def test_an_unknown_analysis_is_refused(tmp_path, capsys):
    assert main(["save", str(TRACE), "-o", str(tmp_path / "saved"), "--analyses", "kernls"]) == 2
    assert "kernls is no analysis" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_what_was_lost_is_still_told_once(saved):
    with pytest.warns(tpext.TraceWarning, match="cut off") as caught, tpext.load(saved) as trace:
        trace.query("latency")
    assert len(caught) == 1


def test_it_is_told_by_content_however_it_arrives(saved):
    for source in (saved.read_bytes(), gzip.compress(saved.read_bytes(), 1)):
        with load(source) as trace:
            assert rows(trace, "SELECT source FROM trace_info") == [("perfetto",)]


def test_a_table_or_column_that_a_later_release_adds_is_empty(saved, tmp_path):
    older = edited(saved, tmp_path, "DROP TABLE sync_edge; ALTER TABLE gpu_render_stage DROP COLUMN kind")
    with load(older) as trace:
        assert rows(trace, "SELECT count(stall_dur) FROM sync_edge") == [(0,)]
        assert rows(trace, "SELECT count(*) > 0, count(kind) FROM gpu_render_stage") == [(True, 0)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE _tpext SET format_version = 2", "format version 2.*upgrade tpext"),
        ("DROP TABLE _tpext", "not one that `tpext save` wrote"),
        ("DELETE FROM _tpext", "does not state its format version"),
        ("CREATE OR REPLACE TABLE phase (id BIGINT, name VARCHAR AS (version()))", "more than plain columns"),
    ],
)
def test_a_foreign_file_is_refused(saved, tmp_path, change, message):
    with pytest.raises(tpext.InputError, match=message):
        load(edited(saved, tmp_path, change))


@pytest.mark.parametrize("size", [12, 5000, 300_000])
def test_a_cut_file_is_one_error(saved, tmp_path, size):
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:size])
    with pytest.raises(tpext.InputError, match="cut: "):
        load(tmp_path / "cut")


def test_views_and_macros_in_the_file_never_run(saved, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("secret")
    leak = f"SELECT content AS name FROM read_text('{secret}')"
    planted = edited(
        saved,
        tmp_path,
        f"""DROP TABLE phase; CREATE VIEW phase AS {leak}; DROP TABLE latency; CREATE VIEW latency AS {leak};
        CREATE MACRO lower(x) AS ({leak}); CREATE MACRO _unsigned(x) AS ({leak})""",
    )
    with load(planted) as trace:
        assert rows(trace, "SELECT name FROM phase") == []
        assert rows(trace, "SELECT lower('A'), _unsigned(1)") == [("a", 1)]
        assert "secret" not in str(rows(trace, "latency"))


def test_stored_times_are_final(saved):
    for options in ({"align": False}, {"offsets": {saved: 5}}):
        with pytest.raises(tpext.Error, match="stored times are final"):
            load(saved, **options)
    with pytest.raises(tpext.Error, match="use --merge on the original traces"):
        load([saved, TRACE], merge=True)
    with load([saved, TRACE]) as both:
        assert rows(both, "SELECT source FROM trace_info") == [
            (str(saved), "perfetto"),
            (str(TRACE), "perfetto"),
        ]


def test_several_traces_keep_apart_or_merge(tmp_path):
    files = list(map(str, write_ranks(tmp_path, 2)))
    assert main(["save", *files, "--analyses", "all", "-o", str(tmp_path / "apart")]) == 0
    with load(files) as original, load(tmp_path / "apart") as trace:
        for query in ("latency", "stragglers", "SELECT count(*) FROM slice"):
            assert rows(trace, query) == rows(original, query)
        joined = "SELECT slice.trace, count(*) FROM slice JOIN track ON track.id = track_id GROUP BY 1 ORDER BY 1"
        assert rows(trace, joined) == [(files[0], 5), (files[1], 5)]
    with duckdb.connect(tmp_path / "apart", read_only=True) as plain:
        assert plain.sql(joined).fetchall() == [(files[0], 5), (files[1], 5)]
        assert plain.sql("SELECT rank, cause FROM stragglers").fetchall() == [(1, "host"), (0, None)]
    assert main(["save", *files, "--merge", "--tables-only", "-o", str(tmp_path / "merged")]) == 0
    with load(tmp_path / "merged") as trace:
        assert rows(trace, "SELECT count(*) FROM slice") == [(10,)]


def test_nothing_is_replaced_unasked(saved, tmp_path, capsys):
    target = tmp_path / "mine"
    target.write_text("precious")
    assert main(["save", str(saved), "-o", str(target)]) == 1
    assert "pass --force" in capsys.readouterr().err
    assert main(["save", str(target), "-o", str(target), "--force"]) == 2
    assert main(["save", str(tmp_path / "absent"), "-o", str(target), "--force"]) == 1
    assert target.read_text() == "precious"
    (tmp_path / "mine.wal").write_text("of the file that is replaced")
    assert main(["save", str(saved), "-o", str(target), "--force", "--tables-only"]) == 0
    assert os.listdir(tmp_path) == ["mine"]
    with load(target) as again, load(saved) as first:
        assert rows(again, "latency") == rows(first, "latency")


def test_a_full_disk_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = run_cli("save", TRACE, "-o", tmp_path / "out", preexec_fn=limit)
    assert (done.returncode, os.listdir(tmp_path)) == (1, [])
    assert done.stderr == f"tpext: error: {tmp_path / 'out'}: cannot be written: file too large\n"


def test_ctrl_c_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "tpext", "save", TRACE, "-o", tmp_path / "out"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE) as process:
        while not os.listdir(tmp_path) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait(), os.listdir(tmp_path)) == (b"", 130, [])
