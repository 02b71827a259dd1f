"""One timeline in one DuckDB database: a file, or several merged."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import duckdb

from tpext.engine import contract, sandbox, sqltext
from tpext.engine.builder import Builder
from tpext.engine.model import Model, stage
from tpext.engine.notices import Notices
from tpext.engine.statement import NO_ROWS, Statement
from tpext.engine.steps import read_steps
from tpext.errors import Error, InputError, QueryError
from tpext.interrupts import new_cursor
from tpext.options import Options
from tpext.sources import Part
from tpext.text import did_you_mean

_MISSING_TABLE = re.compile(r'Table with name "?(\w+)"? does not exist')


class Database(ABC):
    """Safe to query from several threads: tables are built under a lock, and queries run outside it."""

    def __init__(self, name: str, options: Options) -> None:
        self.name, self._options = name, options
        self.is_aligned = options.align
        self.first_id = 0  # what was added to its ids, if it is stored with other traces
        self._lock = threading.RLock()
        self._opened: Model | None = None
        self._is_closed = False

    @abstractmethod
    def _open(self) -> Model:
        """Sets up the DuckDB database, on first use."""

    @abstractmethod
    def warnings(self) -> list[str]:
        """What has been lost, repaired or shifted, of all that is not yet reported."""

    @property
    def _model(self) -> Model:
        with self._building():
            if self._is_closed:
                raise Error("the trace is closed")
            if self._opened is None:
                model = self._open()
                if self._options.sandbox:
                    sandbox.lock(model.builder.connection)
                self._opened = model
            return self._opened

    @property
    def _builder(self) -> Builder:
        return self._model.builder

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._builder.connection

    def borrowed(self) -> "AbstractContextManager[Database]":
        """This trace for one visit, as in a loop over very many. What the visit opens, it closes."""
        return nullcontext(self)

    def build(self, names: Iterable[str]) -> None:
        """Builds those of the names that are tables or macros of the model."""
        with self._building():
            for name in sorted(names):
                if name in self._model.steps:
                    self._model.publish(name)
                elif name in self._builder.macros:
                    self._builder.macro(name, self._model.resolve)

    def execute(self, statement: Statement, cursor: duckdb.DuckDBPyConnection | None = None) -> duckdb.DuckDBPyRelation:
        """A statement's rows, on a cursor of their own. A query runs when they are read."""
        self.build(sqltext.words(statement.sql))
        self._options.progress.start("running the query")
        with query_errors():
            cursor = cursor or new_cursor(self.connection)
            if self._options.sandbox:
                sandbox.check(cursor, statement.sql, self._builder.macros)
            relation = cursor.sql(statement.sql, params=statement.arguments or None)
            return cursor.sql(NO_ROWS) if relation is None else relation

    def rows(self, sql: str, **arguments: Any) -> list[tuple[Any, ...]]:
        """All rows of a small query."""
        with query_errors():
            return self.execute(Statement(sql, arguments, [])).fetchall()

    def lacks(self, needs: Sequence[str]) -> list[str]:
        """Why this trace cannot feed an analysis with these needs, and how to capture one that can."""
        with self._building():
            rows = self._model.rows("SELECT name, note FROM capability WHERE NOT recorded") if needs else []
        notes = dict(rows)
        return [f"{self.name}: no {need.replace('_', ' ')}: {notes[need]}" for need in needs if need in notes][:1]

    def close(self) -> None:
        with self._lock:
            model, self._opened, self._is_closed = self._opened, None, True
            if model:
                model.builder.scopes.clear()
                model.builder.cursor.close()
                model.builder.connection.close()

    @contextmanager
    def _building(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (duckdb.Error, RuntimeError, OverflowError, OSError) as error:
                raise_if_interrupted(error)
                raise InputError(self.name, f"cannot be loaded: {one_line(error)}") from error
            except MemoryError:
                raise InputError(self.name, "out of memory; try --memory-limit") from None


class DecodedDatabase(Database):
    """A file, or several merged, whose tables the model builds."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, parts: Sequence[Part], options: Options) -> None:
        super().__init__(" + ".join(part.name for part in parts), options)
        self._connection, self._parts = connection, parts
        self._notices = Notices(parts, self._builder.scopes)

    def _open(self) -> Model:
        builder = Builder(self._connection, self._options)
        model = Model(builder, self._options, read_steps("model") + read_steps("blocks"))
        stage(builder, self._parts, self._options)
        return model

    def warnings(self) -> list[str]:
        with self._building():
            return self._notices.take()


@contextmanager
def query_errors() -> Iterator[None]:
    """Turns what DuckDB raises for a query into a one-line error of ours."""
    try:
        yield
    except RuntimeError as error:
        raise_if_interrupted(error)
        raise
    except duckdb.Error as error:
        raise_if_interrupted(error)
        if missing := _MISSING_TABLE.search(str(error)):
            hint = did_you_mean(missing[1].lower(), contract.public_tables())
            raise QueryError(f"there is no table {missing[1]}{hint}") from error
        raise QueryError(one_line(error)) from error


def raise_if_interrupted(error: Exception) -> None:
    if isinstance(error, duckdb.InterruptException) or str(error).endswith(("Interrupted!", "Query interrupted")):
        raise KeyboardInterrupt from None


def one_line(error: Exception) -> str:
    """DuckDB's message without the excerpt of the query that follows it."""
    message = str(error).removeprefix("Invalid Input Error: ")  # as from an analysis that calls error()
    return " ".join(re.split(r"\n\s*LINE \d+:|\n\s*Candidate functions", message)[0].split())[:500]
