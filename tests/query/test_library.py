"""The library's rules: headers, parameters, sections and parts."""

import re

import duckdb
import pytest
from helpers import FIXTURES, ROOT, load, rows

import tpext
from tpext.base.resources import SQL
from tpext.build.steps import read_steps
from tpext.cli import main
from tpext.query import names, sections
from tpext.query.library import Library, parse
from tpext.query.script import AnalysisScript, all_parameters

LIBRARY = Library()
TWO_STEPS = ROOT / "tests/cases/analyses/two_steps.json"
WINDOW = {"phase", "from_ts", "to_ts"}
# A replay of the cache needs every run, and ranks share no timestamps.
WHOLE_TRACE_ONLY = {"cache_modes", "collectives", "stragglers"}
FOR_ANY_TRACE = sorted(set(LIBRARY.names()) - WHOLE_TRACE_ONLY)


@pytest.fixture(scope="module")
def trace():
    with load(TWO_STEPS) as trace:
        yield trace


@pytest.mark.filterwarnings("ignore::tpext.TraceWarning")
@pytest.mark.parametrize("name", FOR_ANY_TRACE)
def test_the_header_lists_the_columns_and_the_window_applies(trace, name):
    analysis = LIBRARY.get(name)
    assert analysis.question and analysis.row
    assert all_parameters(analysis, LIBRARY).keys() >= WINDOW
    table = trace.query(name, phase="step", to_ts="+120000")
    assert table.column_names == list(analysis.columns)
    for field in table.schema:
        if analysis.columns[field.name].unit in ("ns", "bytes"):
            assert field.type == "int64", field.name


def test_latency_names_no_table_but_its_own():
    script = AnalysisScript(LIBRARY.get("latency"), LIBRARY, {})
    words = script.statement(script.texts[0], duckdb.connect(), ()).reads
    steps = {step.name for step in read_steps("model") + read_steps("blocks") + read_steps("graph")}
    assert words & steps == {"launch_latency"}


def test_tokens_give_the_tables_that_the_tree_gives():
    """What a stock query reads is gathered from its tokens alone."""
    library, cursor = (
        Library(SQL / "commands" / folder for folder in ("report", "export", "predict", "diff")),
        duckdb.connect(),
    )
    shared = read_steps("model") + read_steps("blocks") + read_steps("graph") + read_steps("sources/mixins/api_names")
    steps = {step.name for step in shared}
    for name in library.paths:
        analysis = library.get(name)
        for value in (None, 1):
            declared = all_parameters(analysis, library)
            text = sections.keep(analysis, declared, dict.fromkeys(declared, value))
            found, expected = names.read_by_stock(text), names.read_by(cursor, text)
            assert (set(found.tables), found.ctes) == (set(expected.tables), expected.ctes), name
            assert found.all & steps == expected.all & steps, name


def test_a_finding_about_an_empty_table_is_left_out():
    script = AnalysisScript(LIBRARY.get("diagnose"), LIBRARY, {})

    def reads(*empty):
        return script.statement(script.texts[0], duckdb.connect(), (), empty.__contains__).reads

    assert "_buffer" not in reads("gpu_buffer") and "_buffer" in reads("gpu_error")


def test_diagnose_leaves_args_unbuilt():
    with load(TWO_STEPS) as trace:
        rows(trace, "diagnose")
        with_keys = "SELECT count(*) FROM duckdb_columns() WHERE column_name = 'flat_key'"
        assert rows(trace, with_keys) == [(0,)]
        rows(trace, "FROM args")
        assert rows(trace, with_keys) != [(0,)]


def test_no_two_macros_share_a_name():
    """They are shared by all scopes, and the first would silently win. The dialect has its own database."""
    paths = (path for path in SQL.rglob("*.sql") if "perfettosql" not in path.parts)
    names = [name for path in paths for name in re.findall(r"^CREATE MACRO (\w+)", path.read_text("utf-8"), re.M)]
    assert sorted(names) == sorted(set(names))


