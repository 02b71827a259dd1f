import os
import random

import duckdb
import pytest
from fleets import write_ranks
from helpers import load, rows

import tpext
from tpext.build import contract
from tpext.cli import main
from tpext.query import sandbox
from tpext.query.library import Library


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


# One or more of each kind of statement. {} is the folder, and {parquet} a file of the dataset.
STATEMENTS = {
    "SELECT": ["SELECT nextval('s')", "SELECT write_log('x')", "FROM checkpoint()", "FROM enable_logging()"],
    "INSERT": ["INSERT INTO gpu_render_stage FROM gpu_render_stage", "INSERT INTO slice (id) VALUES (9) RETURNING *"],
    "UPDATE": ["UPDATE gpu_render_stage SET dur = 0", "UPDATE slice SET name = 'x' RETURNING *"],
    "DELETE": ["DELETE FROM gpu_render_stage RETURNING *", "TRUNCATE slice", "DELETE FROM saved.slice RETURNING 1"],
    "MERGE_INTO": ["MERGE INTO slice USING (SELECT 1) ON true WHEN MATCHED THEN DELETE RETURNING *"],
    "COPY": [
        "COPY (SELECT 1) TO '{parquet}' (USE_TMP_FILE false)",
        "COPY slice TO '{}/data/new.csv'",
        "COPY slice FROM '{parquet}'",
    ],
    "CREATE": ["CREATE OR REPLACE VIEW trace_info AS SELECT 1", "CREATE SEQUENCE s", "CREATE MACRO abs(x) AS 0"],
    "ALTER": ["ALTER TABLE slice RENAME TO gone", "COMMENT ON TABLE slice IS 'x'"],
    "DROP": ["DROP TABLE gpu_render_stage", "DROP SCHEMA private CASCADE"],
    "PREPARE": ["PREPARE p AS DELETE FROM slice"],
    "EXECUTE": ["EXECUTE p"],
    "TRANSACTION": ["COMMIT", "BEGIN TRANSACTION READ WRITE"],
    "VACUUM": ["VACUUM ANALYZE slice"],
    "SET": ["SET VARIABLE v = 1", "USE private", "SET preserve_insertion_order = false"],
    "EXPLAIN": ["EXPLAIN ANALYZE DELETE FROM slice"],
    "EXPORT": ["EXPORT DATABASE '{}/data/dump'"],
    "PRAGMA": ["PRAGMA enable_profiling"],
    "CALL": ["CALL checkpoint()", "CHECKPOINT"],
    "LOAD": ["LOAD '{}/absent.duckdb_extension'"],
    "ATTACH": ["ATTACH '{}/data/new.duckdb'"],
    "DETACH": ["DETACH saved"],
    "COPY_DATABASE": ["COPY FROM DATABASE memory TO temp"],
    "MULTI": ["PIVOT slice ON name"],
}
# Kinds that no SQL text parses to.
INTERNAL_KINDS = {"INVALID", "ANALYZE", "VARIABLE_SET", "CREATE_FUNC", "RELATION", "EXTENSION", "LOGICAL_PLAN"}
PLACES = [
    "%s",
    "SELECT 1; %s",
    "%s; SELECT 1",
    "WITH x AS (%s) SELECT count(*) FROM x",
    "WITH x AS MATERIALIZED (%s) SELECT 1",
    "WITH x AS (SELECT 1) %s",
    "WITH RECURSIVE x AS (SELECT 1 UNION (%s)) FROM x",
    "WITH x AS (%s) FROM kernels, x",
    "FROM (%s)",
    "FROM range(1), LATERAL (%s)",
    "FROM range((%s))",
    "SELECT (%s)",
    "SELECT EXISTS (%s)",
    "SELECT 1 WHERE 1 IN (%s)",
    "SELECT 1 ORDER BY (%s)",
    "SELECT 1 LIMIT (%s)",
    "SELECT sum(1) OVER (PARTITION BY (%s))",
    "SELECT ARRAY(%s)",
    "SELECT 1 UNION ALL (%s)",
    "VALUES ((%s))",
    "DESCRIBE %s",
    "SUMMARIZE %s",
    "EXPLAIN ANALYZE %s",
    "UNPIVOT (%s) ON COLUMNS(*)",
    "FROM query($q$%s$q$)",
    "FROM json_execute_serialized_sql(json_serialize_sql($s$%s$s$))",
    "SELECT json_serialize_plan($p$%s$p$)",
]


