"""Protobuf from Arrow, a column at a time, which spares a large trace a Python object for each field.

A struct is a message whose keys are its fields' names, a list is a repeated field, and a null is left out.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.descriptor import FieldDescriptor

_VARINT, _FIXED64, _BYTES = 0, 1, 2
_NOTHING = pa.scalar(b"", pa.large_binary())
_BYTE = pa.array([bytes([value]) for value in range(256)], pa.large_binary())


def encode_field(values: pa.Array, field: Any) -> pa.Array:
    """The bytes of each value as this field of a message, with its tag; null for a null."""
    if pa.types.is_list(values.type):
        # Slicing a list leaves all its items in place.
        first, last = values.offsets[0], values.offsets[-1]
        items = encode_field(values.values[first.as_py() : last.as_py()], field).fill_null(_NOTHING)
        return pc.binary_join(pa.ListArray.from_arrays(pc.subtract(values.offsets, first), items), _NOTHING)
    if values.null_count == len(values):
        return pa.nulls(len(values), pa.large_binary())
    if field.type in (FieldDescriptor.TYPE_MESSAGE, FieldDescriptor.TYPE_STRING):
        body = _message(values, field.message_type) if field.message_type else values.cast(pa.large_binary())
        return _join(_tag(field, _BYTES), _varint(pc.binary_length(body)), body)
    if field.type in (FieldDescriptor.TYPE_DOUBLE, FieldDescriptor.TYPE_FIXED64):
        number = values.cast(pa.float64() if field.type == FieldDescriptor.TYPE_DOUBLE else pa.uint64())
        return _join(_tag(field, _FIXED64), number.view(pa.binary(8)).cast(pa.large_binary()))
    return _join(_tag(field, _VARINT), _varint(values))


def _message(values: pa.Array, descriptor: Any) -> pa.Array:
    """Keys that start with an underscore are the query's own."""
    fields = [
        encode_field(column, descriptor.fields_by_name[key.name]).fill_null(_NOTHING)
        for key, column in zip(values.type, values.flatten(), strict=True)
        if not key.name.startswith("_")
    ]
    return pc.if_else(values.is_valid(), _join(*fields), pa.scalar(None, pa.large_binary()))


def _varint(numbers: pa.Array) -> pa.Array:
    """Seven bits a byte, lowest first, with the top bit set on all but the last. A negative takes all 64."""
    rest = numbers.cast(pa.uint64(), safe=False)
    seven, top = pa.scalar(7, pa.uint64()), pa.scalar(0x80, pa.uint64())
    pieces, is_due = [], None
    while is_due is None or pc.any(is_due).as_py():
        goes_on = pc.greater_equal(rest, top)
        low = pc.bit_wise_and(rest, pa.scalar(0x7F, pa.uint64()))
        piece = _BYTE.take(pc.if_else(goes_on, pc.bit_wise_or(low, top), low))
        pieces.append(piece if is_due is None else pc.if_else(is_due, piece, _NOTHING))
        rest, is_due = pc.shift_right(rest, seven), goes_on
    return _join(*pieces)


def _tag(field: Any, wire_type: int) -> pa.Scalar:
    return _varint(pa.array([field.number << 3 | wire_type]))[0]


def _join(*parts: pa.Array | pa.Scalar) -> pa.Array:
    return pc.binary_join_element_wise(*parts, _NOTHING)
