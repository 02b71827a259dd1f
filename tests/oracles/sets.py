"""Pieces of a table of keys and values, merged into sets."""

from collections.abc import Iterator

from oracles.table import Row, Table
from tpext.decode.frame import ArrowStream, ColumnType


def sets(model: ArrowStream, pieces: list[tuple[ArrowStream, ArrowStream]], /) -> Table:
    columns = {"id": ColumnType.INT, "set_id": ColumnType.INT, "key": ColumnType.TEXT, **Table.read(model).columns}
    rows = [row for own, shared in pieces for row in _rows(Table.read(own), Table.read(shared).rows[0])]
    rows.sort(key=lambda row: (row["set_id"], "position" not in row, row.get("position", 0), row["key"]))
    last = {(row["set_id"], row["key"]): number for number, row in enumerate(rows)}
    kept = (
        {name: rows[number][name] for name in columns.keys() & rows[number]} | {"id": number}
        for number in sorted(last.values())
    )
    return Table(columns.items(), kept)


def _rows(own: Table, shared: Row) -> Iterator[Row]:
    constants = {name: value for name, value in shared.items() if name not in own.columns}
    added = {name: value for name, value in shared.items() if own.columns.get(name) == ColumnType.INT}
    for given in own.rows:
        row = constants | given | {name: _wrapped(given[name] + added[name]) for name in added.keys() & given}
        if "set_id" in row and "key" in row:
            yield row


def _wrapped(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63
