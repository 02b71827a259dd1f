"""Rows to protobuf."""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.packing import Kind, Op
from tpext.decode.reference.table import Row, Table


def _order(table: Table) -> list[int]:
    keys = list(takewhile(lambda name: table.columns[name] == ColumnType.INT, table.columns))[:3]
    return sorted(range(len(table)), key=lambda row: [table.rows[row].get(key, 0) for key in keys])


def sort(rows: ArrowStream, /) -> Table:
    """Orders by up to three leading integer columns, and then by row. A null is 0.

    No row moves. The added column `_row` has, at each place, the row that belongs there, unless that is its own.
    """
    table = Table.read(rows)
    for place, row in enumerate(_order(table)):
        if place != row:
            table.rows[place]["_row"] = row
    table.columns["_row"] = ColumnType.INT
    return table


def number(rows: ArrowStream, /) -> Table:
    """Adds `number`, which counts the rows from 1 in the order of `sort`."""
    table = Table.read(rows)
    for place, row in enumerate(_order(table), 1):
        table.rows[row]["number"] = place
    table.columns["number"] = ColumnType.INT
    return table


def pack(rows: ArrowStream, ops: tuple[Op, ...], first: int, end: int, /) -> bytes:
    """What the ops write for the rows at the places from `first` until `end`, in the order that `sort` gave."""
    table = Table.read(rows)
    return b"".join(_fields(ops, _row_at(table, place)) for place in range(len(table))[first:end])


def _row_at(table: Table, place: int) -> Row:
    return table.rows[table.rows[place].get("_row", place)]


def _fields(ops: tuple[Op, ...], row: Row) -> bytes:
    return b"".join(_field(op, row, row.get(op.column or "")) for op in ops if not op.column or op.column in row)


def _field(op: Op, row: Row, cell: Any) -> bytes:
    if op.kind == Kind.BYTES:
        return op.constant
    if op.kind == Kind.EACH:
        assert op.rows is not None
        return b"".join(_fields(op.inner, other) for other in _rows_with(Table.read(op.rows), cell))
    if op.kind == Kind.VARINT:
        return _varint(op.tag) + _varint(cell)
    if op.kind == Kind.FIXED64:
        return _varint(op.tag) + (
            struct.pack("<d", cell) if isinstance(cell, float) else struct.pack("<Q", cell % 2**64)
        )
    body = _fields(op.inner, row) if op.kind == Kind.MESSAGE else str(cell).encode()
    return _varint(op.tag) + _varint(len(body)) + body if body or op.kind == Kind.TEXT else b""


def _rows_with(table: Table, key: int) -> Iterator[Row]:
    def key_at(place: int) -> int:
        return int(_row_at(table, place).get(next(iter(table.columns)), 0))

    place = bisect_left(range(len(table)), key, key=key_at)
    while place < len(table) and key_at(place) == key:
        yield _row_at(table, place)
        place += 1


def _varint(value: int) -> bytes:
    value %= 2**64
    groups = [value >> shift & 0x7F for shift in range(0, value.bit_length() or 1, 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
