"""Frames into DuckDB without a copy."""

from typing import Any

import duckdb

from tpext.decode import ColumnType, Frame
from tpext.sqltext import identifier

# DuckDB has no public way to learn an Arrow stream's size. If this private one goes, plans get worse and
# results stay the same.
try:
    from duckdb._sources import ArrowScanSource as _Source
except ImportError:
    _Source = object  # type: ignore[assignment,misc]

_SQL_TYPES = {
    ColumnType.INT: "BIGINT",
    ColumnType.REAL: "DOUBLE",
    ColumnType.TEXT: "VARCHAR",
    ColumnType.BYTES: "BLOB",
}


class _Sized(_Source):
    """A frame that tells the planner its size, without which joins are ordered blindly."""

    schema_is_stable = True

    def __init__(self, frame: Frame) -> None:
        self.obj = frame

    def rows(self) -> int:
        return len(self.obj)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.obj.__arrow_c_stream__()


def register(connection: duckdb.DuckDBPyConnection, name: str, frame: Frame) -> str:
    """Makes a view that every cursor sees. Gives a query for it that hides how narrow the integers are."""
    connection.from_arrow(_Sized(frame)).create_view(name)
    columns = (
        f"{identifier(column)}::{_SQL_TYPES[ColumnType(kind)]} AS {identifier(column)}"
        for column, kind, _ in frame.describe()
    )
    return f"SELECT {', '.join(columns)} FROM private.{name}"
