"""Joins of time intervals, written as PerfettoSQL from lists of any length.

An interval's start and end are packed with its partition into sort keys. Two intervals then overlap within
a partition when two inequalities hold, which DuckDB runs as a range join, not as a loop per partition.
"""

import re
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

from tpext.base.errors import QueryError
from tpext.base.sqltext import identifier
from tpext.perfettosql import script

_SPAN_TABLE = re.compile(r"(\w+)(?:\s+PARTITIONED\s+(\w+))?", re.I)
_LAST_TS = 2**63 - 1


def _overlap(first: str, second: str, partition: Sequence[str]) -> str:
    """An instant counts as one nanosecond long."""

    def key(table: str, time: str) -> str:
        return f"__sort_key({', '.join([*(f'{table}.{column}' for column in partition), time])})"

    def starts_before_end(one: str, other: str) -> str:
        return f"{key(one, f'{one}.ts')} < {key(other, f'{other}.ts + max({other}.dur, 1)')}"

    return f"{starts_before_end(first, second)} AND {starts_before_end(second, first)}"


def _common_span(tables: Sequence[str]) -> str:
    start = f"max({', '.join(f'{table}.ts' for table in tables)})"
    return f"{start} AS ts, min({', '.join(f'{table}.ts + {table}.dur' for table in tables)}) - {start} AS dur"


def _intersect(arguments: list[str]) -> str:
    tables, partition = map(script.items, arguments)
    if len(tables) < 2:
        raise QueryError("_interval_intersect! needs at least two tables")
    names = [f"i{n}" for n in range(len(tables))]
    columns = [_common_span(names), *(f"{name}.id AS id_{n}" for n, name in enumerate(names))]
    columns += [f"i0.{column} AS {column}" for column in partition]
    sources = ", ".join(f"{table} AS {name}" for table, name in zip(tables, names, strict=True))
    overlaps = [_overlap(first, second, partition) for first, second in combinations(names, 2)]
    checks = [f"__check({name}.dur >= 0, '_interval_intersect! takes no negative dur')" for name in names]
    order = ", ".join([*(f"i0.{column}" for column in partition), "1"])
    conditions = " AND ".join(checks + overlaps)
    return f"(SELECT {', '.join(columns)} FROM {sources} WHERE {conditions} ORDER BY {order})"


MACROS: dict[str, script.Macro] = {
    "__intersect": _intersect,
    "__unbracketed": lambda arguments: ", ".join(script.items(arguments[0])),
}


class _Side(NamedTuple):
    table: str
    partition: str | None
    columns: list[str]  # besides ts, dur and the partition


def span_join(operator: str, arguments: Sequence[str], columns_of: Callable[[str], list[str]]) -> str:
    """The query behind SPAN_JOIN, SPAN_LEFT_JOIN or SPAN_OUTER_JOIN.

    A side that may be absent gets rows of NULLs in its gaps. After that, all three are inner joins.
    """
    if len(arguments) != 2:
        raise QueryError(f"{operator} takes two tables")
    left, right = sides = [_side(argument, operator, columns_of) for argument in arguments]
    partitions = {side.partition for side in sides if side.partition}
    if len(partitions) > 1:
        raise QueryError(f"{operator} needs both tables partitioned by the same column")
    if shared := set(left.columns) & set(right.columns):
        raise QueryError(f"{operator}: both tables have the column {min(shared)}")
    values = " UNION ".join(f"SELECT {side.partition} AS part FROM {side.table}" for side in sides if side.partition)
    ctes = [f"__parts AS (SELECT DISTINCT part FROM ({values or 'SELECT 0 AS part'}) WHERE part IS NOT NULL)"]
    ctes.append(f"__a AS ({_spans(left, with_gaps=operator == 'SPAN_OUTER_JOIN')})")
    ctes.append(f"__b AS ({_spans(right, with_gaps=operator != 'SPAN_JOIN')})")
    owner = "__a" if left.partition else "__b"
    columns = [_common_span(("__a", "__b")), *(f"{owner}.__part AS {name}" for name in partitions)]
    columns += [f"__a.{name}" for name in left.columns] + [f"__b.{name}" for name in right.columns]
    overlap = _overlap("__a", "__b", ["__part"] if left.partition and right.partition else [])
    return (
        f"WITH {', '.join(ctes)} SELECT {', '.join(columns)} FROM __a, __b "
        f"WHERE {overlap} AND (__a.__is_span OR __b.__is_span) ORDER BY {owner}.__part, 1"
    )


def _side(argument: str, operator: str, columns_of: Callable[[str], list[str]]) -> _Side:
    if not (match := _SPAN_TABLE.fullmatch(argument.lower())):
        raise QueryError(f"{operator} takes `table` or `table PARTITIONED column`, not {script.excerpt(argument)}")
    table, partition = match.groups()
    columns = columns_of(table)
    needed = ["ts", "dur", partition] if partition else ["ts", "dur"]
    if missing := [name for name in needed if name not in map(str.lower, columns)]:
        raise QueryError(f"{operator}: {table} has no column {missing[0]}")
    return _Side(table, partition, [identifier(name) for name in columns if name.lower() not in needed])


def _spans(side: _Side, with_gaps: bool) -> str:
    """A side's rows. An unfinished span counts as an instant."""
    part = side.partition or "0"
    columns = ["ts", "max(dur, 0) AS dur", f"{part} AS __part", "1 AS __is_span", *side.columns]
    spans = f"SELECT {', '.join(columns)} FROM {side.table} WHERE {part} IS NOT NULL"
    if not with_gaps:
        return spans
    parts = "__parts" if side.partition else "(SELECT 0 AS part)"
    edges = f"SELECT ts, ts + dur AS stop, __part FROM ({spans}) UNION ALL SELECT {_LAST_TS}, NULL, part FROM {parts}"
    gaps = (
        "SELECT ifnull(max(stop) OVER (PARTITION BY __part ORDER BY ts "
        f"ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS start, ts, __part FROM ({edges})"
    )
    nulls = ", NULL" * len(side.columns)
    return f"{spans} UNION ALL SELECT start, ts - start, __part, 0{nulls} FROM ({gaps}) WHERE ts > start"
