"""Hints for those who write PerfettoSQL out of habit, where DuckDB's SQL fails or finds nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tpext import sqltext
from tpext.errors import Error
from tpext.query.library import Analysis

if TYPE_CHECKING:
    from tpext.traces.result import Result

Run = Callable[[Analysis], "Result"]


def as_perfetto(analysis: Analysis, run: Run) -> str:
    """What to add to an error. `run` takes the query as PerfettoSQL."""
    try:
        run(analysis)
    except Error:
        return ""
    return "; it would run as PerfettoSQL, with --dialect perfetto"


def has_like(analysis: Analysis) -> bool:
    return any(token.keyword == "like" for token in sqltext.tokens(analysis.sql))


def is_nothing(rows: Sequence[Sequence[Any]]) -> bool:
    """No rows, or the one row that counts and sums give for none."""
    return len(rows) <= 1 and all(value in (0, None) for row in rows for value in row)


def without_case(analysis: Analysis, run: Run) -> list[str]:
    """A note for a result that holds nothing, if it would hold something with ILIKE."""
    sql = analysis.sql
    for token in reversed([token for token in sqltext.tokens(sql) if token.keyword == "like"]):
        sql = f"{sql[: token.start]}ILIKE{sql[token.end :]}"
    try:
        is_explained = not is_nothing(run(replace(analysis, sql=sql)).head())
    except Error:
        return []
    note = "nothing matched, as DuckDB's LIKE tells case apart; ILIKE or --dialect perfetto would match"
    return [note] if is_explained else []
