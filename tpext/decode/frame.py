"""What the native core takes and gives."""

from enum import IntEnum
from typing import Any, Protocol

# No time is further from zero, so that a difference of two fits 64 bits.
LARGEST_TIME = 4 * 10**18


class ColumnType(IntEnum):
    INT = 0
    REAL = 1
    TEXT = 2
    BYTES = 3


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class Frame(ArrowStream, Protocol):
    """A table that DuckDB and pyarrow read in place. Integers may be of any width."""

    def __len__(self) -> int: ...

    def describe(self) -> list[tuple[str, int, bool]]:
        """Each column's name, its `ColumnType`, and whether a value was ever set in it."""
        ...

    def count(self, column: str, /) -> int:
        """How many of a column's cells are not null."""
        ...

    def repairs(self) -> int:
        """How many texts were not UTF-8 in the stream that it was gathered from."""
        ...

    def repeats(self, column: str, /) -> bool:
        """Whether an integer column has a value twice."""
        ...

    def values(self, column: str, /) -> list[Any]: ...
