"""Perfetto's stack rules: begin, end and complete events to slices."""

from collections import defaultdict
from dataclasses import dataclass

from oracles.table import INT64_MAX, Row, Table
from tpext.decode.frame import ArrowStream, ColumnType

BEGIN, END, COMPLETE, MARK_TOP, MARK_NEXT = range(5)
FAULT_OVERLAP, FAULT_UNMATCHED, FAULT_CUT, FAULT_NEGATIVE = range(1, 5)
MATCH_DEPTH, LANES_TRIED = 512, 64
OPEN = INT64_MAX


def nest(events: ArrowStream, /) -> Table:
    table = Table.read(events)
    table.columns |= dict.fromkeys(("slice_id", "slice_dur", "depth", "parent_id", "lane"), ColumnType.INT)
    table.columns |= {"scope_name": ColumnType.TEXT, "fault": ColumnType.INT}
    for rows in table.tracks("tie"):
        _nest_track(rows)
    return table


@dataclass
class _Slice:
    row: Row
    end: int
    first_end: int  # the earliest end of this slice and those below it
    scope: Row | None

    def finish(self, end: int) -> None:
        dur = end - self.row.get("ts", 0)
        self.end, self.row["slice_dur"] = end, dur if 0 <= dur <= INT64_MAX else 0


def _nest_track(rows: list[Row]) -> None:
    lanes: defaultdict[int, list[_Slice]] = defaultdict(list)
    stack = lanes[0]
    waiting: list[Row] = []
    for row in rows:
        kind = row.get("kind") if "ts" in row else None
        if kind in (BEGIN, COMPLETE):
            if _start(lanes, row):
                while waiting:
                    waiting.pop()["slice_id"] = row["slice_id"]
        elif kind == END:
            _end(stack, row)
        elif kind == MARK_NEXT:
            waiting.append(row)
        elif kind == MARK_TOP and stack:
            row["slice_id"] = stack[-1].row["slice_id"]


def _pop_finished(stack: list[_Slice], ts: int, is_instant: bool = False) -> None:
    while stack:
        top = stack[-1]
        same_instant = is_instant and top.end == ts == top.row.get("ts", 0)
        if top.end <= ts and top.end != OPEN and not same_instant:
            stack.pop()
        elif top.first_end < ts:
            above = []
            while stack[-1].end >= ts:
                above.append(stack.pop())
            end = stack.pop().end
            for unfinished in (entry for entry in above if entry.end == OPEN):
                unfinished.finish(end)
                unfinished.row["fault"] = FAULT_CUT
        else:
            return


def _fits(stack: list[_Slice], end: int) -> bool:
    return end == OPEN or not stack or end <= stack[-1].end


def _start(lanes: defaultdict[int, list[_Slice]], row: Row) -> bool:
    """Starts a slice, and says whether it went on the track's own stack."""
    ts, end = row.get("ts", 0), OPEN
    if row.get("kind") == COMPLETE:
        if row.get("dur", 0) < 0:
            row["fault"] = FAULT_NEGATIVE
            return False
        end = min(ts + row.get("dur", 0), OPEN - 1)
    _pop_finished(lanes[0], ts, is_instant=end == ts)
    if _fits(lanes[0], end):
        _push(lanes[0], row, end)
        return True
    row["fault"] = FAULT_OVERLAP
    if row.get("spill"):
        row["lane"] = _spill_lane(lanes, ts, end)
        _push(lanes[row["lane"]], row, end)
    return False


def _spill_lane(lanes: defaultdict[int, list[_Slice]], ts: int, end: int) -> int:
    for lane in range(1, min(len(lanes), LANES_TRIED + 1)):
        _pop_finished(lanes[lane], ts)
        if _fits(lanes[lane], end):
            return lane
    return len(lanes)


def _push(stack: list[_Slice], row: Row, end: int) -> None:
    row.update(slice_id=row.get("id", 0), slice_dur=-1 if end == OPEN else row.get("dur", 0), depth=len(stack))
    scope, first_end = None, end
    if stack:
        row["parent_id"] = stack[-1].row["slice_id"]
        scope, first_end = stack[-1].scope, min(end, stack[-1].first_end)
    if scope and "name" in scope:
        row["scope_name"] = scope["name"]
    stack.append(_Slice(row, end, first_end, row if row.get("is_scope") else scope))


def _closes(end: Row, begin: Row) -> bool:
    if "category" in end and end["category"] != begin.get("category"):
        return False
    return "name" not in end or "name" not in begin or end["name"] == begin["name"]


def _end(stack: list[_Slice], row: Row) -> None:
    ts = row.get("ts", 0)
    _pop_finished(stack, ts)
    for index in reversed(range(max(0, len(stack) - MATCH_DEPTH), len(stack))):
        entry = stack[index]
        if entry.end == OPEN and _closes(row, entry.row):
            entry.finish(ts)
            row["slice_id"] = entry.row["slice_id"]
            for above in stack[index:]:
                above.first_end = min(above.first_end, ts)
            if entry is stack[-1]:
                stack.pop()
            return
    row["fault"] = FAULT_UNMATCHED
