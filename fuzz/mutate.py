"""Well-formed traces with hostile content: extreme values, missing fields, repeated ids and events."""

import json
import random
import re
import sqlite3
import struct
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from fuzz.corpus import is_protobuf
from tpext.decode import wire
from tpext.sources import nsight, xplane
from tpext.sources.inputs import Input
from tpext.sources.perfetto import fields

INTEGERS = [
    sign * size
    for sign in (1, -1)
    for size in (
        1,
        2**31,
        2**32,
        2**53,
        10**15,
        39 * 10**14,
        10**18,
        39 * 10**17,
        2**62 - 1,
        2**63 - 1,
        2**63,
    )
]
REALS = [0.0, -0.0, 0.5, -1.5, 1e308, -1e308, 5e-324, 1e19, float("inf"), float("nan")]
TEXTS = [
    *("", " ", "\0", "'\"\\", "%", "a.b[0]", "é😀", "0x", "-1", "9" * 30, "1e999", "nan", "{", "[]", "null"),
    *('{"a":[1,{"b":1e999}],"c":99999999999999999999}', "x" * 300, "ProfilerStep#", "wait_primitive"),
    *("B|1|a", "E|1", "C|1|a|1e999", "C|99999999999999999999|a|1", "S|1|a|99999999999999999999", "B|"),
]
# Times in JSON are in microseconds or milliseconds, so these lie just within what a source accepts.
_JSON_NUMBERS = [
    *INTEGERS,
    0,
    4611686018427387,
    -4611686018427387,
    39 * 10**11,
    -39 * 10**11,
    1e308,
    1e-9,
    2**64,
]
_ENVELOPE = [
    fields.Field(number, "", kind, None, [])
    for number, kind in (
        (8, "uint64"),
        (10, "uint32"),
        (13, "uint32"),
        (58, "uint32"),
        (79, "int32"),
        (98, "uint32"),
    )
]
_PACKED = {"double": "<d", "float": "<f", "fixed64": "<Q", "sfixed64": "<Q", "fixed32": "<I"}
_JSON_SCALAR = re.compile(r'"(?:[^"\\\n]|\\.)*"(?!\s*:)|(?<![\w"])-?\d[\d.]*(?![\w"])')
_JSON_MEMBER = re.compile(r'"[\w ]+" ?: ?(?:"[^"\n]*"|[-\d.]+|\[[-\d, ]*\]) ?,')


def varint(value: int) -> bytes:
    return wire.varint(value % 2**64)


