"""Where each flow is when it is mentioned."""

from oracles.table import Row, Table
from tpext.decode.frame import ArrowStream, ColumnType

START, STEP, CHAIN, TERMINATE = 1, 2, 3, 4


def flows(mentions: ArrowStream, /) -> Table:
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
