"""Where each flow is when it is mentioned."""

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.table import Row, Table

START, STEP, CHAIN, TERMINATE = 1, 2, 3, 4


def flows(mentions: ArrowStream, /) -> Table:
    """Follows each flow, a `track`, in order of `ts`, `position` and `id`.

    By its `move`, a mention starts the flow if it is nowhere (1), takes it over if it is somewhere (2), does either
    (3), or ends it (4). Any other leaves it where it is.

    Added columns:
        origin_id, origin_ts: the `slice_id` and `slice_ts` of the mention that the flow was at, if any.
    """
    table = Table.read(mentions)
    table.columns |= dict.fromkeys(("origin_id", "origin_ts"), ColumnType.INT)
    for rows in table.tracks("position"):
        origin: Row = {}
        for row in rows:
            row |= origin
            if row.get("move") in (CHAIN, STEP if origin else START):
                origin = {"origin_id": row.get("slice_id", 0)} | (
                    {"origin_ts": row["slice_ts"]} if "slice_ts" in row else {}
                )
            elif row.get("move") == TERMINATE:
                origin = {}
    return table
