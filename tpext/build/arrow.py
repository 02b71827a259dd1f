"""Frames into DuckDB, large ones without a copy."""

from typing import Any

import duckdb

from tpext.base.sqltext import identifier
from tpext.decode import ColumnType, Frame

# DuckDB has no public way to learn an Arrow stream's size. If this private one goes, plans get worse and
# results stay the same.
try:
    from duckdb._sources import ArrowScanSource as _Source
except ImportError:
    _Source = object  # type: ignore[assignment,misc]

# A query over a table takes a millisecond less to plan, which is what it costs to copy a frame of this size.
MOST_COPIED_ROWS = 2048
_SQL_TYPES = dict(enumerate(("BIGINT", "DOUBLE", "VARCHAR", "BLOB")))  # by `ColumnType`


class _Sized(_Source):
    """A frame that tells the planner its size, without which joins are ordered blindly."""

    schema_is_stable = True

    def __init__(self, frame: Frame) -> None:
        self.obj = frame

    def rows(self) -> int:
        return len(self.obj)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.obj.__arrow_c_stream__()


def without_rows(frame: Frame) -> str:
    """What stands for an empty frame after FROM. It takes no statement, and the planner drops all that reads it."""
    nulls = ", ".join(f"NULL::{_SQL_TYPES[kind]} AS {identifier(name)}" for name, kind, _ in frame.describe())
    return f"(SELECT {nulls} WHERE false)"


def register(connection: duckdb.DuckDBPyConnection, name: str, frame: Frame) -> str:
    """Lets every cursor read a frame, with integers of 64 bits. Gives the SQL that stands for it after FROM."""
    replaced = [
        f"{identifier(column) if is_set else 'NULL'}::{_SQL_TYPES[kind]} AS {identifier(column)}"
        for column, kind, is_set in frame.describe()
        if kind == ColumnType.INT or not is_set  # a constant is not scanned, and the planner drops what tests it
    ]
    casts = f"REPLACE ({', '.join(replaced)})" if replaced else ""
    if len(frame) > MOST_COPIED_ROWS:
        connection.from_arrow(_Sized(frame)).create_view(name)
        return f"(SELECT * {casts} FROM private.{name})"
    connection.register("copied_frame", _Sized(frame))
    connection.execute(f"CREATE OR REPLACE TABLE private.{name} AS SELECT * {casts} FROM copied_frame")
    return f"private.{name}"


def removal(name: str, frame: Frame) -> str:
    """The statement that undoes `register`."""
    return f"DROP {'VIEW' if len(frame) > MOST_COPIED_ROWS else 'TABLE'} private.{name}"
