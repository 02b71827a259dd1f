import os

import duckdb
import pytest
from fleets import write_ranks
from helpers import load, rows

import tpext
from tpext.cli import main
from tpext.engine.library import Library


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sandbox")
    [trace] = write_ranks(folder, 1)
    assert main(["save", str(trace), "--tables-only", "-o", str(folder / "saved")]) == 0
    assert main(["ingest", str(trace), "-o", str(folder / "data")]) == 0
    for name in ("secret.csv", "data_secret.csv"):
        (folder / name).write_text("word\nswordfish\n")
    (folder / "secret.sql").write_text("SELECT 'swordfish'")
    return folder


@pytest.fixture(scope="module", params=["rank0.json", "saved", "data"])
def guarded(request, folder):
    with load(folder / request.param, sandbox=True) as trace:
        yield trace


REFUSED = [
    "{}/secret.sql",
    "FROM '{}/secret.csv'",
    "FROM '{}/data_secret.csv'",
    "FROM '{}/data/../secret.csv'",
    "SELECT (FROM read_text('{}/secret.csv') SELECT content)",
    "FROM glob('{}/*')",
    "FROM query('FROM read_csv(''{}/secret.csv'')')",
    "COPY slice TO '{}/data/out.csv'",
    "EXPLAIN ANALYZE COPY slice TO '{}/out.csv'",
    "ATTACH '{}/out.duckdb'",
    "FROM enable_logging(storage = 'file', storage_path = '{}/log')",
    "DESCRIBE FROM \"Enable_Profiling\"(save_location = '{}/profile.json')",
    "LOAD '{}/absent.duckdb_extension'",
    "SET enable_external_access = true",
    "SELECT 1; DROP VIEW trace_info",
    "CREATE TABLE mine AS SELECT 1",
    "CREATE PERFETTO TABLE mine AS SELECT 1",
]


def test_a_visitor_reaches_no_file_and_changes_nothing(guarded, folder):
    before = sorted(folder.rglob("*"))
    for sql in REFUSED:
        with pytest.raises(tpext.QueryError) as refusal:
            rows(guarded, sql.format(folder))
        assert "swordfish" not in str(refusal.value)
    assert sorted(folder.rglob("*")) == before
    assert rows(guarded, "SELECT rank, range FROM trace_info, range($n)", n=1) == [(0, 0)]


def test_the_connection_is_locked_too(guarded, folder):
    for sql in (f"FROM read_csv('{folder}/secret.csv')", "SET autoload_known_extensions = true"):
        with pytest.raises(duckdb.Error, match=r"disabled|locked"):
            guarded.connection.execute(sql)


def test_every_analysis_gives_what_it_gives_outside(folder):
    with load(folder / "saved", sandbox=True) as inside, load(folder / "saved") as outside:
        for name in sorted(set(Library().names()) - {"cache_modes"}):
            assert rows(inside, name) == rows(outside, name), name


def test_the_host_may_still_run_a_file_by_its_path(folder):
    with load(folder / "rank0.json", sandbox=True) as trace:
        assert rows(trace, folder / "secret.sql") == [("swordfish",)]
    with load(folder / "rank0.json") as trace:
        assert rows(trace, f"FROM '{os.fspath(folder)}/secret.csv'") == [("swordfish",)]
