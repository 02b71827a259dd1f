"""PerfettoSQL against SQLite itself: the same names, types, values and order of rows."""

import random
import sqlite3

import pytest
from helpers import FIXTURES, load, rows

from tpext.base.sqltext import statements

TABLES = {
    "a": (
        "i INTEGER, r REAL, s TEXT, g INTEGER",
        [
            (4, 0.5, "Abc", 2), (-7, -2.5, "12", 1), (None, 8.0, "abd", None), (0, None, "", 2),
            (2, 0.0, None, 1), (4, 0.5, "3.5x", 2), (1, 4.0, "É_%", 3), (-2, -0.25, " 4", None),
        ],
    ),
    "b": ("g INTEGER, name TEXT", [(2, "two"), (1, "one"), (5, "five"), (None, "none"), (2, "zwei")]),
}  # fmt: skip
LEAVES = ["i", "r", "s", "g", "NULL", "0", "2", "-4", "0.5", "'2'", "'abc'", "'a%'", "'*b?'"]
OPERATORS = "+ - * % || = <> < >= AND OR IS & | LIKE GLOB"
FORMS = [
    *(f"({{}} {operator} {{}})" for operator in OPERATORS.split()),
    *(f"CAST({{}} AS {name})" for name in ("INT", "REAL", "TEXT", "LONG")),
    *(f"{name}({{}})" for name in ("abs", "length", "typeof", "upper", "lower", "trim", "NOT ", "-")),
    *(f"{name}({{}}, {{}})" for name in ("ifnull", "nullif", "instr", "substr")),
    *("({} / 2)", "({} / r)", "({} IS NOT {})", "({} IS NULL)", "({} IS TRUE)", "({} IN ({}, {}))"),
    *("({} BETWEEN {} AND {})", "iif({}, {}, {})", "CASE {} WHEN {} THEN {} END", "substr({}, {}, {})"),
]
QUERIES = """
SELECT i / 2, i % 3, i / 0, r / 0, 7 / 2.0, 1000 * 1000 * 1000 * 60, i = 4, i+1, a.s, (g) FROM a;
SELECT CAST(r AS INT), CAST(s AS INT), CAST(s AS REAL), CAST(1e30 AS INT), round(r), round(r / 2, 2) FROM a;
SELECT s FROM a WHERE s LIKE 'ab_' OR s LIKE 'é%' OR s LIKE '_!_!%' ESCAPE '!';
SELECT s, s GLOB '[^a]*', s GLOB '[a-b]?d', s NOT GLOB '*c', s NOT LIKE 'A%', s GLOB '[!1]2' FROM a;
SELECT "i", "no column" AS x, [s], `g` FROM a WHERE s = "Abc";
SELECT * FROM a ORDER BY i;
SELECT * FROM a ORDER BY g DESC, 2 NULLS LAST;
SELECT s FROM a ORDER BY s COLLATE NOCASE DESC LIMIT 3 OFFSET 1;
SELECT s FROM a WHERE s = 'ABC' COLLATE NOCASE;
SELECT i AS g FROM a WHERE g = 2 ORDER BY g LIMIT -1;
SELECT i * 2 AS twice FROM a WHERE twice > 0 ORDER BY -twice LIMIT 1, 1 + 1;
SELECT g, s, count(*), count(i), sum(i), total(i), avg(r), group_concat(s, '|') FROM a GROUP BY g;
SELECT s, max(i) FROM a GROUP BY g;
SELECT s, min(r) FROM a;
SELECT s, count(), sum(i), total(i), max(s) FROM a WHERE 0;
SELECT g, count(*) AS n FROM a GROUP BY 1 HAVING n > 1 ORDER BY n DESC;
SELECT g % 2 AS odd, sum(i > 0), count(DISTINCT i), group_concat(DISTINCT i) FROM a GROUP BY odd;
SELECT sum(s), avg(s), sum(iif(g = 1, i, r)) / 2, count(*) FILTER (WHERE r > 0) FROM a;
SELECT g, (SELECT name FROM b WHERE b.g = a.g), (SELECT count(*) FROM b WHERE b.g = a.i) FROM a GROUP BY g;
SELECT * FROM (SELECT g, g, i FROM a) WHERE (g, i) IN ((2, 4), (1, 2));
SELECT DISTINCT g FROM a;
SELECT DISTINCT g, r > 0 FROM a ORDER BY 2 DESC;
SELECT DISTINCT iif(g = 1, s, i) || '' FROM a;
SELECT * FROM a CROSS JOIN b USING (g);
SELECT * FROM a NATURAL LEFT JOIN b;
SELECT g, a.g, b.g, name FROM a FULL JOIN b USING (g);
SELECT b.*, x.i FROM b LEFT JOIN (SELECT * FROM a WHERE i > 0) x ON x.g = b.g AND x.i <> 2 ORDER BY name, i;
SELECT x.i, y.i FROM a x CROSS JOIN a y ON y.i = b.g CROSS JOIN b ON b.name = 'one';
SELECT i, i IN (SELECT g FROM b), i NOT IN (1, 2), s IN (12, 4), i IN (), i = '4', s < 4 FROM a;
SELECT i FROM a WHERE (i, g) IN (SELECT 4, 2) OR NOT EXISTS (SELECT 1 FROM b WHERE b.g = a.g);
SELECT (SELECT i FROM a), (SELECT i FROM a ORDER BY r DESC), (SELECT s FROM a WHERE 0);
SELECT s FROM (SELECT * FROM a ORDER BY r DESC LIMIT 5) WHERE i IS NOT NULL;
SELECT i FROM a UNION ALL SELECT g FROM b UNION ALL SELECT 9;
SELECT g FROM b UNION ALL SELECT i FROM a GROUP BY i UNION ALL SELECT count(*) FROM a;
SELECT i FROM a UNION SELECT g FROM b;
SELECT i FROM a EXCEPT SELECT g FROM b UNION ALL SELECT 3 INTERSECT SELECT i FROM a ORDER BY i DESC LIMIT 2;
SELECT typeof(x), x || '' FROM (SELECT +i AS x FROM a UNION ALL SELECT +s FROM a UNION ALL SELECT 1.5)
  ORDER BY x;
SELECT * FROM (VALUES (2, 'x'), (1, NULL));
WITH later AS (SELECT n + 1 AS n FROM early), early(n) AS (VALUES (3), (1)) SELECT * FROM later;
WITH n(x) AS (SELECT 1 UNION ALL SELECT x * 2 FROM n WHERE x < 20) SELECT * FROM n;
WITH RECURSIVE n(x, p) AS (SELECT 1, NULL UNION SELECT x % 3 + 1, 'p' || x FROM n) SELECT * FROM n;
SELECT i, row_number() OVER (ORDER BY g), rank() OVER (ORDER BY g), sum(i) OVER (ORDER BY g) FROM a;
SELECT s, lag(i) OVER w, lead(i, 2, 0) OVER w, first_value(s) OVER w FROM a
  WINDOW w AS (PARTITION BY g ORDER BY r);
SELECT s, sum(i) OVER (ORDER BY g DESC ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM a;
SELECT s, group_concat(s) OVER (ORDER BY g), last_value(s) OVER (ORDER BY g) FROM a;
SELECT s, count(*) OVER (ORDER BY i RANGE 2 PRECEDING), ntile(3) OVER (ORDER BY i) FROM a;
SELECT s, rank() OVER (ORDER BY r), row_number() OVER (ORDER BY s) FROM a;
SELECT g, sum(i) * 100 / sum(sum(i)) OVER () FROM a GROUP BY g;
SELECT printf('%05d|%-4s|%.1f|%x|%%', i, s, r, g), max(i, g), min(r, i, 1), replace(s, 'b', 1)
  FROM a WHERE g < 3;
SELECT 1 << 62, 1 << 63, -8 >> 1, 1 << -1, ~5, 0x10, hex('a'), char(65, 66), unicode('é'), x'01', 1e100 || '';
SELECT json_extract('{"a": [1, 2.5, "x"]}', '$.a[' || g || ']') || '', '{"a": 7}' ->> '$.a' / 2 FROM a;
"""


