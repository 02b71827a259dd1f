"""One DuckDB database, whose tables are built when a statement first reads them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any

import duckdb

from tpext.base import scratch
from tpext.base.errors import Error, InputError
from tpext.base.options import Options
from tpext.build import contract
from tpext.build.builder import Builder, connect
from tpext.build.model import Model
from tpext.decode import Frame, core
from tpext.process.interrupts import lent, new_cursor
from tpext.process.spill import shortage
from tpext.query import sandbox
from tpext.query.script import NO_ROWS, AnalysisScript, Computed, Script, Statement
from tpext.replay import ROUTINES, Reader
from tpext.replay.reader import Record, records
from tpext.traces.faults import one_line, query_errors, raise_if_interrupted
from tpext.traces.transfer import append_rows, columns_of, create_table

Cursor = duckdb.DuckDBPyConnection

_MOST_COMPUTED = 256


def _run(cursor: Cursor, statement: Statement, is_last: bool) -> duckdb.DuckDBPyRelation | None:
    if is_last:
        return cursor.sql(statement.sql, params=statement.arguments or None)
    cursor.execute(statement.sql, statement.arguments or None).complete()
    return None


class Database(ABC):
    """Safe to query from several threads: tables are built under a lock, and queries run outside it."""

    def __init__(self, name: str, options: Options) -> None:
        self.name, self._options = name, options
        self._lock = threading.RLock()
        self._opened: Model | None = None
        self._read_only: duckdb.DuckDBPyConnection | None = None
        self._computed: dict[str, Frame] = {}
        self._is_closed = False

    @abstractmethod
    def _open(self) -> Model:
        """Sets up the DuckDB database, on first use."""

    @property
    def _model(self) -> Model:
        with self._building():
            if self._is_closed:
                raise Error("the trace is closed")
            if self._opened is None:
                model = self._open()
                if self._options.sandbox:
                    sandbox.lock(model.builder.connection, "memory_limit", "threads")  # for `follow_limit`
                self._opened = model
            return self._opened

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._model.builder.connection

    def _renew(self, model_on: Callable[[Builder], Model]) -> None:
        """Builds each table again when it is next read. The user's own tables stay."""
        with self._lock:
            self._computed.clear()
            self._opened = self._opened and model_on(self._opened.builder)

    def build(self, names: Iterable[str]) -> None:
        """Builds those of the names that are tables or macros of the model."""
        model = self._model
        with self._building():
            model.builder.follow_limit()
            for name in sorted(names):
                if name in model.steps:
                    model.publish(name)
                elif name in model.builder.macros:
                    model.builder.macro(name, model.resolve)

    def execute(self, script: Script, cursor: Cursor | None = None) -> duckdb.DuckDBPyRelation:
        """Runs the statements in turn, by default on a cursor of their own. A last query runs when it is read."""
        with query_errors():
            own = cursor or new_cursor(self.connection)
            for position, text in enumerate(script.texts, 1):
                statement = script.statement(text, own, self._model.steps, self._is_empty)
                self._prepare(statement, own)
                self._options.progress.start("running the query")
                if self._options.sandbox:
                    own.execute(f"{'ROLLBACK; ' * (position > 1)}BEGIN TRANSACTION READ ONLY")
                elif statement.is_long and cursor is None:
                    own.execute(f"CREATE TEMP TABLE result AS {statement.sql}", statement.arguments or None).complete()
                    statement = Statement("FROM temp.result", {}, frozenset())
                rows = _run(own, statement, is_last=position == len(script.texts))
            return own.sql(NO_ROWS) if rows is None else rows

    def _is_empty(self, table: str) -> bool:
        with self._building():
            return table in self._model.steps and not self._model.has(table)

    def frames(self, script: AnalysisScript, names: Iterable[str]) -> dict[str, Frame]:
        """The rows of parts with `-- native:`, under a script's arguments."""
        with query_errors(), closing(new_cursor(self.connection)) as cursor:
            return {name: self._frame(script.computed(cursor, name), cursor) for name in names}

    def _prepare(self, statement: Statement, cursor: Cursor) -> None:
        """Builds all that a statement reads."""
        if self._options.sandbox:
            sandbox.check(cursor, statement.sql, self._model.builder.macros)
        self.build(statement.reads)
        for computed in statement.inputs:
            self._frame(computed, cursor)

    def _frame(self, computed: Computed | str, cursor: Cursor) -> Frame:
        """The rows of a native step, or of a part with `-- native:`. The latest of those are kept."""
        with self._lock, lent(self._model.builder.cursor):
            if isinstance(computed, str):
                with self._building():
                    return self._model.frame(computed)
            if (frame := self._computed.pop(computed.name, None)) is None:
                others = [self._frame(other, cursor) for other in computed.others]
                self._prepare(computed.statement, cursor)
                if routine := ROUTINES.get(computed.routine):
                    rows = self._gathered(computed.name, computed.statement)
                    frame = routine(self._reader(computed.script, cursor), rows)
                else:
                    frame = getattr(core, computed.routine)(self._gathered(computed.name, computed.statement), *others)
                self._model.builder.show(computed.name, frame)
            self._computed[computed.name] = frame
            if len(self._computed) > _MOST_COMPUTED:
                self._model.builder.forget(oldest := next(iter(self._computed)), self._computed.pop(oldest))
            return frame

    def _gathered(self, name: str, statement: Statement) -> Frame:
        return self._model.builder.gather(name.rpartition("_")[0], statement.sql, statement.arguments)

    def _reader(self, script: AnalysisScript, cursor: Cursor) -> Reader:
        def gather(inner: AnalysisScript) -> Frame:
            with query_errors():
                statement = inner.statement(inner.texts[0], cursor, self._model.steps, self._is_empty)
                self._prepare(statement, cursor)
                return self._gathered("advice_", statement)

        return Reader(self.graph(), script.library, script.arguments, gather, self.has_rows)

    def has_rows(self, table: str) -> bool:
        with self._building():
            return self._model.has(table)

    def graph(self) -> "core.Graph":
        with self._building():
            return self._model.native.graph()

    @contextmanager
    def pricing(self, script: AnalysisScript, name: str) -> Iterator[tuple[Reader, Record]]:
        """What the routine of a part would be given, for pricing several traces. This one is held meanwhile."""
        with self._lock, lent(self._model.builder.cursor), closing(new_cursor(self.connection)) as cursor:
            with query_errors():
                computed = script.computed(cursor, name)
                self._prepare(computed.statement, cursor)
                [setting] = records(self._gathered(computed.name, computed.statement))
            yield self._reader(script, cursor), setting

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """All rows of a small query that reads only tables."""
        with query_errors():
            return self.execute(Script(sql)).fetchall()

    def lend_connection(self) -> duckdb.DuckDBPyConnection:
        """A connection with every public table. In the sandbox it is to a copy, which DuckDB has open read-only."""
        with self._building():
            self.build(contract.public_tables())
            if self._options.sandbox and self._read_only is None:
                self._read_only = self._read_only_copy()
            return self._read_only or self.connection

    def _read_only_copy(self) -> duckdb.DuckDBPyConnection:
        """DuckDB cannot open a database in memory read-only, but goes on reading a file that has been removed."""
        with scratch.folder() as folder:
            path = f"{folder}/memory.duckdb"
            with closing(connect(self._options, path)) as draft:
                for name in contract.public_tables():
                    rows = self.execute(Script(f'FROM "{name}"'))
                    create_table(draft, f'"{name}"', columns_of(rows))
                    append_rows(draft, f'"{name}"', rows)
            connection = connect(self._options, path, read_only=True)
        sandbox.lock(connection)
        return connection

    def close(self) -> None:
        with self._lock:
            model, self._opened, self._is_closed = self._opened, None, True
            self._computed.clear()
            if model:
                model.builder.cursor.close()
                model.builder.connection.close()
            if self._read_only:
                self._read_only.close()

    @contextmanager
    def _building(self) -> Iterator[None]:
        with self._lock:
            try:
                with lent(self._opened.builder.cursor) if self._opened else nullcontext():
                    yield
            except (duckdb.Error, RuntimeError, OverflowError, OSError) as error:
                raise_if_interrupted(error)
                raise InputError(self.name, f"cannot be loaded: {one_line(error)}") from error
            except MemoryError:
                raise InputError(self.name, shortage()) from None