@pytest.mark.parametrize(
    ("values", "kept"),
    [
        ({}, "a d e"),
        ({"x": False}, "a d e"),
        ({"x": 0}, "a b e"),
        ({"y": "on"}, "a b c e"),
        ({"y": 1}, "a d e"),
    ],
)
def test_sections(values, kept):
    text = "a\n-- if $x or $y = on\nb\n  -- if $y\nc\n  -- end\n-- else\nd\n-- end\ne"
    analysis = parse("mine", f"-- param x: one\n-- param y: another\n{text}")
    assert sections.keep(analysis, analysis.parameters, values).split("\n", 2)[2].split() == kept.split()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("-- if $by = 'queue'\n, 2\n-- end", ":3: `-- if $by = 'queue'` is none of"),
        ("-- if $by and $by\n, 2\n-- end", ":3: `-- if $by and $by` is none of"),
        ("--if $by\n, 2\n-- end", ":3: `--if $by` is none of"),
        ("-- if by = queue\n, 2\n-- end", ":3: `-- if by = queue` is none of"),
        ("-- if $by\n, 2\n-- elif $by\n-- end", ":5: `-- elif $by` is none of"),
        ("-- if $by\n, 2\n-- endif", ":5: `-- endif` is none of"),
        ("-- if $by\n, 2", ":3: this section has no `-- end`"),
        ("-- else", ":3: `-- else` belongs to no"),
        ("-- if $by\n-- else\n-- else\n-- end", ":5: `-- else` belongs to no"),
        ("-- if $by\n-- end\n-- end", ":5: `-- end` belongs to no"),
        ("-- if $bye\n, 2\n-- end", ":3: there is no parameter bye"),
        ("-- if $by = qeue\n, 2\n-- end", ":3: by is one of name, queue, never qeue"),
    ],
)
def test_a_section_that_is_not_understood_is_refused(trace, tmp_path, lines, message):
    (tmp_path / "mine.sql").write_text(f"-- param by (name|queue) = 'name': how\nSELECT 1\n{lines}")
    with pytest.raises(tpext.QueryError, match=re.escape(f"{tmp_path / 'mine.sql'}{message}")):
        trace.query(tmp_path / "mine.sql")


def test_prose_and_strings_are_no_sections(trace):
    sql = "-- if the queue is empty\nSELECT '\n-- if $x\n'\n-- end"
    assert rows(trace, sql) == [("\n-- if $x\n",)]


def test_a_folder_adds_findings_and_builds_on_stock_analyses(tmp_path):
    (tmp_path / "_finding__mine.sql").write_text(
        "SELECT 'mine' AS finding, 10 * dur AS dur FROM kernels WHERE stage_name = 'gemm';"
    )
    with load(TWO_STEPS, library=tmp_path) as trace:
        assert rows(trace, "SELECT finding, dur FROM diagnose LIMIT 1") == [("mine", 500_000)]
        assert rows(trace, "SELECT finding, dur FROM diagnose LIMIT 1", phase="step 2") == [("mine", 100_000)]


def test_a_header_pasted_from_a_web_page(trace, tmp_path):
    text = "-- param n = 2: how many\n-- if $n\nSELECT $n\n-- else\nSELECT 0\n-- end\n"
    (tmp_path / "pasted.sql").write_text(text.replace(" ", "\xa0"), "utf-8")
    assert rows(trace, tmp_path / "pasted.sql") == [(2,)]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("latency", {"by": "kernel"}, "by is one of name, op, queue, phase, not kernel"),
        ("kernels", {"phse": "step"}, "did you mean phase"),
        ("kernels", {"phase": "run'; --"}, "no phase or host slice is called run'; --"),
        ("kernels", {"from_ts": 10**9}, "the trace runs from 0 to 140000"),
        ("wait_chain", {"stage_id": 0}, "there is no stage 0"),
    ],
)
def test_bad_arguments(trace, name, arguments, message):
    with pytest.raises(tpext.QueryError, match=message):
        trace.query(name, **arguments)


def output(capsys, *args):
    assert main(list(map(str, args))) == 0
    return capsys.readouterr().out


def test_the_window_flags(capsys):
    """The recording starts at 139.51 ms, so both forms name one range."""
    query = (
        "query",
        "SELECT span_dur FROM utilization LIMIT 1",
        FIXTURES / "recording_v1.jsonl",
        "--format=csv",
    )
    assert output(capsys, *query, "--from", "+1ms", "--to", "142510000") == "span_dur\n2000000\n"
    assert output(capsys, *query, "--phase", "step 2", "--to", "243405000") == "span_dur\n1000000\n"


def test_help_lists_the_analyses(capsys):
    text = output(capsys, "query", "--help")
    assert all(re.search(rf"^  {name} ", text, re.M) for name in LIBRARY.names())


def test_a_table_leaves_out_empty_columns_and_csv_keeps_them(capsys):
    assert "p50_min" not in output(capsys, "query", "latency", TWO_STEPS)
    assert "p50_min" in output(capsys, "query", "latency", TWO_STEPS, "--format=csv")
    assert "p50_min" in output(capsys, "query", "latency", FIXTURES / "ort_1.27_run_level.json.gz")


def test_info_ends_with_the_findings(capsys):
    plan = output(capsys, "query", "diagnose", TWO_STEPS)
    assert output(capsys, "info", TWO_STEPS).endswith(f"\n\n{plan}")
    assert "- slow_first_run" in plan and "tpext query communication TRACE" in plan
