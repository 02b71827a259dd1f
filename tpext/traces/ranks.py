"""Tells each rank's analyses what only all ranks together show: whom its collectives waited for."""

from dataclasses import replace

import duckdb

from tpext.base.sqltext import literal
from tpext.query.script import AnalysisScript

# Two files of sql/parts/. The first is about all traces, and each trace's rows of it take the place of the second.
OF_ALL, OWN = "_late_arrival", "_own_arrival"


def by_trace(rows: duckdb.DuckDBPyRelation) -> dict[str, str]:
    """For each trace, a query that gives its rows."""
    names = rows.columns[1:]
    lists = rows.aggregate(", ".join(["trace", *(f"list({name} ORDER BY stage)::VARCHAR" for name in names)]), "trace")
    return {
        trace: "SELECT "
        + ", ".join(
            f"unnest({literal(text)}::{kind}[]) AS {name}"
            for name, kind, text in zip(names, rows.types[1:], texts, strict=True)
        )
        for trace, *texts in lists.fetchall()
    }


def informed(script: AnalysisScript, query: str | None) -> AnalysisScript:
    if query is None:
        return script
    library = script.library.replacing([replace(script.library.get(OWN), sql=query)])
    return AnalysisScript(script.analysis, library, script.arguments)
