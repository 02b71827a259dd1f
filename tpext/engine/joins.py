"""Runs a step that only picks columns and left-joins on unique integer keys in the native core.

    SELECT a.x, b.y AS z FROM one AS a LEFT JOIN other AS b ON b.key = a.key

The result shares the first table's memory, and on a million rows it comes several times sooner than
through DuckDB.
"""

import re
from collections.abc import Callable

from tpext.decode import Frame, core

_COLUMN = re.compile(r"(\w+\.\w+)(?: AS (\w+))?")
_FIRST = re.compile(r"\bFROM ([\w.]+) AS (\w+)")
_JOIN = re.compile(r"LEFT JOIN ([\w.]+) AS (\w+) ON \2\.(\w+) = (\w+\.\w+)")


def run(sql: str, frame_with: Callable[[str, list[str]], Frame]) -> Frame:
    """`frame_with(table, columns)` gives a frame that has at least those columns."""
    first = _FIRST.search(sql)
    assert first and not _JOIN.sub("", sql[first.end() :]).strip(), f"not a plain join: {sql}"
    if sql.lstrip().startswith(f"SELECT {first[2]}.* FROM"):
        return frame_with(first[1], [])
    outputs = _COLUMN.findall(sql[: first.start()])
    joins = _JOIN.findall(sql)
    wanted = dict.fromkeys([column for column, _ in outputs] + [left_key for *_, left_key in joins])

    def columns_of(table: str, alias: str, keys: list[str]) -> Frame:
        own = [column.removeprefix(f"{alias}.") for column in wanted if column.startswith(f"{alias}.")]
        frame = frame_with(table, list(dict.fromkeys(keys + own)))
        return core.select(frame, [(key, "key") for key in keys] + [(name, f"{alias}.{name}") for name in own])

    result = columns_of(first[1], first[2], [])
    for table, alias, key, left_key in joins:
        result = core.join(result, left_key, columns_of(table, alias, [key]))
    return core.select(result, [(column, name or column.partition(".")[2]) for column, name in outputs])
