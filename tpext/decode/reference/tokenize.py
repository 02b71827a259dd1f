"""A list of JSON objects to rows."""

import re
from array import array
from collections import Counter
from typing import Any

from tpext.decode.fields import Field, Lift, Tally
from tpext.decode.frame import ColumnType
from tpext.decode.reference.json_text import (
    KEY,
    MAX_DEPTH,
    SPACE,
    Array,
    Malformed,
    Number,
    Object,
    Scanner,
    TooDeep,
    same_bits,
    scaled,
)
from tpext.decode.reference.table import INT64_MAX, Row, Table

_TOKEN = re.compile(rb"[^ \n\r\t,]")
_LINE = re.compile(rb"[ \t]*+([^\r\n]*)(?:\r\n?|\n|\Z)")
_SCALES = {Lift.INT: 0, Lift.MICROS: 3, Lift.MILLIS: 6}
_LIST_END = re.compile(rb"\](?![ \n\r\t,]*+[\[{])")
_OPENING = re.compile(rb"(:%s)?\{(?=%s%s)" % (SPACE, SPACE, KEY.pattern), re.S)


def tokenize(
    data: bytes | memoryview, start: int, fields: list[Field], max_depth: int, progress: "array[int]", /
) -> tuple[Table, bytes]:
    """Reads records from `start` to a closing bracket or the end, and gives their rows and a packed `Tally`.

    Commas between records are optional, so JSON lines are a list too. A record with the first field gives
    a row, with its number as `id`. One that is not JSON is read again leniently, as far as the next brace
    that is no member's value and opens with a key of `fields`. If that fails too, reading goes on from there.
    """
    tokenizer = _Tokenizer(bytes(data), fields, min(max_depth, MAX_DEPTH))
    tokenizer.run(start, progress)
    return tokenizer.result(fields)


def tokenize_lines(
    data: bytes | memoryview, start: int, fields: list[Field], max_depth: int, progress: "array[int]", /
) -> tuple[Table, bytes]:
    """Gives a row for each line that is not blank, with the line's number as `id`, and a packed `Tally`.

    A line that is not one JSON object counts as broken, and its row has no other value.
    """
    tokenizer = _Tokenizer(bytes(data), fields, min(max_depth, MAX_DEPTH))
    for number, line in enumerate(_LINE.finditer(tokenizer.data, start), 1):
        if line[1]:
            tokenizer.read_line(number, *line.span(1))
        progress[0] = line.end()
    return tokenizer.result(fields)


