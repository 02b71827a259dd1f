"""Protobuf's wire format, in Python. Unlike a full parser it gives the fields before a fault."""

from collections.abc import Iterator
from typing import NamedTuple

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5


class MalformedError(Exception):
    pass


class CutError(MalformedError):
    """The bytes end inside a field."""


class Field(NamedTuple):
    number: int
    wire: int
    value: int  # unsigned; for BYTES, the length
    end: int

    @property
    def start(self) -> int:
        """Where the bytes of a BYTES field start."""
        return self.end - self.value


def read_scalar(data: bytes | memoryview, at: int, end: int, wire: int = VARINT) -> tuple[int, int]:
    """The unsigned value at `at`, and the position after it."""
    if wire != VARINT:
        after = at + (8 if wire == FIXED64 else 4)
        if after > end:
            raise CutError
        return int.from_bytes(data[at:after], "little"), after
    value = 0
    for shift in range(0, 70, 7):
        if at == end:
            raise CutError
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value % 2**64, at
    raise MalformedError


def fields(data: bytes | memoryview, at: int, end: int) -> Iterator[Field]:
    while at < end:
        key, at = read_scalar(data, at, end)
        number, wire = key >> 3, key & 7
        if not number or key >= 2**32 or wire not in (VARINT, FIXED64, BYTES, FIXED32):
            raise MalformedError
        value, at = read_scalar(data, at, end, VARINT if wire == BYTES else wire)
        if wire == BYTES:
            at += value
            if at > end:
                raise CutError
        yield Field(number, wire, value, at)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def signed(value: int, bits: int = 64) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)
