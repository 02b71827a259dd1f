"""Chooses between DuckDB's SQL and PerfettoSQL. Only a query in PerfettoSQL imports sqlglot.

script     text: lists and macros             interpreter   CREATE, INCLUDE, DROP
parser     text to a tree                     catalog       what a name stands for
queries, select, joins                        a tree to a `Relation` in DuckDB's SQL
expressions, calls, functions, aggregates     a tree to a `Value` in DuckDB's SQL
"""

import re
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tpext.base import sqltext
from tpext.base.errors import UsageError
from tpext.base.options import DIALECTS, Options
from tpext.query.library import Analysis, Library
from tpext.query.script import AnalysisScript, Script, all_parameters, check_arguments, with_defaults

if TYPE_CHECKING:
    from tpext.perfettosql.interpreter import Interpreter
    from tpext.traces.timeline import Timeline

_PERFETTO_STATEMENT = re.compile(r"(?:\A|;)\s*(?:include|create(?:\s+or\s+replace)?|drop)\s+perfetto\s", re.I)


def declares_perfetto(sql: str) -> bool:
    return bool(_PERFETTO_STATEMENT.search(sqltext.masked(sql)))


class Dialects:
    """Turns each query of a session into a script for DuckDB."""

    def __init__(self, options: Options, timelines: "Sequence[Timeline]", library: Library) -> None:
        self._is_sandboxed = options.sandbox
        self.choose(options.dialect)
        self._timelines, self._library = timelines, library
        self._interpreter: Interpreter | None = None
        self._lock = threading.Lock()

    def choose(self, dialect: str) -> None:
        if dialect not in DIALECTS:
            raise UsageError(f"there is no dialect {dialect}; the dialects are {', '.join(DIALECTS)}")
        if self._is_sandboxed and dialect == "perfetto":
            raise UsageError("the sandbox takes only DuckDB's SQL, since PerfettoSQL scripts keep state")
        self.dialect = "duckdb" if self._is_sandboxed else dialect

    def tables(self) -> list[str]:
        """The tables and views that PerfettoSQL has, beyond those of the trace."""
        return self._interpreter.table_names() if self._interpreter else []

    def columns(self, table: str) -> list[tuple[str, str]]:
        """The names and types in one of `tables`."""
        with self._lock:
            return self._interpreter.columns(table) if self._interpreter else []

    def script(self, analysis: Analysis, arguments: Mapping[str, Any]) -> Script:
        is_perfetto = declares_perfetto(analysis.sql) if self.dialect == "auto" else self.dialect == "perfetto"
        if is_perfetto and not self._library.is_stock(analysis):
            return self.translate(analysis, arguments)
        return AnalysisScript(analysis, self._library, arguments)

    def translate(self, analysis: Analysis, arguments: Mapping[str, Any]) -> Script:
        """Takes it as PerfettoSQL."""
        from tpext.perfettosql.backend import Backend
        from tpext.perfettosql.interpreter import Interpreter
        from tpext.perfettosql.values import constant

        sql = with_defaults(analysis, arguments)
        check_arguments(analysis, sqltext.parameters(sql) | all_parameters(analysis, self._library).keys(), arguments)
        with self._lock:
            self._interpreter = self._interpreter or Interpreter(Backend(self._timelines, self._library))
            translated = self._interpreter.run(sql, {name: constant(value) for name, value in arguments.items()})
        return Script(translated, analysis.needs)
