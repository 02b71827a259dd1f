"""Running totals."""

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.table import Table


def accumulate(rows: ArrowStream, /) -> Table:
    """Adds the column `total`: the sum of `amount` so far on the row's `track`, in order of `ts`, `tie` and `id`."""
    table = Table.read(rows)
    table.columns["total"] = ColumnType.REAL
    for track in table.tracks("tie"):
        total = 0.0
        for row in track:
            total = row["total"] = total + row.get("amount", 0)
    return table
