"""The DuckDB database, and the cursor that builds tables in it."""

import os
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import duckdb

from tpext.decode import Frame, core
from tpext.engine import arrow
from tpext.engine.steps import Step
from tpext.interrupts import new_cursor
from tpext.memory import DUCKDB_SHARE
from tpext.options import Options

if TYPE_CHECKING:
    from tpext.engine.scope import Scope


def connect(options: Options) -> duckdb.DuckDBPyConnection:
    """An empty database that downloads nothing and writes nothing into the working directory."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "asof_loop_join_threshold": 0,  # a nested loop is quadratic where the planner's estimate is too low
        "python_enable_replacements": False,
        "temp_directory": os.path.join(tempfile.gettempdir(), f"tpext-{os.urandom(8).hex()}"),
    }
    if options.memory_limit:
        config["memory_limit"] = f"{int(options.memory_limit * DUCKDB_SHARE)}B"
    if options.threads:
        config["threads"] = options.threads
    return duckdb.connect(config=config)


class Builder:
    """Public tables go into the schema `main`, and all else into `private`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, options: Options) -> None:
        self.scopes: dict[str, Scope] = {}
        self.macros: dict[str, Step] = {}
        self.connection, self.cursor = connection, new_cursor(connection)
        self.cursor.execute(
            "CREATE SCHEMA private; USE private; SET enable_progress_bar = false;SET streaming_buffer_size = '16MB'"
        )
        self._progress = options.progress
        self._made_macros: set[str] = set()
        self._row_counts: dict[str, int] = {}

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.cursor.execute(query).fetchall()

    def stream(self, query: str) -> Any:
        return arrow.Rows(self.cursor, query)

    def table(self, name: str, query: str) -> str:
        self._progress.start(f"building {name.rpartition('.')[2]}")
        [(self._row_counts[name],)] = self.rows(f"CREATE OR REPLACE TABLE {name} AS {query}")
        return name

    def gather(self, name: str, query: str) -> Frame:
        """A query's rows, in no order: DuckDB streams on one thread if it has to keep one."""
        self._progress.start(f"building {name}")
        self.cursor.execute("SET SESSION preserve_insertion_order = false")
        try:
            return core.gather(self.stream(query))
        finally:
            self.cursor.execute("SET SESSION preserve_insertion_order = true")

    def register(self, name: str, frame: Frame) -> str:
        return f"({arrow.register(self.cursor, name, frame)})"

    def macro(self, name: str, resolve: Callable[[str], str]) -> None:
        if name not in self._made_macros:
            self.cursor.execute(f"CREATE OR REPLACE MACRO main.{name}{resolve(self.macros[name].body)}")
            self._made_macros.add(name)

    def is_filled(self, relation: str, column: str) -> bool:
        if self._row_counts.get(relation) == 0 or (relation in self._row_counts and not column):
            return bool(self._row_counts[relation])
        condition = f"WHERE {column} IS NOT NULL" if column else ""
        return bool(self.rows(f"SELECT 1 FROM {relation} {condition} LIMIT 1"))
