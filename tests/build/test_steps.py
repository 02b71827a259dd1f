"""The language of steps: what it refuses, and that all our own steps keep to it."""

import re

import duckdb
import pytest
from helpers import FIXTURES, load
from perfetto.trace_processor import TraceProcessorException

from tpext.base.options import Options
from tpext.base.resources import SQL
from tpext.build import arrow, contract, staging, steps
from tpext.build.builder import Builder, connect
from tpext.build.namespace import Namespace
from tpext.build.staging import Contributor, Staging
from tpext.build.steps import StepError, parse_steps, read_steps
from tpext.decode import frame_of
from tpext.query import names

FOLDERS = sorted(
    str(folder.relative_to(SQL))
    for pattern in ("model", "blocks", "graph", "upgrade", "merge/**/", "sources/**/")
    for folder in SQL.glob(pattern)
    if any(folder.glob("*.sql"))
)
JOIN = "-- native: join\nCREATE TABLE it AS\nSELECT {} FROM a AS a LEFT JOIN b AS b ON b.{} = a.x;"


def namespace_of(text):
    frames = {
        "a": frame_of({"x": int}, [(1,), (2,)]),
        "b": frame_of({"key": int, "twice": int, "y": int, "word": str}, [(1, 1, 10, "p"), (3, 1, 30, "q")]),
    }
    return Namespace(Builder(connect(Options()), Options()), "one", {}, parse_steps("f.sql", text), frames)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-- when: a\n\nCREATE VIEW it AS SELECT 1;", "f.sql:1: a directive must stand directly above"),
        ("CREATE VIEW it AS\n-- when: a\nSELECT 1;", "f.sql:2: a directive must stand directly above"),
        ("-- when a\nCREATE VIEW it AS SELECT 1;", "f.sql:1: not a directive"),
        ("-- wen: a\nCREATE VIEW it AS SELECT 1;", "f.sql:1: not a directive"),
        ("-- when: a or b\nCREATE VIEW it AS SELECT 1;", "f.sql:1: `when` does not take 'a or b'"),
        ("-- when: a\n-- when: b\nCREATE VIEW it AS SELECT 1;", "f.sql:1: it takes no second `when`"),
        ("-- when: a\nCREATE MACRO _it() AS 1;", "f.sql:1: _it takes no `when`"),
        ("-- native: nests\nCREATE TABLE it AS SELECT 1;", "f.sql:1: `native` does not take 'nests'"),
        ("\nSELECT 1;", "f.sql:2: expected CREATE VIEW"),
        ("CREATE VIEW it AS SELECT 1", "f.sql:1: it: does not end with a semicolon"),
        ("CREATE VIEW it AS SELECT 1\nCREATE VIEW next AS SELECT 2;", "f.sql:1: it: does not end with a semicolon"),
        ("-- when: aa\nCREATE VIEW it AS SELECT 1;", "f.sql:2: it: when: there is no table aa"),
        ("-- when: a, aa\nCREATE VIEW it AS SELECT 1;", "f.sql:2: it: when: there is no table aa"),
        ("-- when: a.z\nCREATE VIEW it AS SELECT 1;", "f.sql:2: it: when: a has no column z"),
        ("CREATE VIEW v AS SELECT 1 AS n;\n-- when: v.z\nCREATE VIEW it AS SELECT 1;", "f.sql:3: it: when: Binder"),
        (JOIN.format("a.x + 1", "key"), "f.sql:2: it: a native join picks plain columns"),
        (JOIN.format("coalesce(b.y, 0) AS y", "key"), "f.sql:2: it: a native join picks plain columns"),
        (JOIN.format("b.z", "key"), "f.sql:2: it: there is no column z"),
        (JOIN.format("c.y", "key"), "f.sql:2: it: there is no column c.y"),
        (JOIN.format("b.y", "twice"), "f.sql:2: it: b.twice repeats"),
        (JOIN.format("b.y", "word"), "f.sql:2: it: b.word and a.x are not both integer"),
        (JOIN.format("b.y", "key > 0 AND b.key"), "f.sql:2: it: a native join takes only"),
    ],
)
def test_a_mistake_is_refused_with_its_place(text, message):
    with pytest.raises(StepError, match=re.escape(message)):
        namespace_of(text).rows("SELECT * FROM it")


