"""The DuckDB database, and the cursors that build tables in it."""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import duckdb

from tpext.base import scratch
from tpext.base.options import Options
from tpext.base.sqltext import literal
from tpext.build import arrow
from tpext.build.steps import read_steps
from tpext.decode import Frame, core
from tpext.process import spill
from tpext.process.interrupts import lent, new_cursor
from tpext.process.threads import Once, check_wanted, side_by_side

A = TypeVar("A")
T = TypeVar("T")

# Each operator of a query takes some blocks for each thread, which cannot be spilled.
_BYTES_PER_THREAD = 125_000_000
# More statements at once than this add to the peak of memory and save no time.
_MOST_STATEMENTS, _MOST_WAITING = 4, 64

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


class _Cursor:
    """A cursor that builds, for one thread at a time."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.own = new_cursor(connection, is_shared=True)
        self.own.execute(
            "USE private; SET enable_progress_bar = false; SET streaming_buffer_size = '16MB';"
            "SET VARIABLE streamed = 'SELECT 1'"
        )
        # Making a relation binds its query, and reading it does so again. So one relation, made once, serves all.
        self.streamed = self.own.sql("FROM query(getvariable('streamed'))")
        self._is_ordered = True

    def keep_order(self, is_ordered: bool) -> None:
        if is_ordered != self._is_ordered:
            self.own.execute(f"SET SESSION preserve_insertion_order = {is_ordered}")
            self._is_ordered = is_ordered


class Builder:
    """Public tables go into the schema `main`, and all else into `private`. Several threads may build at once."""

    # The settings that it changes as it goes, which the sandbox must leave open.
    SETTINGS = ("enable_progress_bar", "memory_limit", "preserve_insertion_order", "streaming_buffer_size", "threads")

    def __init__(self, connection: duckdb.DuckDBPyConnection, options: Options) -> None:
        # A namespace adds its own. These are known from the start, as sources and stored traces both call them.
        shared = read_steps("model") + read_steps("sources/mixins/api_names")
        self.macros = {step.name: step for step in shared if step.kind == "MACRO"}
        self.connection = connection
        connection.execute("CREATE SCHEMA private")
        self._cores = min(options.cores, _MOST_STATEMENTS)
        self._turns = threading.Semaphore(self._cores)
        self._idle: list[_Cursor] = []
        self._memory_bytes: int | None = None if spill.duckdb_bytes() else 0
        self._chooses_threads = bool(spill.duckdb_bytes()) and not options.threads
        self._progress = options.progress
        self._made_macros: Once[None] = Once()
        self._row_counts: dict[str, int] = {}

    def together(self, work: Callable[[A], T], items: Iterable[A]) -> list[T]:
        """`map` for work that builds. Each item gets a thread, as most will wait for a table that another builds.

        Under a memory limit they take turns, since each statement holds memory that cannot be spilled.
        """
        is_alone = self._cores == 1 or spill.duckdb_bytes()
        return side_by_side(work, items, 1 if is_alone else _MOST_WAITING)

    def at_once(self, *works: Callable[[], Any]) -> list[Any]:
        return self.together(lambda work: work(), works)

    @contextmanager
    def _turn(self) -> Iterator[_Cursor]:
        """Its holder must build nothing else meanwhile, or all turns could wait for each other."""
        with self._turns:
            check_wanted()
            try:
                cursor = self._idle.pop()
            except IndexError:
                cursor = _Cursor(self.connection)
            try:
                with lent(cursor.own):
                    yield cursor
            finally:
                self._idle.append(cursor)

    def follow_limit(self) -> None:
        """The process's memory limit changes as other traces are opened and closed."""
        if (size := spill.duckdb_bytes()) != self._memory_bytes:
            self.run(f"SET memory_limit = '{size}B'" if size else "RESET memory_limit")
            if size and self._chooses_threads:
                self.run(f"SET threads = {_threads_for(size)}")
            self._memory_bytes = size

    def run(self, statement: str) -> None:
        with self._turn() as cursor:
            cursor.own.execute(statement).complete()

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self._turn() as cursor:
            cursor.keep_order(True)
            return cursor.own.execute(query).fetchall()

    def column_types(self, relation: str) -> dict[str, str]:
        with self._turn() as cursor:
            rows = cursor.own.sql(f"FROM {relation}")
            return dict(zip(rows.columns, map(str, rows.types), strict=True))

    def table(self, name: str, query: str) -> str:
        self._progress.start(f"building {name.rpartition('.')[2]}")
        [(self._row_counts[name],)] = self.rows(f"CREATE OR REPLACE TABLE {name} AS {query}")
        return name

    def gather(self, name: str, query: str, arguments: dict[str, Any] | None = None, in_order: bool = False) -> Frame:
        """A query's rows, by default in no order: DuckDB streams on one thread if it has to keep one."""
        self._progress.start(f"building {name}")
        with self._turn() as cursor:
            cursor.keep_order(in_order)
            if arguments:
                return core.gather(cursor.own.sql(query, params=arguments))
            cursor.own.execute(f"SET VARIABLE streamed = {literal(query)}")
            return core.gather(cursor.streamed)

    def show(self, name: str, frame: Frame) -> None:
        """Makes a frame the view `private.NAME`."""
        self.run(f"CREATE OR REPLACE VIEW private.{name} AS FROM {self.register(f'{name}_rows', frame)}")

    def forget(self, name: str, frame: Frame) -> None:
        """Undoes `show`."""
        self.run(f"DROP VIEW private.{name}; {arrow.removal(f'{name}_rows', frame)}")

    def register(self, name: str, frame: Frame) -> str:
        with self._turn() as cursor:
            return arrow.register(cursor.own, name, frame)

    def macro(self, name: str, resolve: Callable[[str], str]) -> None:
        self._made_macros.get(
            name, lambda: self.run(f"CREATE MACRO IF NOT EXISTS main.{name}{resolve(self.macros[name].body)}")
        )

    def is_filled(self, relation: str, column: str) -> bool:
        if self._row_counts.get(relation) == 0 or (relation in self._row_counts and not column):
            return bool(self._row_counts[relation])
        condition = f"WHERE {column} IS NOT NULL" if column else ""
        return bool(self.rows(f"SELECT 1 FROM {relation} {condition} LIMIT 1"))

    def close(self) -> None:
        while self._idle:
            self._idle.pop().own.close()
        self.connection.close()