def encode(number: int, value: int | str | bytes) -> bytes:
    """One protobuf field."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | wire.BYTES) + varint(len(content)) + content


class Mutator:
    """`rate` is the share of values that become extreme. Most others stay small, so that ids meet."""

    def __init__(self, seed: int, rate: float) -> None:
        self.random, self.rate = random.Random(seed), rate

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def mutate(self, trace: bytes, copies: int = 1) -> bytes:
        """Each event `copies` times on average, each time with other faults."""
        if trace.startswith(nsight.MAGIC):
            return self._changed_database(trace, copies)
        if xplane.claims(Input("", trace)):
            return self._changed_plane(trace, {1: "plane"}, copies)
        if is_protobuf(trace):
            packets = [trace[field.start : field.end] for field in wire.fields(trace, 0, len(trace))]
            return b"".join(encode(1, self._changed("TracePacket", one)) for one in self._repeated(packets, copies))
        first, *lines, last = [*trace.decode().splitlines(), ""]
        return "\n".join(map(self._changed_line, [first, *self._repeated(lines, copies), last])).encode()

    def _extreme(self) -> int | str:
        return self.random.choice(TEXTS) if self._chance(0.2) else min(self.random.choice([0, *INTEGERS]), 2**63 - 1)

    def _changed_database(self, trace: bytes, copies: int) -> bytes:
        with closing(sqlite3.connect(":memory:")) as old, closing(sqlite3.connect(":memory:")) as new:
            old.deserialize(trace)
            for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                rows = old.execute(f"SELECT * FROM {table}")
                columns = [
                    f'"{name}"' if not self._chance(self.rate / 3) else f"no_{name}" for name, *_ in rows.description
                ]
                new.execute(f"CREATE TABLE {table}({', '.join(columns)})")
                for row in self._repeated(rows.fetchall(), copies):
                    cells = [
                        self.random.choice([None, self._extreme()]) if self._chance(self.rate) else one for one in row
                    ]
                    new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", cells)
            return new.serialize()

    def _changed_plane(self, message: bytes, known: Mapping[int, Any], copies: int) -> bytes:
        result = b""
        for field in wire.fields(message, 0, len(message)):
            kind = known.get(field.number)
            value = message[field.start : field.end] if field.wire == wire.BYTES else field.value
            if isinstance(kind, str) and isinstance(value, bytes):
                for one in self._repeated([value], copies if kind == "line_event" else 1):
                    result += encode(field.number, self._changed_plane(one, xplane.MESSAGES[kind], copies))
            elif not self._chance(self.rate / 3):
                result += encode(field.number, self._extreme() if self._chance(self.rate / 2) else value)
        return result

    def _repeated(self, items: list[Any], copies: int) -> Iterator[Any]:
        for item in items:
            is_event = not isinstance(item, str) or "{" in item
            yield from [item] * (self.random.randint(1, 2 * copies - 1) if is_event else 1)

    def _changed_line(self, line: str) -> str:
        def scalar(match: re.Match[str]) -> str:
            if not self._chance(self.rate if match[0][0] != '"' else self.rate / 2):
                return re.sub(r"\d+", inner_number, match[0]) if match[0][0] == '"' else match[0]
            pool: list[Any] = _JSON_NUMBERS if match[0][0] != '"' else TEXTS
            return json.dumps(self.random.choice(pool if self._chance(0.85) else [*TEXTS, 1, None, True, [], {}]))

        def inner_number(match: re.Match[str]) -> str:
            return str(abs(self.random.choice([*INTEGERS, 10**30]))) if self._chance(self.rate) else match[0]

        line = _JSON_MEMBER.sub(lambda match: "" if self._chance(self.rate / 3) else match[0], line)
        return re.sub(r"\d+", inner_number, line) if "[profiling]" in line else _JSON_SCALAR.sub(scalar, line)

    def _changed(self, kind: str, message: bytes) -> bytes:
        known, result, start = {field.number: field for field in _fields(kind)}, b"", 0
        for found in wire.fields(message, 0, len(message)):
            piece, field, start = message[start : found.end], known.get(found.number), found.end
            if self._chance(self.rate / 3):
                continue
            if field and field.type not in fields.SCALARS:
                piece = encode(field.number, self._changed(field.type, message[found.start : found.end]))
            elif field and self._chance(self.rate):
                piece = self._field(field, 0, is_extreme=self._chance(0.8))
            result += piece
        if kind != "TracePacket" and self._chance(self.rate):
            result += self._field(self.random.choice(_fields(kind)), 2, self._chance(0.5))
        return result

    def packets(self, count: int) -> bytes:
        """A Perfetto trace of random packets, over every field that tpext reads."""
        payloads = [field for field in fields.messages()["TracePacket"] if self._chance(0.6)]
        payloads += [field for field in payloads if field.name in ("track_event", "ftrace_events")] * 5
        trace = encode(1, encode(10, 1) + encode(13, 1))
        for _ in range(count):
            packet = encode(8, self.random.randrange(1000)) * self._chance(0.97) + encode(10, 1)
            for field in (
                *(one for one in _ENVELOPE if self._chance(self.rate)),
                self.random.choice(payloads),
            ):
                packet += self._field(field, 0, self._chance(0.5 if field in _ENVELOPE else 0))
            trace += encode(1, packet)
        return trace

    def _field(self, field: fields.Field, depth: int, is_extreme: bool) -> bytes:
        choice = self.random.choice
        if field.type not in fields.SCALARS:
            return encode(field.number, self._message(field.type, depth + 1))
        if field.type in ("string", "bytes"):
            return encode(field.number, choice(TEXTS if is_extreme or field.name == "buf" else "abc"))
        number = choice(INTEGERS) if is_extreme else self.random.randrange(5)
        if field.name == "phase":
            number = ord(choice("BEXiIbenstfCMRSTFpv()NODP"))
        if not (layout := _PACKED.get(field.type)):
            return encode(field.number, number)
        value = choice(REALS) if field.type == "double" else number % 2 ** (8 * struct.calcsize(layout))
        wire_type = wire.FIXED64 if struct.calcsize(layout) == 8 else wire.FIXED32
        return varint(field.number << 3 | wire_type) + struct.pack(layout, value)

    def _message(self, kind: str, depth: int) -> bytes:
        known = _fields(kind)
        if kind == "FtraceEvent" and not self._chance(self.rate):  # a time, a thread and one content
            content = self.random.choice(known[2:])
            return encode(1, self.random.randrange(1000)) + b"".join(
                self._field(field, depth, False) for field in (known[1], content)
            )
        share = self.random.choice((0.15, 0.4) if len(known) > 12 else (0.3, 0.7, 1))
        return b"".join(
            self._field(field, depth, self._chance(self.rate))
            for field in known
            if (field.type in fields.SCALARS or depth < 5) and self._chance(0.8 if field.name in _VITAL else share)
            for _ in range(self.random.randint(1, 2) if field.table else 1)
        )


_VITAL = {"type", "track_uuid", "uuid", "event_id", "duration", "timestamp", "iid", "pid", "event"}


def _fields(kind: str) -> list[fields.Field]:
    return fields.messages()[kind] + (_ENVELOPE if kind == "TracePacket" else [])