class _Tokenizer:
    def __init__(self, data: bytes, fields: list[Field], max_depth: int) -> None:
        self.data, self.max_depth, self.required = data, max_depth, fields[0][0]
        self.lifts: dict[tuple[bytes, ...], dict[Lift, str]] = {}
        for name, path, lift in fields:
            self.lifts.setdefault(tuple(key.encode() for key in path), {})[lift] = name
        self.first_keys = {b'"%s"' % path[0] for path in self.lifts if path}
        self.rows: list[Row] = []
        self.tally: Counter[str] = Counter()

    def run(self, at: int, progress: "array[int]") -> None:
        is_lost = False  # what is read after a broken record may be a piece of it
        self.tally["end"] = at
        while (token := _TOKEN.search(self.data, at)) and not self.tally["is_too_deep"]:
            if _LIST_END.match(self.data, token.start()):
                self.tally["end"], self.tally["is_closed"] = token.end(), 1
                return
            record, at = self._record(token.start())
            row: Row = {"id": len(self.rows)}
            self._lift(row, (), record)
            if record is None:
                is_lost = True
            elif self.required in row:
                self.rows.append(row)
                self.tally["largest"] = max(self.tally["largest"], record.size)
                progress[0] = self.tally["end"] = at
                is_lost = False
            elif is_lost:
                at = self._next_record(at - 1)
            else:
                self.tally["unkeyed"] += bool(self.data[record.start + 1 : at - 1].strip(b" \n\r\t"))

    def read_line(self, number: int, start: int, end: int) -> None:
        self.rows.append({"id": number})
        self.tally["largest"] = max(self.tally["largest"], end - start)
        scanner = Scanner(self.data, start, end)
        try:
            record = self._object(scanner)
            if self.data[scanner.at : end].strip(b" \t"):
                raise Malformed
            self._lift(self.rows[-1], (), record)
        except Malformed:
            self.tally["broken"] += 1

    def result(self, fields: list[Field]) -> tuple[Table, bytes]:
        columns = {
            name: ColumnType.TEXT if lift in (Lift.TEXT, Lift.ANY) else ColumnType.INT for name, _, lift in fields
        }
        packed = array("q", [self.tally[name] for name in Tally._fields]).tobytes()
        return Table({"id": ColumnType.INT, **columns}.items(), self.rows), packed

    def _record(self, start: int) -> tuple[Object | None, int]:
        """The record at `start` if it can be read, and where to go on."""
        strict = Scanner(self.data, start, len(self.data))
        try:
            return self._object(strict), strict.at
        except Malformed:
            lenient = Scanner(self.data, start, self._next_record(start), is_lenient=True)
        try:
            record = self._object(lenient)
            self.tally["repaired"] += 1
            return record, lenient.at
        except TooDeep:
            self.tally["is_too_deep"] = 1
        except Malformed:
            if strict.at == lenient.end == len(self.data):
                self.tally["cut_bytes"] = lenient.end - start
            else:
                self.tally["broken"] += 1
        return None, lenient.end

    def _object(self, scanner: Scanner) -> Object:
        if self.data[scanner.at] != ord("{"):
            raise Malformed
        try:
            record: Object = scanner.container(self.max_depth)
        except RecursionError:
            raise TooDeep from None
        return record

    def _next_record(self, after: int) -> int:
        for match in _OPENING.finditer(self.data, after):
            if match.start() > after and not match[1] and match[2] in self.first_keys:
                return match.start()
        return len(self.data)

    def _lift(self, row: Row, path: tuple[bytes, ...], value: Any) -> None:
        if isinstance(value, Object):
            for key, member in value.members:
                self._lift(row, (*path, key), member)
        for lift, name in self.lifts.get(path, {}).items():
            if (cell := self._cell(lift, value)) is not None:
                row[name] = cell

    def _cell(self, lift: Lift, value: Any) -> int | str | None:
        if lift == Lift.ANY:
            return self._cell(Lift.TEXT, self._as_text(value))
        if isinstance(value, Object):
            return {Lift.START: value.start, Lift.SIZE: value.size}.get(lift)
        if lift == Lift.PRODUCT:
            return _product(value) if isinstance(value, list) and value else None
        if lift == Lift.FLAG:
            return 1 if value is True else None
        if lift == Lift.TEXT and isinstance(value, bytes):
            text = value.decode(errors="replace")
            self.tally["not_utf8"] += text.encode() != value
            return text
        if lift not in _SCALES or not isinstance(value, bytes | Number):
            return None
        number = scaled(value.text if isinstance(value, Number) else value, _SCALES[lift])
        if number is None:
            return None
        if lift != Lift.INT:
            return min(max(number, -INT64_MAX), INT64_MAX)
        return same_bits(number) if abs(number) < 2**64 else None

    def _as_text(self, value: Any) -> Any:
        if isinstance(value, Object | Array):
            return self.data[value.start : value.start + value.size]
        if isinstance(value, bool):
            return b"true" if value else b"false"
        return value.text if isinstance(value, Number) else value


def _product(sides: list[Any]) -> int | None:
    product = 1
    for side in sides:
        if not isinstance(side, Number) or not side.text.isdigit() or len(side.text.lstrip(b"0")) > 10:
            return None
        if (number := int(side.text.lstrip(b"0") or 0)) >= 2**31 or (product := product * number) > INT64_MAX:
            return None
    return product
