"""Loaded traces and the library of analyses: what the Python API and every command run queries on."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tpext.decode import IS_NATIVE
from tpext.dialect import Dialects
from tpext.engine import sqltext
from tpext.engine.library import Analysis, Library
from tpext.engine.statement import Statement, bases
from tpext.errors import Error, QueryError
from tpext.interrupts import new_cursor
from tpext.loading import open_traces
from tpext.options import Options
from tpext.sources.inputs import Openable

if TYPE_CHECKING:
    from tpext.engine.result import Result

_SLOW_PATH = (
    "the native core is not built, so the slow Python reference reads the trace; "
    "install a C compiler and reinstall tpext"
)


class Session:
    def __init__(
        self, files: Sequence[Openable], options: Options, folders: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        self.library = Library(folders)
        self.options = options
        self.traces = open_traces(files, options)
        self.databases = self.traces.members
        self.dialects = Dialects(options, self.databases, self.library)
        self._cursors: list[Any] = [None] * len(self.databases)
        self._pending = [_SLOW_PATH] if not IS_NATIVE and not self.traces.is_stored else []
        self._lock = threading.Lock()

    def keep_cursors(self) -> None:
        """Lets temporary tables and settings last from query to query. Each then ends the one before."""
        if not self.traces.is_dataset:
            self._cursors = [new_cursor(database.connection) for database in self.databases]

    def run(self, query: str | os.PathLike[str] | Analysis, arguments: Mapping[str, Any] | None = None) -> "Result":
        """Runs a .sql file, an analysis or SQL text on each trace, or on all at once."""
        if not self.databases:
            raise Error("the trace is closed")
        is_trusted = not self.options.sandbox
        analysis = query if isinstance(query, Analysis) else self.library.find(query, is_trusted)
        if not sqltext.words(analysis.sql):
            raise QueryError(f"{analysis.name or 'the query'} holds no statement")
        notes: list[str] = []
        try:
            return self._run(analysis, arguments or {}, notes)
        except QueryError as error:
            is_named = str(error).startswith(analysis.name)
            raise QueryError(str(error) if is_named else f"{analysis.name}: {error}") from error.__cause__
        finally:
            with self._lock:
                self._pending += notes

    def _run(self, analysis: Analysis, arguments: Mapping[str, Any], notes: list[str]) -> "Result":
        from tpext.engine.result import Result

        statement = self.dialects.prepare(analysis, arguments, notes)
        if self._sees_all(analysis, statement):
            return Result(analysis, [self.traces.run_on_all(analysis, self.library, arguments, notes)])
        if self.traces.is_dataset:
            return Result(analysis, [self.traces.run_on_each(statement, notes)])
        try:
            relations = [
                one.execute(statement, cursor) for one, cursor in zip(self.databases, self._cursors, strict=True)
            ]
        except QueryError:
            # A database saved from several traces has a column `trace`, which no one of them has.
            is_for_all = "trace" in sqltext.words(analysis.sql) and not statement.is_translated
            if not (is_for_all and self.traces.has_distinct_ids):
                raise
            return Result(analysis, [self.traces.run_on_all(analysis, self.library, arguments, notes)])
        for database in self.databases:
            notes += database.lacks(statement.needs)
        labels = [database.name for database in self.databases]
        return Result(analysis, relations, labels if len(labels) > 1 else ())

    def _sees_all(self, analysis: Analysis, statement: Statement) -> bool:
        if statement.is_translated:
            return False
        if any(one.compares_traces for one in (analysis, *bases(analysis, self.library).values())):
            return True
        return self.traces.is_dataset and not self.library.holds(analysis)

    def duckdb_rows(self, sql: str) -> list[tuple[Any, ...]]:
        """A small query where the user's DuckDB SQL runs, or for the first of several traces."""
        database = self.traces if self.traces.is_dataset else self.databases[0]
        return database.execute(Statement(sql, {}, []), self._cursors[0]).fetchall()

    def warnings(self) -> list[str]:
        """What the user should be told, and has not been yet."""
        with self._lock:
            pending, self._pending = self._pending, []
        return (self.traces.warnings() if self.databases else []) + pending

    def close(self) -> None:
        self.databases = []
        self.traces.close()
