"""Running totals."""

from oracles.table import Table
from tpext.decode.frame import ArrowStream, ColumnType


def accumulate(rows: ArrowStream, /) -> Table:
    table = Table.read(rows)
    table.columns["total"] = ColumnType.REAL
    for track in table.tracks("tie"):
        total = 0.0
        for row in track:
            total = row["total"] = total + row.get("amount", 0)
    return table