def state(trace, folder):
    tables = {name: rows(trace, f'FROM "{name}"') for name in contract.public_tables()}
    return tables, {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_no_statement_changes_anything_wherever_it_stands(guarded, folder):
    assert STATEMENTS.keys() | INTERNAL_KINDS == duckdb.StatementType.__members__.keys()
    [parquet] = (folder / "data" / "slice").iterdir()
    before, rng = state(guarded, folder), random.Random(12)
    for statement in (one.format(folder, parquet=parquet) for listed in STATEMENTS.values() for one in listed):
        twice = (rng.choice(PLACES) % (rng.choice(PLACES[3:]) % statement) for _ in range(10))
        for sql in (*(place % statement for place in PLACES), *twice):
            with pytest.raises(tpext.QueryError):
                rows(guarded, sql)
    assert state(guarded, folder) == before


def test_duckdb_refuses_a_write_that_the_check_misses(folder, monkeypatch):
    monkeypatch.setattr(sandbox, "check", lambda *_: None)
    with load(folder / "rank0.json", sandbox=True) as trace, pytest.raises(tpext.QueryError, match="read-only"):
        rows(trace, "WITH x AS (DELETE FROM gpu_render_stage RETURNING *) SELECT count(*) FROM x")


def test_ordinary_queries_pass(guarded):
    for sql in (
        "SELECT DISTINCT ON (name) name, dur::DECIMAL(18, 2), [x + 1 FOR x IN [1]], {'a': 1}.a FROM slice ORDER BY ALL",
        "SELECT #1, ifnull(dur, 0) BETWEEN 0 AND 9, if(random() < 2, 1, 0), name COLLATE nocase FROM slice LIMIT 90%",
        "SELECT rank() OVER (), lag(ts) OVER (ORDER BY ts DESC NULLS LAST), unnest([1]) FROM slice USING SAMPLE 9",
        "SELECT * EXCLUDE (id) REPLACE (1 AS ts), COLUMNS('d.r'), CAST(NULL AS STRUCT(a INT[])) FROM slice",
        "SELECT name, grouping(name), count(*) FILTER (dur > 0), list(ts ORDER BY ts) FROM slice GROUP BY CUBE (name)",
        "SELECT try(1), date_part('year', current_date), extract(day FROM now()), '1' SIMILAR TO '.'",
        "SELECT date('2020-01-01') + INTERVAL 1 DAY, [1, 2][1:2]",
        "WITH RECURSIVE n(i) AS (VALUES (1) UNION SELECT i + 1 FROM n WHERE i < 3) FROM n ASOF JOIN slice ON i >= id",
        "PIVOT gpu_render_stage ON kind IN ('compute') USING sum(dur) GROUP BY name",
        "SUMMARIZE kernels",
        "SELECT 1; FROM histogram(slice, dur)",
    ):
        assert rows(guarded, sql), sql


def test_the_connection_writes_nothing(guarded, folder):
    [parquet] = (folder / "data" / "slice").iterdir()
    before = state(guarded, folder)
    for cursor in (guarded.connection, guarded.connection.cursor()):
        for kind in ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY", "CREATE", "ALTER", "DROP", "EXPORT", "ATTACH"):
            for statement in STATEMENTS[kind]:
                with pytest.raises(duckdb.Error):
                    cursor.execute(statement.format(folder, parquet=parquet))
        assert cursor.sql("FROM slice").fetchall() == before[0]["slice"]
    assert state(guarded, folder) == before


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


def test_a_visitors_query_ends_though_the_host_set_no_limit(folder, monkeypatch):
    monkeypatch.setattr("tpext.api._SANDBOX_SECONDS", 0.5)
    with load(folder / "rank0.json", sandbox=True) as trace, pytest.raises(tpext.QueryError, match="time limit"):
        trace.query("SELECT sum(hash(range)) FROM range(1000000000000)")
