"""First-fit packing of overlapping intervals."""

from oracles.table import INT64_MAX, INT64_MIN, Row, Table, clamp
from tpext.decode.frame import ArrowStream, ColumnType


def lanes(intervals: ArrowStream, /) -> Table:
    table = Table.read(intervals)
    table.columns |= dict.fromkeys(("lane", "free_ts", "free_id"), ColumnType.INT)
    for rows in table.tracks("dur"):
        _pack(rows, has_owners="owner" in table.columns, by_holds="hold" in table.columns)
        _find_free(rows)
    return table


def _end(row: Row) -> int:
    return INT64_MAX if row.get("dur", 0) < 0 else clamp(row.get("ts", 0) + row.get("dur", 0))


def _pack(rows: list[Row], has_owners: bool, by_holds: bool) -> None:
    ends: dict[int, int] = {}  # all by lane
    owners: dict[int, int] = {}
    holds: dict[int, int] = {}
    lane_of: dict[int, int] = {}
    for row in rows:
        ts, owner, change = row.get("ts", 0), row.get("owner", 0), row.get("hold", 0)
        lane = next((lane for lane, end in ends.items() if end <= ts), len(ends))
        own = lane_of.get(owner, -1)
        if has_owners and owners.get(own) == owner and (by_holds or ends[own] <= ts):
            lane = own
        row["lane"] = lane_of[owner] = lane
        owners[lane] = owner
        holds[lane] = max(holds.get(lane, 0) + (change > 0) - (change < 0), 0)
        ends[lane] = (INT64_MAX if holds[lane] else INT64_MIN) if by_holds else _end(row)


def _find_free(rows: list[Row]) -> None:
    latest = earlier = (INT64_MIN, 0)
    previous_ts = None
    for row in rows:
        if row.get("ts", 0) != previous_ts:
            earlier, previous_ts = latest, row.get("ts", 0)
        if earlier[0] != INT64_MIN:
            row["free_ts"], row["free_id"] = earlier
        if row.get("dur", 0) >= 0 and _end(row) >= latest[0]:
            latest = (_end(row), row.get("id", 0))
        if not row.get("dur"):
            earlier = latest
