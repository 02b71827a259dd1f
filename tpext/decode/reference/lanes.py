"""First-fit packing of overlapping intervals."""

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.table import INT64_MAX, INT64_MIN, Row, Table, clamp


def lanes(intervals: ArrowStream, /) -> Table:
    """Packs the intervals of each `track` in order of `ts`, `dur` and `id`. A negative `dur` never ends.

    With a column `owner`, an interval goes back to its owner's last lane if that is free and nobody
    else has had it since.

    Added columns:
        lane: from 0.
        free_ts, free_id: the latest end among the track's intervals that started earlier, and whose it
            is. An empty interval with the same start counts as earlier; one that never ends does not count.
    """
    table = Table.read(intervals)
    table.columns |= dict.fromkeys(("lane", "free_ts", "free_id"), ColumnType.INT)
    for rows in table.tracks("dur"):
        _pack(rows, has_owners="owner" in table.columns)
        _find_free(rows)
    return table


def _end(row: Row) -> int:
    return INT64_MAX if row.get("dur", 0) < 0 else clamp(row.get("ts", 0) + row.get("dur", 0))


def _pack(rows: list[Row], has_owners: bool) -> None:
    last: dict[int, Row] = {}  # by lane
    held: dict[int, int] = {}  # by owner
    for row in rows:
        ts, owner = row.get("ts", 0), row.get("owner", 0)
        lane = next((lane for lane, other in last.items() if _end(other) <= ts), len(last))
        if has_owners and owner in held:
            other = last[held[owner]]
            if other.get("owner", 0) == owner and _end(other) <= ts:
                lane = held[owner]
        row["lane"] = held[owner] = lane
        last[lane] = row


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
