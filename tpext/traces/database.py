"""One DuckDB database, whose tables are built when a statement first reads them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from typing import Any, TypeVar

import duckdb

from tpext.base import scratch
from tpext.base.errors import Error, InputError
from tpext.base.options import Options
from tpext.build import contract
from tpext.build.builder import Builder, connect
from tpext.build.model import Model
from tpext.decode import Frame, core
from tpext.process.interrupts import new_cursor
from tpext.process.spill import shortage
from tpext.process.threads import Once, TeamLock
from tpext.query import sandbox
from tpext.query.script import NO_ROWS, AnalysisScript, Computed, Script, Statement
from tpext.replay import ROUTINES, Reader
from tpext.replay.reader import Record, records
from tpext.traces.faults import one_line, query_errors, raise_if_interrupted
from tpext.traces.transfer import append_rows, columns_of, create_table

Cursor = duckdb.DuckDBPyConnection
T = TypeVar("T")

_MOST_COMPUTED = 256


def _run(cursor: Cursor, statement: Statement, is_last: bool) -> duckdb.DuckDBPyRelation | None:
    if is_last:
        return cursor.sql(statement.sql, params=statement.arguments or None)
    cursor.execute(statement.sql, statement.arguments or None).complete()
    return None


class Database(ABC):
    """Safe to query from several threads: tables are built under a lock, and queries run outside it.

    The lock's holder starts threads of its own, which build side by side.
    """

    def __init__(self, name: str, options: Options) -> None:
        self.name, self._options = name, options
        self._lock = TeamLock()
        self._opened: Model | None = None
        self._read_only: duckdb.DuckDBPyConnection | None = None
        self._computed: Once[Frame] = Once()
        self._last_used: dict[Hashable, int] = {}
        self._uses = count()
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
                    sandbox.lock(model.builder.connection, *Builder.SETTINGS)
                self._opened = model
            return self._opened

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._model.builder.connection

    def _renew(self, model_on: Callable[[Builder], Model]) -> None:
        """Builds each table again when it is next read. The user's own tables stay."""
        with self._lock:
            self._computed = Once()
            self._opened = self._opened and model_on(self._opened.builder)

    def build(self, names: Iterable[str]) -> None:
        """Builds those of the names that are tables or macros of the model."""
        model = self._model
        with self._building():
            model.builder.follow_limit()
            for name in model.builder.macros.keys() & names:
                model.builder.macro(name, model.resolve)
            tables = sorted(name for name in model.steps.keys() & names if not model.is_published(name))
            model.builder.together(model.publish, tables)

    def with_each_table(self, work: Callable[[contract.Table, Cursor], T]) -> list[T]:
        """Does work on each public table as soon as it is built, several at once, each with a cursor of its own."""

        def one(table: contract.Table) -> T:
            self.build([table.name])
            with closing(new_cursor(self.connection)) as cursor:
                return work(table, cursor)

        with self._lock:
            return self._model.builder.together(one, contract.public_tables().values())

    def execute(self, script: Script, cursor: Cursor | None = None) -> duckdb.DuckDBPyRelation:
        """Runs the statements in turn, by default on a cursor of their own. A last query runs when it is read."""
        with query_errors():
            own = cursor or new_cursor(self.connection)
            self._forget_oldest()
            for position, text in enumerate(script.texts, 1):
                statement = script.statement(text, own, self._model.steps, self._is_empty)
                needed = statement._replace(reads=statement.reads | {"capability"}) if script.needs else statement
                self._prepare(needed, own, self._count_faults)
                self._options.progress.start("running the query")
                if self._options.sandbox:
                    own.execute(f"{'ROLLBACK; ' * (position > 1)}BEGIN TRANSACTION READ ONLY")
                elif statement.is_long and cursor is None:
                    own.execute(f"CREATE TEMP TABLE result AS {statement.sql}", statement.arguments or None).complete()
                    statement = Statement("FROM temp.result", {}, frozenset())
                rows = _run(own, statement, is_last=position == len(script.texts))
            return own.sql(NO_ROWS) if rows is None else rows

    def _count_faults(self) -> None:  # noqa: B027 (only a decoded trace has any left to count)
        """Makes a start on what the warnings after a query need."""

    def _is_empty(self, table: str) -> bool:
        with self._building():
            return table in self._model.steps and not self._model.has(table)

    def frames(self, script: AnalysisScript, names: Iterable[str]) -> dict[str, Frame]:
        """The rows of parts with `-- native:`, under a script's arguments."""
        with query_errors(), closing(new_cursor(self.connection)) as cursor:
            parts = {name: script.computed(cursor, name) for name in names}
            with self._lock:
                return dict(zip(parts, self._model.builder.together(self._frame, parts.values()), strict=True))

    def _prepare(self, statement: Statement, cursor: Cursor, *alongside: Callable[[], None]) -> None:
        """Builds all that a statement reads."""
        if self._options.sandbox:
            sandbox.check(cursor, statement.sql, self._model.builder.macros)
        parts = [partial(self._frame, part) for part in statement.inputs]
        with self._lock:
            self._model.builder.at_once(partial(self.build, statement.reads), *parts, *alongside)

    def _frame(self, computed: Computed | str) -> Frame:
        """The rows of a native step, or of a part with `-- native:`."""
        if isinstance(computed, str):
            with self._building():
                return self._model.frame(computed)
        self._last_used[computed.name] = next(self._uses)
        return self._computed.get(computed.name, partial(self._compute, computed))

    def _compute(self, computed: Computed) -> Frame:
        with closing(new_cursor(self.connection)) as cursor:

            def own_rows() -> Frame:
                self._prepare(computed.statement, cursor)
                return self._gathered(computed.name, computed.statement)

            inputs = [partial(self._frame, other) for other in computed.others]
            *others, rows = self._model.builder.at_once(*inputs, own_rows)
        if routine := ROUTINES.get(computed.routine):
            frame = routine(self._reader(computed.script), rows)
        else:
            frame = getattr(core, computed.routine)(rows, *others)
        self._model.builder.show(computed.name, frame)
        return frame

    def _forget_oldest(self) -> None:
        """Only the latest parts with `-- native:` are kept."""
        with self._lock:
            for name in sorted(self._computed.done, key=self._last_used.__getitem__)[:-_MOST_COMPUTED]:
                self._model.builder.forget(str(name), self._computed.pop(name))
                del self._last_used[name]

    def _gathered(self, name: str, statement: Statement) -> Frame:
        return self._model.builder.gather(name.rpartition("_")[0], statement.sql, statement.arguments)

    def _reader(self, script: AnalysisScript) -> Reader:
        def gather(inner: AnalysisScript) -> Frame:
            with query_errors(), closing(new_cursor(self.connection)) as cursor:
                statement = inner.statement(inner.texts[0], cursor, self._model.steps, self._is_empty)
                self._prepare(statement, cursor)
                return self._gathered("advice_", statement)

        return Reader(
            self.graph(), script.library, script.arguments, gather, self.has_rows, self._model.builder.together
        )

    def has_rows(self, table: str) -> bool:
        with self._building():
            return self._model.has(table)

    def graph(self) -> "core.Graph":
        with self._building():
            return self._model.native.graph()

    @contextmanager
    def pricing(self, script: AnalysisScript, name: str) -> Iterator[tuple[Reader, Record]]:
        """What the routine of a part would be given, for pricing several traces. This one is held meanwhile."""
        with self._lock, closing(new_cursor(self.connection)) as cursor:
            with query_errors():
                computed = script.computed(cursor, name)
                self._prepare(computed.statement, cursor)
                [setting] = records(self._gathered(computed.name, computed.statement))
            yield self._reader(script), setting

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
            self._computed = Once()
            if model:
                model.builder.close()
            if self._read_only:
                self._read_only.close()

    @contextmanager
    def _building(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (duckdb.Error, RuntimeError, OverflowError, OSError) as error:
                raise_if_interrupted(error)
                raise InputError(self.name, f"cannot be loaded: {one_line(error)}") from error
            except MemoryError:
                raise InputError(self.name, shortage()) from None
