"""Wire formats and row algorithms, in the native `core`. Nothing here knows about GPUs."""

from collections.abc import Iterable, Sequence
from typing import Any

from tpext.decode import _native as core
from tpext.decode.frame import ColumnType, Frame

__all__ = ["ColumnType", "Frame", "core", "frame_of", "rows_of"]

_TYPES = {int: ColumnType.INT, float: ColumnType.REAL, str: ColumnType.TEXT}


def frame_of(columns: dict[str, type], rows: Iterable[Sequence[Any]] = ()) -> Frame:
    """A small table from Python rows. Column types are `int`, `float` or `str`."""
    listed = list(rows)
    return core.frame(
        [(name, _TYPES[kind], [row[i] for row in listed]) for i, (name, kind) in enumerate(columns.items())]
    )


def rows_of(frame: Frame, *columns: str) -> list[tuple[Any, ...]]:
    """The rows of a small table, as Python values."""
    return list(zip(*(frame.values(name) for name in columns), strict=True))
