"""Rows from one DuckDB database into a table of another, as an Arrow stream and without pyarrow."""

import re
from collections.abc import Sequence
from typing import Any

import duckdb

from tpext.base.sqltext import identifier, literal
from tpext.traces.faults import query_errors

_WRAPPING = re.compile(r"\A.*'_incoming' failed: (?:\w+Exception: )?")


def columns_of(rows: duckdb.DuckDBPyRelation) -> list[tuple[str, str]]:
    return list(zip(rows.columns, map(str, rows.types), strict=True))


def create_table(cursor: duckdb.DuckDBPyConnection, table: str, columns: Sequence[tuple[str, str]]) -> None:
    """A table in `temp` lives as long as its cursor. A name that comes again gets a number."""
    nulls = ", ".join(f"NULL::{kind} AS {identifier(name)}" for name, kind in columns)
    kind = "TEMP TABLE" if table.startswith("temp.") else "TABLE"
    with query_errors():
        cursor.execute(f"CREATE OR REPLACE {kind} {table} AS SELECT {nulls} WHERE false")


def append_rows(
    cursor: duckdb.DuckDBPyConnection, table: str, rows: duckdb.DuckDBPyRelation, label: str | None = None
) -> None:
    """A label goes before each row."""
    leading = "" if label is None else f"{literal(label)}, "
    with query_errors():
        try:
            cursor.register("_incoming", _Stream(rows))
            cursor.execute(f"INSERT INTO {table} SELECT {leading}* FROM _incoming")
        except duckdb.Error as error:
            # A fault of the query comes wrapped in words about the stream.
            raise type(error)(_WRAPPING.sub("", str(error))) from error
        cursor.unregister("_incoming")


class _Stream:
    """Hides that the rows are a relation, which only its own database may read."""

    def __init__(self, rows: duckdb.DuckDBPyRelation) -> None:
        self._rows = rows

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._rows.__arrow_c_stream__()
