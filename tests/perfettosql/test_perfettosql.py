"""PerfettoSQL's own statements and modules, and the choice of dialect."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import FIXTURES, ROOT, load, rows, run_cli

import tpext
from tpext.cli import main

# a: 0..10 holds b: 2..6, which holds c: 3..4. A flow leads from c to d, on another thread. Times are in us.
TRACE = b"""[
{"ph":"X","name":"a","pid":1,"tid":1,"ts":0,"dur":10,"args":{"n":7,"any":3}},
{"ph":"X","name":"b","pid":1,"tid":1,"ts":2,"dur":4,"args":{"n":-7,"any":2.5}},
{"ph":"X","name":"c","pid":1,"tid":1,"ts":3,"dur":1,"args":{"any":"9x"}},
{"ph":"s","name":"f","cat":"f","id":1,"pid":1,"tid":1,"ts":3.5},
{"ph":"X","name":"d","pid":1,"tid":2,"ts":12,"dur":3},
{"ph":"f","name":"f","cat":"f","id":1,"bp":"e","pid":1,"tid":2,"ts":13}
]"""
SPANS = """
CREATE PERFETTO VIEW x AS WITH v(id, ts, dur, p) AS (VALUES (1, 0, 10, 1), (2, 20, 5, 1), (3, 0, 4, 2))
  SELECT * FROM v;
