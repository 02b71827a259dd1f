"""What `pack` is told to write for each row."""

from enum import IntEnum
from typing import NamedTuple

from tpext.decode.frame import ArrowStream


class Kind(IntEnum):
    VARINT = 0
    FIXED64 = 1  # an integer, or a double
    TEXT = 2  # a string, or an integer in decimal
    BYTES = 3  # `constant`, as it is
    MESSAGE = 4  # `inner`, unless that comes to nothing
    EACH = 5  # `inner`, for each of the sorted `rows` whose first column equals the cell
    # Where these two apply, they write `inner` in place of the ops that follow.
    CASE = 6  # if the cell is the text `constant`, or that is empty
    ROW = 7  # if the cell numbers one of `rows`, which count from `tag`; `inner` reads that row


class Op(NamedTuple):
    """It writes nothing where its column is null. BYTES and MESSAGE need no column."""

    kind: Kind
    tag: int = 0
    column: str | None = None
    inner: "tuple[Op, ...]" = ()
    constant: bytes = b""
    rows: ArrowStream | None = None
