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

from tpext import sqltext
from tpext.errors import QueryError, UsageError
from tpext.options import DIALECTS, Options
from tpext.query import names
from tpext.query.library import Analysis, Library
from tpext.query.script import AnalysisScript, Script, all_parameters, check_arguments, with_defaults

if TYPE_CHECKING:
    from tpext.dialect.interpreter import Interpreter
    from tpext.traces.timeline import Timeline

_DECLARED = re.compile(r"\b(?:include|create|replace|drop)\s+perfetto\s+\w|\busing\s+span_\w*join\b", re.I)
_IMPLIED = re.compile(
    r"\b([a-z_]\w*\s*!|extract_arg|iif|trace_(?:start|end|dur)|(?:ancestor|descendant)_slice|slice_is_ancestor"
    r"|(?:following|preceding|directly_connected)_flow)\s*\(",
    re.I,
)


def declares_perfetto(sql: str) -> bool:
    return bool(_DECLARED.search(sqltext.masked(sql)))


class Dialects:
    """Turns each query of a session into a script for DuckDB."""

    def __init__(self, options: Options, timelines: "Sequence[Timeline]", library: Library) -> None:
        self._is_sandboxed = options.sandbox
        self.choose(options.dialect)
        self._timelines, self._library = timelines, library
        self._interpreter: Interpreter | None = None
        self._lock = threading.Lock()
        self._last = "duckdb"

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

    def script(self, analysis: Analysis, arguments: Mapping[str, Any], notes: list[str]) -> Script:
        """Adds a line to `notes` when `auto` changes the dialect without being told to."""
        if self._library.is_stock(analysis):
            return AnalysisScript(analysis, self._library, arguments)
        last, told = self._last, len(notes)
        dialect = self._detect(analysis.sql, notes) if self.dialect == "auto" else self.dialect
        if dialect == "duckdb":
            return AnalysisScript(analysis, self._library, arguments)
        try:
            return self.translate(analysis, arguments)
        except QueryError:
            # Both dialects have extract_arg. What PerfettoSQL cannot read of such a query is DuckDB's.
            signs = {sign.lower() for sign in _IMPLIED.findall(sqltext.masked(analysis.sql))}
            if self.dialect != "auto" or signs != {"extract_arg"} or not sqltext.is_one_query(analysis.sql):
                raise
            if self._own_name(analysis.sql, sqltext.masked(analysis.sql)):
                raise
        del notes[told:]
        self._last = last
        return AnalysisScript(analysis, self._library, arguments)

    def translate(self, analysis: Analysis, arguments: Mapping[str, Any]) -> Script:
        """Takes it as PerfettoSQL."""
        with self._lock:
            return self._translate(analysis, arguments)

    def _detect(self, sql: str, notes: list[str]) -> str:
        text = sqltext.masked(sql)
        is_declared = declares_perfetto(sql)
        sign = implied[1] + "()" if (implied := _IMPLIED.search(text)) else self._own_name(sql, text)
        last, self._last = self._last, "perfetto" if is_declared or sign else "duckdb"
        if self._last != last and not is_declared:
            how = f"as PerfettoSQL, since it uses {sign}" if sign else "as DuckDB SQL, unlike the one before"
            notes.append(f"this query ran {how}; the two differ in /, LIKE and row order, so choose a dialect")
        return self._last

    def _own_name(self, sql: str, text: str) -> str | None:
        """A table or function in the query that only PerfettoSQL knows."""
        if not self._interpreter:
            return None
        used = list(names.scan(sql).tables) + re.findall(r"(\w+)\s*\(", text.lower())
        used += re.findall(r"\bdrop\s+(?:table|view)\s+(?:if\s+exists\s+)?(\w+)", text.lower())
        return min(set(used) & {*self.tables(), *self._interpreter.catalog.functions}, default=None)

    def _translate(self, analysis: Analysis, arguments: Mapping[str, Any]) -> Script:
        from tpext.dialect.backend import Backend
        from tpext.dialect.interpreter import Interpreter
        from tpext.dialect.values import constant

        self._interpreter = self._interpreter or Interpreter(Backend(self._timelines, self._library))
        sql = with_defaults(analysis, arguments)
        check_arguments(analysis, sqltext.parameters(sql) | all_parameters(analysis, self._library).keys(), arguments)
        translated = self._interpreter.run(sql, {name: constant(value) for name, value in arguments.items()})
        return Script(translated, analysis.needs)