CREATE PERFETTO VIEW y AS WITH v(ts, dur, p, k) AS (VALUES (8, 14, 1, 'k')) SELECT * FROM v;
"""


def slice_id(name):
    return f"(SELECT id FROM slice WHERE name = '{name}')"


@pytest.fixture
def trace():
    with load(TRACE, dialect="perfetto") as loaded:
        yield loaded


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("SELECT trace_start(), trace_end(), trace_dur()", [(0, 15000, 15000)]),
        ("SELECT extract_arg(arg_set_id, 'args.n') / 2 FROM slice", [(3,), (-3,), (None,), (None,)]),
        ("SELECT extract_arg(arg_set_id, 'args.any') / 2 FROM slice", [(1,), (1.25,), (4,), (None,)]),
        ("SELECT extract_arg(arg_set_id, 'args.' || 'any') FROM slice", [("3",), ("2.5",), ("9x",), (None,)]),
        ("SELECT name FROM slice WHERE extract_arg(arg_set_id, 'args.any') > 2.7", [("a",), ("c",)]),
        ("SELECT max(extract_arg(arg_set_id, 'args.any')) FROM slice", [("9x",)]),
        ("SELECT sum(extract_arg(arg_set_id, 'args.any')) FROM slice", [(14.5,)]),
        ("SELECT median(dur), percentile(dur, 25), count(DISTINCT random()) FROM slice", [(3500, 2500, 4)]),
        ("SELECT extract_arg(arg_set_id, 'nothing') FROM slice LIMIT 1", [(None,)]),
        (f"SELECT name FROM ancestor_slice({slice_id('c')})", [("a",), ("b",)]),
        (
            "SELECT count(d.id) FROM slice s LEFT JOIN descendant_slice(s.id) d GROUP BY s.name",
            [(2,), (1,), (0,), (0,)],
        ),
        ("SELECT s.name FROM slice s, following_flow(s.id)", [("a",), ("b",), ("c",)]),
        ("SELECT s.name FROM slice s, preceding_flow(s.id)", [("d",)]),
        ("SELECT s.name FROM slice s, directly_connected_flow(s.id)", [("c",), ("d",)]),
        (
            "INCLUDE PERFETTO MODULE slices.*; SELECT self_dur FROM slice_self_dur",
            [(6000,), (3000,), (1000,), (3000,)],
        ),
        (
            "INCLUDE PERFETTO MODULE slices.with_context; SELECT tid FROM thread_slice WHERE depth = 0",
            [(1,), (2,)],
        ),
        (
            """CREATE PERFETTO FUNCTION us(ns LONG) RETURNS LONG AS SELECT $ns / 1000;
            CREATE PERFETTO FUNCTION longer(ns LONG) RETURNS TABLE(n LONG, name STRING) AS
              SELECT name, us(dur) AS n FROM slice WHERE dur > $ns;
            SELECT * FROM longer(3500)""",
            [(10, "a"), (4, "b")],
        ),
        (
            """CREATE PERFETTO MACRO top(t TableOrSubquery, c ColumnName) RETURNS TableOrSubquery AS
              (SELECT cast_string!(max($c)) || ';$c)' FROM $t);  -- not here!(
            SELECT * FROM top!((SELECT dur, name FROM slice), dur)""",
            [("10000;$c)",)],
        ),
        (
            """CREATE PERFETTO TABLE t(id ID(slice.id), name STRING) AS SELECT id, name
              FROM slice ORDER BY dur;
            CREATE PERFETTO INDEX i ON t(name);
            CREATE OR REPLACE PERFETTO TABLE t AS SELECT name FROM t LIMIT 2;
            CREATE VIEW IF NOT EXISTS t AS SELECT 1;
            SELECT * FROM t""",
            [("c",), ("d",)],
        ),
        (
            "INCLUDE PERFETTO MODULE intervals.overlap; SELECT * FROM interval_merge_overlapping!(slice, 0)",
            [(0, 10000), (12000, 3000)],
        ),
        (
            """INCLUDE PERFETTO MODULE intervals.overlap;
            SELECT * FROM interval_merge_overlapping!(slice, 2000)""",
            [(0, 15000)],
        ),
        (
            f"""INCLUDE PERFETTO MODULE intervals.overlap; {SPANS}
            SELECT * FROM intervals_overlap_count!(x, ts, dur)""",
            [(0, 2), (4, 1), (10, 0), (20, 1), (25, 0)],
        ),
        (
            f"""INCLUDE PERFETTO MODULE intervals.intersect; {SPANS}
            SELECT * FROM _interval_intersect!((x, (SELECT 9 AS id, * FROM y)), (p))""",
            [(8, 2, 1, 9, 1), (20, 2, 2, 9, 1)],
        ),
        (
            """INCLUDE PERFETTO MODULE counters.intervals;
            WITH c(ts, value) AS (VALUES (1, 5), (2, 5), (3, 5), (4, 5), (6, 8))
            SELECT ts, dur, delta_value
              FROM counter_leading_intervals!((SELECT 0 AS id, 0 AS track_id, * FROM c))""",
            [(1, 1, None), (2, 2, 0), (4, 2, 0), (6, 14994, 3)],
        ),
        (
            f"""{SPANS} CREATE VIRTUAL TABLE j USING SPAN_JOIN(x PARTITIONED p, y PARTITIONED p);
            SELECT * FROM j""",
            [(8, 2, 1, 1, "k"), (20, 2, 1, 2, "k")],
        ),
        (
            f"""{SPANS} CREATE VIRTUAL TABLE j USING SPAN_OUTER_JOIN(x PARTITIONED p, y PARTITIONED p);
            SELECT ts, id, k FROM j""",
            [(0, 1, None), (8, 1, "k"), (10, None, "k"), (20, 2, "k"), (22, 2, None), (0, 3, None)],
        ),
    ],
)
def test_script(trace, script, expected):
    assert rows(trace, script) == expected


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("INCLUDE PERFETTO MODULE android.startup.startups", "no module android.startup.startups; it has"),
        ("INCLUDE PERFETTO MODULE intervals.overlp", "did you mean intervals.overlap?"),
        ("SELECT * FROM thread_slice", "needs INCLUDE PERFETTO MODULE slices.with_context"),
        ("SELECT * FROM sched", "has no table sched"),
        ("SELECT demangle(name) FROM slice", "has no function demangle"),
        ("SELECT cast_itn!(1)", "no macro cast_itn; did you mean cast_int?"),
        ("SELECT nme FROM slice", "no column nme; did you mean name?"),
        ("SELECT id FROM slice, track", "id is ambiguous"),
        ("SELECT name FROM slice WHERE count(*) > 1", "count() is not allowed here"),
        ("SELECT substr('a')", "substr() does not take 1 argument"),
        ("SELECT * FROM slice QUALIFY rank() OVER () = 1", "does not support"),
        ("SELECT (SELECT sum(s.dur)) FROM slice s", "sum() over an outer query's rows"),
        ("SELECT 1 +", "syntax error near"),
        ("SELECT 'a", "never closed"),
        ("INSERT INTO slice VALUES (1)", "does not support INSERT INTO"),
        ("CREATE VIRTUAL TABLE w USING window(0, 1, 2)", "does not support USING window"),
        ("CREATE PERFETTO TABLE slice AS SELECT 1", "slice is a table of the trace"),
        ("CREATE PERFETTO VIEW v AS SELECT 1; CREATE PERFETTO TABLE v AS SELECT 1", "v already exists"),
        ("CREATE PERFETTO VIEW v(a LONG) AS SELECT 1 AS b", "declares the column a"),
        ("CREATE PERFETTO TABLE t AS SELECT 1; DROP TABLE t; SELECT * FROM t", "has no table t"),
        ("CREATE PERFETTO MACRO m() RETURNS Expr AS m!(); SELECT m!()", "calls itself without end"),
        ("CREATE PERFETTO INDEX i ON slice(nope)", "no column nope"),
        ("SELECT $a", "needs a value for the parameter a"),
    ],
)
def test_error(trace, script, message):
    with pytest.raises(tpext.QueryError) as error:
        rows(trace, script)
    assert message in str(error.value)


def test_parameters_are_values(trace):
    script = "-- param n = 7: a number\nSELECT $n / 2, $text"
    assert rows(trace, script, text="'; --") == [(3, "'; --")]
    assert rows(trace, script, n=7.0, text=None) == [(3.5, None)]


def test_columns_have_sqlites_types(trace):
    table = trace.query("SELECT dur > 0, sum(dur), avg(dur), iif(dur > 0, 1, 0.5), NULL FROM slice")
    assert list(map(str, table.schema.types)) == ["int64", "int64", "double", "int64", "int64"]


def test_several_traces_agree_on_a_type():
    other = b'[{"ph":"X","name":"a","pid":1,"tid":1,"ts":0,"dur":1,"args":{"n":0.5}}]'
    with load([TRACE, other], dialect="perfetto") as trace:
        rows(trace, "CREATE PERFETTO TABLE t AS SELECT extract_arg(arg_set_id, 'args.n') AS n FROM slice")
        assert [n for _, n in rows(trace, "SELECT n / 2 FROM t LIMIT 1")] == [3, 0.25]


def test_a_saved_database_runs_scripts_and_stays_as_it_is(tmp_path):
    saved = tmp_path / "saved.duckdb"
    assert main(["save", str(FIXTURES / "perfetto_multistream.pftrace"), "-o", str(saved)]) == 0
    before = saved.read_bytes()
    with load(saved, dialect="perfetto") as trace:
        rows(trace, "CREATE PERFETTO TABLE t AS SELECT sum(count) AS n FROM kernels")
        assert rows(trace, "SELECT n / 2, (SELECT count(*) FROM gpu_slice) FROM t") == [(19, 39)]
    assert saved.read_bytes() == before


def test_threads_share_a_trace(trace):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda n: trace.query("SELECT CAST($n AS INT) / 2", n=f"{n}x")[0][0].as_py(), range(8)))
    assert found == [0, 0, 1, 1, 2, 2, 3, 3]


def test_only_a_perfetto_statement_changes_the_dialect():
    with load(TRACE) as trace:
        assert rows(trace, "SELECT 7 / 2 -- ; CREATE PERFETTO TABLE") == [(3.5,)]
        assert rows(trace, "SELECT 7 / 2, extract_arg(arg_set_id, 'args.n') FROM slice WHERE dur = 1e4") == [(3.5, "7")]
        assert rows(trace, "SELECT 1; /* now */ include perfetto module time.conversion; SELECT 7 / 2") == [(3,)]
        assert rows(trace, "CREATE OR REPLACE PERFETTO VIEW v AS SELECT 1; SELECT 7 / 2") == [(3,)]
        assert rows(trace, "WITH v AS (SELECT 7) SELECT 7 / 2 FROM v") == [(3.5,)]
        for function in ("iif", "time_to_ns"):
            with pytest.raises(tpext.QueryError, match=f"{function} does not exist"):
                rows(trace, f"SELECT {function}(1, 7, 0) / 2")


def test_a_chosen_dialect_holds_but_not_for_stock_analyses():
    path = FIXTURES / "perfetto_multistream.pftrace"
    assert run_cli("query", "SELECT 7/2", path, "--dialect=perfetto", "--format=csv").stdout == "7/2\n3\n"
    with load(path, dialect="duckdb") as plain, load(path, dialect="perfetto") as translated:
        assert rows(plain, "latency") == rows(translated, "latency")
        with pytest.raises(tpext.QueryError, match="iif"):
            rows(plain, "SELECT iif(1, 2, 3)")


@pytest.mark.parametrize("options", [{"dialect": "sqlite"}, {"dialect": "perfetto", "sandbox": True}])
def test_a_dialect_that_cannot_be_had_is_refused(options):
    with pytest.raises(tpext.Error, match=r"no dialect sqlite|sandbox takes only"):
        load(TRACE, **options)


def test_only_perfettosql_imports_sqlglot():
    code = f"""import sys, tpext
trace = tpext.load({str(FIXTURES / "perfetto_multistream.pftrace")!r})
for query in ("latency", "SELECT 7 / 2 FROM slice", "INCLUDE PERFETTO MODULE time.conversion"):
    trace.query(query)
    print("sqlglot" in sys.modules)"""
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.split() == ["False", "False", "True"]
