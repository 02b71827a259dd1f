"""Rows in the order of their leading columns."""

from itertools import takewhile

from oracles.table import Table
from tpext.decode.frame import ArrowStream, ColumnType


def sort(rows: ArrowStream, /) -> Table:
    table = Table.read(rows)
    for place, row in enumerate(_order(table)):
        if place != row:
            table.rows[place]["_row"] = row
    table.columns["_row"] = ColumnType.INT
    return table


def number(rows: ArrowStream, /) -> Table:
    table = Table.read(rows)
    for place, row in enumerate(_order(table), 1):
        table.rows[row]["number"] = place
    table.columns["number"] = ColumnType.INT
    return table


def _order(table: Table) -> list[int]:
    keys = list(takewhile(lambda name: table.columns[name] == ColumnType.INT, table.columns))[:3]
    return sorted(range(len(table)), key=lambda row: [table.rows[row].get(key, 0) for key in keys])
