"""Protobuf messages to parent and child tables, by a plan."""

import struct
from collections import Counter
from collections.abc import Callable

from tpext.decode import wire
from tpext.decode.frame import ColumnType
from tpext.decode.plan import COUNTS, Kind, MessagePlan, Rule, TablePlan
from tpext.decode.reference.table import Row, Table

_SCALARS: dict[int, tuple[int, Callable[[int], int | float]]] = {
    Kind.INT64: (wire.VARINT, wire.signed),
    Kind.INT32: (wire.VARINT, lambda value: wire.signed(value, 32)),
    Kind.UINT32: (wire.VARINT, lambda value: value % 2**32),
    Kind.SINT: (wire.VARINT, lambda value: (value >> 1) ^ -(value & 1)),
    Kind.FIXED64: (wire.FIXED64, wire.signed),
    Kind.DOUBLE: (wire.FIXED64, lambda value: struct.unpack("<d", value.to_bytes(8, "little"))[0]),
    Kind.FIXED32: (wire.FIXED32, int),
    Kind.SFIXED32: (wire.FIXED32, lambda value: wire.signed(value, 32)),
    Kind.FLOAT: (wire.FIXED32, lambda value: struct.unpack("<f", value.to_bytes(4, "little"))[0]),
}


class Shredder:
    def __init__(
        self, data: bytes | memoryview, tables: list[TablePlan], messages: list[MessagePlan], max_depth: int
    ) -> None:
        self.data, self.table_plans, self.messages, self.max_depth = data, tables, messages, max_depth
        self.tables = [Table(columns) for columns in tables]
        self.rules = [{rule.number: rule for rule in message.rules} for message in messages]
        self.counts = dict.fromkeys(COUNTS, 0)
        self.unread: Counter[tuple[int, int]] = Counter()
        self.stamp: Row = {}

    def note_unread(self, message: int, number: int) -> None:
        if tag := self.messages[message].unread_tag:
            self.unread[tag, number] += 1

    def field(self, rule: Rule, field: wire.Field, row: int = 0, depth: int = 0) -> None:
        """Applies `rule` to one field of the message that fills `row`."""
        if rule.kind == Kind.SKIP:
            return
        if rule.kind in _SCALARS:
            self._scalars(rule, field, row)
        elif field.wire != wire.BYTES:
            self.counts["malformed_fields"] += 1
        elif rule.kind == Kind.STRING:
            self._store(rule, row, self._string(rule, bytes(self.data[field.start : field.end])))
        elif depth >= self.max_depth:
            self.counts["too_deep"] += 1
        else:
            row = self._store(rule, row, 1)
            try:
                for inner in wire.fields(self.data, field.start, field.end):
                    if inner_rule := self.rules[rule.message].get(inner.number):
                        self.field(inner_rule, inner, row, depth + 1)
                    else:
                        self.note_unread(rule.message, inner.number)
            except wire.MalformedError:
                self.counts["malformed_fields"] += 1

    def _scalars(self, rule: Rule, field: wire.Field, row: int) -> None:
        expected, convert = _SCALARS[rule.kind]
        if field.wire == expected:
            self._store(rule, row, convert(field.value))
            return
        try:
            if field.wire != wire.BYTES or not rule.new_row:
                raise wire.MalformedError
            at = field.start
            while at < field.end:
                value, at = wire.read_scalar(self.data, at, field.end, expected)
                self._store(rule, row, convert(value))
        except wire.MalformedError:
            self.counts["malformed_fields"] += 1

    def _string(self, rule: Rule, raw: bytes) -> str | bytes:
        if rule.column < 0 or self.table_plans[rule.table][rule.column][1] == ColumnType.BYTES:
            return raw
        text = raw.decode(errors="replace")
        self.counts["bad_text"] += text.encode() != raw
        return text

    def _store(self, rule: Rule, row: int, value: object) -> int:
        if rule.first[1] >= 0:
            cells, column = (
                self.tables[rule.first[0]].rows[row],
                self.table_plans[rule.first[0]][rule.first[1]][0],
            )
            if column not in cells:
                cells[column] = value
                return row
        table = self.tables[rule.table]
        if rule.new_row:
            known = {"id": len(table), "parent": row, "tag": rule.tag, **self.stamp}
            row = len(table)
            table.rows.append({name: known[name] for name in known if name in table.columns})
        if rule.column >= 0:
            table.rows[row][self.table_plans[rule.table][rule.column][0]] = value
        return row
