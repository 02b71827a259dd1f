"""What one visit to a trace brings back. The visit may be on another machine."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import duckdb

from tpext.base.errors import QueryError
from tpext.build import contract
from tpext.query.script import Script
from tpext.traces.faults import query_errors
from tpext.traces.timeline import Timeline
from tpext.traces.transfer import columns_of


class Questions(NamedTuple):
    scripts: Sequence[Script]
    first_id: int | None  # where the trace's ids are to start, unless they stay
    is_remote: bool


class Answer(NamedTuple):
    columns: list[tuple[str, str]]
    rows: Any  # an Arrow stream, to be read before the next visit; or the error that came instead
    lacks: list[str]


def _with_ids_moved(rows: duckdb.DuckDBPyRelation, shift: int) -> duckdb.DuckDBPyRelation:
    """A column is an id if one of the tables calls an id by its name."""
    ids = {c.name for table in contract.public_tables().values() for c in table.columns if c.kind == "id"}
    moved = [f'"{name}" + {shift} AS "{name}"' for name, kind in columns_of(rows) if name in ids and kind == "BIGINT"]
    return rows.project(f"* REPLACE ({', '.join(moved)})") if shift and moved else rows


def answer(timeline: Timeline, questions: Questions) -> list[Answer]:
    answers = []
    for script in questions.scripts:
        lacks = timeline.lacks(script.needs)
        try:
            with query_errors():
                shift = 0 if questions.first_id is None else questions.first_id - timeline.first_id
                relation = _with_ids_moved(timeline.execute(script), shift)
                rows = relation.to_arrow_table() if questions.is_remote else relation
                answers.append(Answer(columns_of(relation), rows, lacks + timeline.gaps()))
        except QueryError as error:
            answers.append(Answer([], error, lacks + timeline.gaps()))
    return answers