def test_a_comment_after_a_semicolon_hides_no_step():
    text = "CREATE VIEW one AS SELECT ';' AS mark;  -- why\nCREATE VIEW two AS SELECT * FROM one;"
    assert namespace_of(text).rows("SELECT * FROM two") == [(";",)]


def test_a_native_join_gives_what_duckdb_gives():
    text = JOIN.format("a.x, b.y AS z, b.word", "key")
    found, expected = (namespace_of(one).rows("SELECT * FROM it ORDER BY x") for one in (text, text.partition("\n")[2]))
    assert found == expected == [(1, 10, "p"), (2, None, None)]


def test_a_misspelt_staging_column_is_refused():
    def staged(text):
        source = namespace_of(text)
        return Staging(source.builder, "staged", {}, [Contributor(source, 0)]).rows("SELECT id, raw_ts FROM stage")

    with pytest.raises(StepError, match=r"f.sql:1: stage: .* has no column rawts; did you mean raw_ts\?"):
        staged("CREATE VIEW stage AS SELECT 1 AS id, 2 AS rawts;")
    assert staged("-- local: mine\nCREATE VIEW stage AS SELECT 1 AS id, 2 AS mine;") == [(1, None)]


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_step_reads_the_tables_that_duckdb_finds_in_it(folder):
    for step in read_steps(folder):
        if step.kind != "MACRO":
            found, read = steps.relations(step.body), names.read_by(duckdb.default_connection(), step.body)
            assert {name for name in found if "." not in name} == set(read.tables), step.place


@pytest.mark.parametrize("folder", FOLDERS)
def test_what_warnings_pass_over_is_only_information(folder):
    for step in read_steps(folder):
        if step.name.lstrip("_").startswith(("info_stats", "flow_stats")):
            counted = contract.stats().keys() & re.findall(r"'(\w+)'", step.body)
            assert {contract.stats()[name].severity for name in counted} == {"info"}, step.place
            assert "SELECT *" not in step.body, step.place


def test_a_copied_frame_reads_as_one_in_place(monkeypatch):
    def tables():
        with load([FIXTURES / "perfetto_multistream.pftrace"]) as trace:
            return [trace.query(query) for query in ("FROM slice", "latency")]

    copied = tables()
    monkeypatch.setattr(arrow, "MOST_COPIED_ROWS", -1)
    assert tables() == copied


class EmptyProcessor:
    def query(self, sql):
        raise TraceProcessorException("no such table")

    def metric(self, metrics): ...


SAMPLES = [
    [EmptyProcessor()],
    ["perfetto_multistream.pftrace"],
    ["export_v1.pftrace"],
    ["torch_multistream_events.json.gz"],
    ["ort_1.27_run_level.json.gz"],
    ["recording_v1.jsonl"],
    ["recording_v1.jsonl", "ort_1.27_run_level.json.gz"],
    [b'[{"ph": "X", "ts": 1, "dur": 1}]'],
]


@pytest.mark.parametrize("files", SAMPLES, ids=range(len(SAMPLES)))
def test_steps_that_no_sample_calls_for_are_sound_too(files, monkeypatch):
    """Every condition is asked. Then all are taken to hold, and each variant of a staging table is checked."""
    with load([FIXTURES / file if isinstance(file, str) else file for file in files], merge=True) as trace:
        check_steps(trace, monkeypatch)


def check_steps(trace, monkeypatch):
    model = trace._session.timelines[0]._model
    owners = [one for name, one in model.others.items() if len(model.others) == 2 or not name[-1].isdigit()]
    every = [(one, step) for one in (model, *owners) for variants in one.steps.values() for step in variants]
    for namespace, step in every:
        for condition in step.when:
            assert namespace.has(condition) in (True, False)
    monkeypatch.setattr(Namespace, "has", lambda *_: True)
    monkeypatch.setattr(Namespace, "step", Namespace._choose)
    for namespace, step in every:
        table = contract.staging_tables().get(step.name.partition("__")[0])
        if table and namespace.name not in ("model", "staged"):
            try:
                relation = namespace.part(step.name) if step.native else f"({namespace.resolve(step.body)}\n)"
                staging.check_columns(table, step, given := list(namespace.builder.column_types(relation)))
                assert step.native or steps.column_names(step.body) in (None, given), step.place
            except duckdb.Error as error:
                pytest.fail(f"{step.place}: {error}")
