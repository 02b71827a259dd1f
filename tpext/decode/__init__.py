"""Wire formats and row algorithms. Nothing here knows about GPUs.

`core` is the native module where it was built, and its plain Python reference elsewhere.
"""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tpext.decode.frame import ColumnType, Frame

if TYPE_CHECKING:
    from tpext.decode import _native as core
else:
    try:
        if os.environ.get("TPEXT_NO_NATIVE"):
            raise ImportError
        from tpext.decode import _native as core
    except ImportError:
        from tpext.decode import reference as core

IS_NATIVE = core.__name__.endswith("_native")

__all__ = ["IS_NATIVE", "ColumnType", "Frame", "core", "frame_of", "rows_of"]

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
