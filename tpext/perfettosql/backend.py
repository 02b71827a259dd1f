"""Runs translated SQL on the database of every trace."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tpext.base import sqltext
from tpext.build.steps import read_steps
from tpext.perfettosql.values import HOME, Kind
from tpext.process.interrupts import new_cursor
from tpext.query.library import Library, parse
from tpext.query.script import AnalysisScript

if TYPE_CHECKING:
    from tpext.traces.timeline import Timeline

_HELPER_CALL = re.compile(rf"\b{HOME}\.(_\w+)\(")


class Backend:
    def __init__(self, timelines: "Sequence[Timeline]", library: Library) -> None:
        self._timelines, self._library = timelines, library
        self._missing_helpers = {step.name: step.body for step in read_steps("perfettosql")}
        # A database of its own, since a saved one is read-only and must not get a script's tables.
        self.run(f"ATTACH IF NOT EXISTS ':memory:' AS {HOME} (READ_WRITE)")

    def with_helpers(self, sql: str) -> str:
        """Makes the helper macros that `sql` calls, and gives it back."""
        for name in _HELPER_CALL.findall(sql):
            if body := self._missing_helpers.get(name):
                self.run(f"CREATE OR REPLACE MACRO {HOME}.{name} {body}")
                del self._missing_helpers[name]
        return sql

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        """The rows from all traces."""
        self.with_helpers(sql)
        return [row for timeline in self._timelines for row in timeline.rows(sql)]

    def kinds_present(self, counts: str) -> list[set[Kind]]:
        """Reads a query that counts integers, reals and texts, three columns for each set of values."""
        totals = [sum(column) for column in zip(*self.run(counts), strict=True)]
        kinds = (Kind.INT, Kind.REAL, Kind.TEXT)
        return [
            {kind for kind, total in zip(kinds, totals[at : at + 3], strict=True) if total}
            for at in range(0, len(totals), 3)
        ]

    def describe(self, name: str) -> tuple[str, list[tuple[str, str]]] | None:
        """The source and the columns of an analysis, or of a table that DuckDB SQL has made."""
        query = f"SELECT * FROM {sqltext.identifier(name)}"
        made = self.run(
            "SELECT 1 FROM information_schema.tables WHERE table_catalog = current_database() "
            f"AND table_schema = 'main' AND lower(table_name) = {sqltext.literal(name)}"
        )
        if name not in self._library.paths and not made:
            return None
        script = AnalysisScript(parse("", query), self._library, {})
        statement = script.statement(query, new_cursor(self._timelines[0].connection), ())
        relation = self._timelines[0].execute(script)
        return f"({statement.sql}\n)", list(zip(relation.columns, map(str, relation.types), strict=True))