@pytest.fixture(scope="module")
def engines():
    sqlite = sqlite3.connect(":memory:")
    with load(FIXTURES / "recording_v1.jsonl", dialect="perfetto") as trace:
        for name, (columns, content) in TABLES.items():
            values = "VALUES " + ", ".join(map(repr, content)).replace("None", "NULL")
            names = ", ".join(column.split()[0] for column in columns.split(", "))
            sqlite.executescript(f"CREATE TABLE {name}({columns}); INSERT INTO {name} {values}")
            rows(trace, f"CREATE PERFETTO TABLE {name} AS WITH v({names}) AS ({values}) SELECT * FROM v")
        yield sqlite, trace
    sqlite.close()


@pytest.mark.parametrize("query", statements(QUERIES))
def test_query(engines, query):
    sqlite, trace = engines
    expected = sqlite.execute(query)
    assert trace.query(query).column_names == [column[0] for column in expected.description]
    assert rows(trace, query) == expected.fetchall()


def expression(chance, depth):
    if not depth or chance.random() < 0.25:
        return chance.choice(LEAVES)
    form = chance.choice(FORMS)
    return "(" + form.format(*(expression(chance, depth - 1) for _ in range(form.count("{}")))) + ")"


@pytest.mark.parametrize("seed", range(8))
def test_random_expressions(engines, seed):
    sqlite, trace = engines
    chance = random.Random(seed)
    for _ in range(10):
        value = expression(chance, 2)
        query = f"SELECT typeof(v), v || '' FROM (SELECT {value} AS v FROM a)"
        assert rows(trace, query) == sqlite.execute(query).fetchall(), value
