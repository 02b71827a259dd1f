"""What `tokenize` is asked for, and what it reports."""

from array import array
from enum import IntEnum
from typing import NamedTuple


class Lift(IntEnum):
    """How a JSON value becomes a cell. A value of another type leaves the cell as it is."""

    TEXT = 0  # a string
    INT = 1  # a number, or a string that holds one; up to 2^64, with the same bits
    MICROS = 2  # the same in microseconds, as exact nanoseconds; clamped to 64 bits
    FLAG = 3  # 1 for true
    START = 4  # where an object starts in the data
    SIZE = 5  # its length in bytes
    PRODUCT = 6  # that of a list of whole numbers, as of a grid's sides, if all are below 2^31 and it is below 2^63
    MILLIS = 7  # as MICROS, from milliseconds
    ANY = 8  # a string, or the JSON of any other value but null


# A column, the keys that lead to its value, and how to read that. Several may share a column or a path.
Field = tuple[str, tuple[str, ...], Lift]


class Tally(NamedTuple):
    end: int  # the offset after the list's bracket, or else after its last whole record
    is_closed: int
    repaired: int
    broken: int
    unkeyed: int  # records that lack the first field, but for empty ones
    cut_bytes: int
    not_utf8: int
    largest: int  # the size of the largest record
    is_too_deep: int
    next: int  # the offset at which it left off
    taken: int  # how many ids it has used

    @staticmethod
    def unpack(packed: bytes) -> "Tally":
        return Tally(*array("q", packed))

    def then(self, later: "Tally") -> "Tally":
        """The tally of both, where a later call went on from this one's `next`."""
        summed = Tally(*map(sum, zip(self, later, strict=True)))
        end = later.end if later.end > self.next else self.end
        return summed._replace(end=end, largest=max(self.largest, later.largest), next=later.next)
