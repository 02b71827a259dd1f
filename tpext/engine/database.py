"""One timeline in one DuckDB database: a file, or several merged."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from tpext.engine import contract, sqltext
from tpext.engine.builder import Builder
from tpext.engine.model import Model, stage
from tpext.engine.notices import Notices
from tpext.engine.statement import NO_ROWS, Statement
from tpext.errors import InputError, QueryError
from tpext.options import Options
from tpext.sources import Part
from tpext.text import did_you_mean

_MISSING_TABLE = re.compile(r'Table with name "?(\w+)"? does not exist')


class Database:
    """Safe to query from several threads: tables are built under a lock, and queries run outside it."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, parts: Sequence[Part], options: Options
    ) -> None:
        self.name = " + ".join(part.name for part in parts)
        self.connection = connection
        self._lock = threading.RLock()
        self._builder = Builder(connection, options)
        self._model = Model(self._builder, options)
        with self._building():
            stage(self._builder, parts, options)
        self._notices = Notices(parts, self._builder.scopes)

    def build(self, names: Iterable[str]) -> None:
        """Builds those of the names that are tables or macros of the model."""
        with self._building():
            for name in sorted(names):
                if name in self._model.steps:
                    self._model.publish(name)
                elif name in self._builder.macros:
                    self._builder.macro(name, self._model.resolve)

    def execute(self, statement: Statement) -> duckdb.DuckDBPyRelation:
        """A statement's rows, on a cursor of their own. A query runs when they are read."""
        self.build(sqltext.words(statement.sql))
        with query_errors():
            cursor = self.connection.cursor()
            relation = cursor.sql(statement.sql, params=statement.arguments or None)
            return cursor.sql(NO_ROWS) if relation is None else relation

    def rows(self, sql: str, **arguments: Any) -> list[tuple[Any, ...]]:
        """All rows of a small query."""
        with query_errors():
            return self.execute(Statement(sql, arguments, [])).fetchall()

    def warnings(self) -> list[str]:
        """What has been lost, repaired or shifted, of all that is not yet reported."""
        with self._building():
            return self._notices.take()

    def lacks(self, needs: Sequence[str]) -> list[str]:
        """Why this trace cannot feed an analysis with these needs, and how to capture one that can."""
        with self._building():
            rows = self._model.rows("SELECT name, note FROM capability WHERE NOT recorded") if needs else []
        notes = dict(rows)
        return [
            f"{self.name}: no {need.replace('_', ' ')}: {notes[need]}" for need in needs if need in notes
        ][:1]

    def close(self) -> None:
        with self._lock:
            self._builder.scopes.clear()
            self._builder.cursor.close()
            self.connection.close()

    @contextmanager
    def _building(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (duckdb.Error, RuntimeError, OverflowError, OSError) as error:
                _raise_interrupt(error)
                raise InputError(self.name, f"cannot be loaded: {one_line(error)}") from error
            except MemoryError:
                raise InputError(self.name, "out of memory; try --memory-limit") from None


@contextmanager
def query_errors() -> Iterator[None]:
    """Turns what DuckDB raises for a query into a one-line error of ours."""
    try:
        yield
    except duckdb.Error as error:
        _raise_interrupt(error)
        if missing := _MISSING_TABLE.search(str(error)):
            hint = did_you_mean(missing[1].lower(), contract.public_tables())
            raise QueryError(f"there is no table {missing[1]}{hint}") from error
        raise QueryError(one_line(error)) from error


def _raise_interrupt(error: Exception) -> None:
    if isinstance(error, duckdb.InterruptException) or str(error).endswith(
        ("Interrupted!", "Query interrupted")
    ):
        raise KeyboardInterrupt from None


def one_line(error: Exception) -> str:
    """DuckDB's message without the excerpt of the query that follows it."""
    message = str(error).removeprefix("Invalid Input Error: ")  # as from an analysis that calls error()
    return " ".join(re.split(r"\n\s*LINE \d+:|\n\s*Candidate functions", message)[0].split())[:500]
