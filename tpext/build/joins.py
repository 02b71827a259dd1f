"""Runs a step that only picks columns and left-joins on unique integer keys in the native core.

    SELECT a.x, b.y AS z FROM one AS a LEFT JOIN other AS b ON b.key = a.key

The result shares the first table's memory, and on a million rows it comes several times sooner than
through DuckDB.
"""

import re
from collections.abc import Callable

from tpext.base import sqltext
from tpext.build.steps import Step
from tpext.decode import ColumnType, Frame, core

_QUERY = re.compile(r"SELECT (.+?) FROM ([\w.]+) AS (\w+)(.*)")
_COLUMN = re.compile(r"(\w+\.\w+)(?: AS (\w+))?")
_JOIN = re.compile(r" LEFT JOIN ([\w.]+) AS (\w+) ON \2\.(\w+) = (\w+\.\w+)")


def run(step: Step, frame_with: Callable[[str, list[str]], Frame], together: Callable[..., list[Frame]]) -> Frame:
    """`frame_with(table, columns)` gives a frame that has those columns, and perhaps more. `together` is a `map`."""
    query = _QUERY.fullmatch(" ".join(sqltext.without_comments(step.body).split()))
    if not query or _JOIN.sub("", query[4]):
        raise step.error("a native join takes only FROM a AS x, then LEFT JOIN b AS y ON y.key = x.key")
    if query[1] == f"{query[3]}.*" and not query[4]:
        return frame_with(query[2], [])
    items = [item.strip() for item in query[1].split(",")]
    if items[0] == f"{query[3]}.*":
        items[:1] = [f"{query[3]}.{name}" for name, _, _ in frame_with(query[2], ["*"]).describe()]
    outputs = [_output(step, item) for item in items]
    joins = _JOIN.findall(query[4])
    wanted = dict.fromkeys([column for column, _ in outputs] + [left_key for *_, left_key in joins])

    def columns_of(table: str, alias: str, keys: list[str]) -> Frame:
        own = [column.removeprefix(f"{alias}.") for column in wanted if column.startswith(f"{alias}.")]
        frame = frame_with(table, list(dict.fromkeys(keys + own)))
        return _select(step, frame, [(key, "key") for key in keys] + [(name, f"{alias}.{name}") for name in own])

    sides = [(query[2], query[3], []), *((table, alias, [key]) for table, alias, key, _ in joins)]
    result, *others = together(lambda side: columns_of(*side), sides)
    for other, (_, alias, key, left_key) in zip(others, joins, strict=True):
        if not (_has_integer(result, left_key) and _has_integer(other, "key")):
            raise step.error(f"{alias}.{key} and {left_key} are not both integer columns")
        if (joined := core.join(result, left_key, other)) is None:
            raise step.error(f"{alias}.{key} repeats, and a native join needs unique keys")
        result = joined
    return _select(step, result, outputs)


def _output(step: Step, item: str) -> tuple[str, str]:
    if not (match := _COLUMN.fullmatch(item)):
        raise step.error(f"a native join picks plain columns, like `a.x` or `a.x AS y`, not `{item}`")
    return match[1], match[2] or match[1].partition(".")[2]


def _has_integer(frame: Frame, column: str) -> bool:
    return any(name == column and kind == ColumnType.INT for name, kind, _ in frame.describe())


def _select(step: Step, frame: Frame, columns: list[tuple[str, str]]) -> Frame:
    if missing := {column for column, _ in columns} - {name for name, _, _ in frame.describe()}:
        raise step.error(f"there is no column {min(missing)}")
    return core.select(frame, columns)
