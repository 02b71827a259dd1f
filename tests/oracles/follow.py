"""Greedy matching of one sequence against another."""

from collections import defaultdict, deque

from oracles.table import INT64_MIN, Row, Table
from tpext.decode.frame import ArrowStream, ColumnType


def follow(sequences: ArrowStream, /) -> Table:
    table = Table.read(sequences)
    table.columns["match_id"] = ColumnType.INT
    for rows in table.tracks("tie"):
        _follow_track([row for row in rows if 0 <= row.get("key", 0) < len(rows)])
    return table


def _follow_track(rows: list[Row]) -> None:
    candidates: defaultdict[int, deque[Row]] = defaultdict(deque)
    for row in rows:
        if not row.get("is_item"):
            candidates[row.get("key", 0)].append(row)
    now = INT64_MIN
    for item in (row for row in rows if row.get("is_item")):
        waiting = candidates[item.get("key", 0)]
        while waiting and waiting[0].get("ts", 0) < now:
            waiting.popleft()
        if waiting:
            match = waiting.popleft()
            now, item["match_id"] = match.get("ts", 0), match.get("id", 0)
