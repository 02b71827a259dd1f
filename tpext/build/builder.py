"""The DuckDB database, and the cursor that builds tables in it."""

import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

import duckdb

from tpext.base import scratch
from tpext.base.options import Options
from tpext.base.sqltext import literal
from tpext.build import arrow
from tpext.build.steps import read_steps
from tpext.decode import Frame, core
from tpext.process import spill
from tpext.process.interrupts import new_cursor

# Each operator of a query takes some blocks for each thread, which cannot be spilled.
_BYTES_PER_THREAD = 125_000_000

_connections: "set[weakref.ref[duckdb.DuckDBPyConnection]]" = set()


def connect(options: Options, path: str = ":memory:", read_only: bool = False) -> duckdb.DuckDBPyConnection:
    """A database that downloads nothing and writes nothing into the working directory."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "asof_loop_join_threshold": 0,  # a nested loop is quadratic where the planner's estimate is too low
        "python_enable_replacements": False,
        "temp_directory": scratch.lasting_path(),
    }
    if size := spill.duckdb_bytes():
        config |= {"memory_limit": f"{size}B", "threads": _threads_for(size)}
    if options.threads:
        config["threads"] = options.threads
    connection = duckdb.connect(path, read_only, config)
    _connections.add(weakref.ref(connection, _connections.discard))
    return connection


def _threads_for(size: int) -> int:
    return max(1, min(os.cpu_count() or 1, size // _BYTES_PER_THREAD))


def _keep_inherited() -> None:
    """A fork has none of DuckDB's threads, and crashes if it ends a database, which joins them."""
    import ctypes

    for held in _connections.copy():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(held()))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_keep_inherited)


class Builder:
    """Public tables go into the schema `main`, and all else into `private`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, options: Options) -> None:
        # A namespace adds its own. These are known from the start, as sources and stored traces both call them.
        shared = read_steps("model") + read_steps("sources/mixins/api_names")
        self.macros = {step.name: step for step in shared if step.kind == "MACRO"}
        self.connection, self.cursor = connection, new_cursor(connection, is_shared=True)
        self.cursor.execute(
            "CREATE SCHEMA private; USE private; SET enable_progress_bar = false; SET streaming_buffer_size = '16MB'"
        )
        # Making a relation binds its query, and reading it does so again. So one relation, made once, serves all.
        self.cursor.execute("SET VARIABLE streamed = 'SELECT 1'")
        self._streamed = self.cursor.sql("FROM query(getvariable('streamed'))")
        self._is_ordered = True
        self._memory_bytes: int | None = None
        self._chooses_threads = bool(spill.duckdb_bytes()) and not options.threads
        self._progress = options.progress
        self._made_macros: set[str] = set()
        self._row_counts: dict[str, int] = {}

    def follow_limit(self) -> None:
        """The process's memory limit changes as other traces are opened and closed."""
        if (size := spill.duckdb_bytes()) != self._memory_bytes:
            self.cursor.execute(f"SET memory_limit = '{size}B'" if size else "RESET memory_limit").complete()
            if size and self._chooses_threads:
                self.cursor.execute(f"SET threads = {_threads_for(size)}").complete()
            self._memory_bytes = size

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        self._keep_order(True)
        return self.cursor.execute(query).fetchall()

    def stream(self, query: str, is_ordered: bool = True) -> Any:
        """A query's rows as an Arrow stream, to be read before the next call."""
        self._keep_order(is_ordered)
        self.cursor.execute(f"SET VARIABLE streamed = {literal(query)}")
        return self._streamed

    def _keep_order(self, is_ordered: bool) -> None:
        if is_ordered != self._is_ordered:
            self.cursor.execute(f"SET SESSION preserve_insertion_order = {is_ordered}")
            self._is_ordered = is_ordered

    def column_types(self, relation: str) -> dict[str, str]:
        rows = self.cursor.sql(f"FROM {relation}")
        return dict(zip(rows.columns, map(str, rows.types), strict=True))

    def table(self, name: str, query: str) -> str:
        self._progress.start(f"building {name.rpartition('.')[2]}")
        [(self._row_counts[name],)] = self.rows(f"CREATE OR REPLACE TABLE {name} AS {query}")
        return name

    def gather(self, name: str, query: str, arguments: dict[str, Any] | None = None) -> Frame:
        """A query's rows, in no order: DuckDB streams on one thread if it has to keep one."""
        self._progress.start(f"building {name}")
        self._keep_order(False)
        return core.gather(self.cursor.sql(query, params=arguments) if arguments else self.stream(query, False))

    def show(self, name: str, frame: Frame) -> None:
        """Makes a frame the view `private.NAME`."""
        self.cursor.execute(f"CREATE OR REPLACE VIEW private.{name} AS FROM {self.register(f'{name}_rows', frame)}")

    def forget(self, name: str, frame: Frame) -> None:
        """Undoes `show`."""
        self.cursor.execute(f"DROP VIEW private.{name}")
        arrow.unregister(self.cursor, f"{name}_rows", frame)

    def register(self, name: str, frame: Frame) -> str:
        return arrow.register(self.cursor, name, frame)

    def macro(self, name: str, resolve: Callable[[str], str]) -> None:
        if name not in self._made_macros:
            self.cursor.execute(f"CREATE MACRO IF NOT EXISTS main.{name}{resolve(self.macros[name].body)}")
            self._made_macros.add(name)

    def is_filled(self, relation: str, column: str) -> bool:
        if self._row_counts.get(relation) == 0 or (relation in self._row_counts and not column):
            return bool(self._row_counts[relation])
        condition = f"WHERE {column} IS NOT NULL" if column else ""
        return bool(self.rows(f"SELECT 1 FROM {relation} {condition} LIMIT 1"))
