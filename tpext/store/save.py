"""Writes a saved database: every table, and each analysis's answer with its default parameters.

Answers are tables rather than views, so that a client needs none of the SQL of today's DuckDB to read them.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import duckdb

from tpext.base.errors import QueryError
from tpext.base.files import atomic_path
from tpext.base.sqltext import Value, identifier, literal
from tpext.base.version import __version__
from tpext.build import contract
from tpext.build.builder import connect
from tpext.process.interrupts import new_cursor
from tpext.query.library import Analysis, Library
from tpext.query.script import AnalysisScript, all_parameters
from tpext.session import Session
from tpext.traces.faults import write_errors
from tpext.traces.fleet import Fleet
from tpext.traces.saved import FORMAT_VERSION, INDEX_TABLE, open_saved
from tpext.traces.storage import unique_labels
from tpext.traces.timeline import Timeline
from tpext.traces.transfer import append_rows, columns_of, create_table

_OLDEST_STORAGE = "STORAGE_VERSION 'v1.0.0'"
_ANSWERED = "SELECT table_name FROM duckdb_tables() WHERE database_name = 'memory'"


def save(session: Session, path: str, may_replace: bool, with_analyses: bool) -> list[str]:
    """Gives a warning for each analysis that had to be left out."""
    with atomic_path(path, may_replace) as draft, write_errors(path):
        _write_tables(session, draft)
        warnings = _write_analyses(session, draft) if with_analyses else []
        if may_replace:
            with suppress(FileNotFoundError):  # DuckDB would replay the old file's log into the new one
                os.remove(f"{os.path.realpath(path)}.wal")
    return warnings


@contextmanager
def _attached(connection: duckdb.DuckDBPyConnection, draft: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A cursor in a transaction on the draft, which is called `draft`."""
    with closing(new_cursor(connection)) as cursor:
        cursor.execute(f"ATTACH {literal(draft)} AS draft (TYPE duckdb, {_OLDEST_STORAGE}); BEGIN")
        yield cursor
        cursor.execute("COMMIT; CHECKPOINT draft; DETACH draft")


def _write_tables(session: Session, draft: str) -> None:
    labels = unique_labels(timeline.name for timeline in session.timelines)
    has_several = len(labels) > 1
    for number, (label, member) in enumerate(zip(labels, session.timelines, strict=True)):
        with member.borrowed() as timeline:
            timeline.build(contract.public_tables())
            with _attached(timeline.connection, draft) as cursor:
                if not number:
                    cursor.execute(";".join(_definitions(has_several)))
                first_id = number * contract.TRACE_ID_SPAN
                entry: tuple[Value, ...] = (FORMAT_VERSION, __version__, label, timeline.is_aligned, first_id)
                cursor.execute(f"INSERT INTO draft.{INDEX_TABLE} VALUES ({', '.join(map(literal, entry))})")
                moved = str(first_id - timeline.first_id or "")
                for name, table in contract.public_tables().items():
                    session.options.progress.start(f"writing {name}")
                    values = f"{literal(label)}, " * has_several + contract.select_list(table, first_id=moved)
                    cursor.execute(f'INSERT INTO draft."{name}" SELECT {values} FROM main."{name}"')


def _definitions(has_several: bool) -> Iterator[str]:
    yield (
        f"CREATE TABLE draft.{INDEX_TABLE}"
        " (format_version BIGINT, written_by VARCHAR, trace VARCHAR, is_aligned BOOLEAN, first_id BIGINT)"
    )
    for name, table in contract.public_tables().items():
        columns = ["trace VARCHAR"] * has_several + [f'"{c.name}" {c.sql_type}' for c in table.columns]
        yield f'CREATE TABLE draft."{name}" ({", ".join(columns)})'
        yield from _comments(name, table.meaning, {column.name: column.meaning for column in table.columns})


def _comments(table: str, meaning: str, columns: dict[str, str]) -> Iterator[str]:
    yield f"COMMENT ON TABLE draft.main.{identifier(table)} IS {literal(meaning)}"
    for column, text in columns.items():
        yield f"COMMENT ON COLUMN draft.main.{identifier(table)}.{identifier(column)} IS {literal(text)}"


def _write_analyses(session: Session, draft: str) -> list[str]:
    """They run on the draft, so that the ids in their answers are those of its tables."""
    options = replace(session.options, align=True, offsets={})
    warnings: list[str] = []
    with closing(connect(options)) as answers:
        with closing(open_saved(draft, None, options)) as fleet:
            if len(fleet.timelines) == 1:
                fleet.timelines[0].name = session.timelines[0].name
            comments = {
                analysis.name: _answer(fleet, analysis, session.library, answers, warnings)
                for analysis in _saveable(session.library)
            }
        answered = {name for (name,) in answers.execute(_ANSWERED).fetchall()}
        with _attached(answers, draft) as cursor:
            for name in sorted(answered):
                _copy_answer(cursor, session.library.get(name), comments[name], len(session.timelines) > 1)
    return warnings


def _copy_answer(cursor: duckdb.DuckDBPyConnection, analysis: Analysis, comment: str, has_several: bool) -> None:
    table = identifier(analysis.name)
    columns = "*" if has_several or analysis.compares_traces else "* EXCLUDE (trace)"
    cursor.execute(f"CREATE TABLE draft.{table} AS SELECT {columns} FROM memory.main.{table}")
    present = cursor.sql(f"FROM draft.{table}").columns
    meanings = {name: column.meaning for name, column in analysis.columns.items() if name in present}
    cursor.execute(";".join(_comments(analysis.name, comment, meanings)))


def _saveable(library: Library) -> Iterator[Analysis]:
    for name in library.names():
        analysis = library.get(name)
        has_defaults = all(parameter.default for parameter in all_parameters(analysis, library).values())
        if has_defaults and name not in contract.public_tables():
            yield analysis


def _answer(
    fleet: Fleet,
    analysis: Analysis,
    library: Library,
    answers: duckdb.DuckDBPyConnection,
    warnings: list[str],
) -> str:
    """Puts an analysis's rows into a table of `answers`. Gives the table's comment."""
    table, notes = identifier(analysis.name), [analysis.question]

    def note_failure(timeline: Timeline, error: QueryError) -> None:
        notes.append(f"It has no rows for {timeline.name}: {error}")

    try:
        script = AnalysisScript(analysis, library, {})
        if analysis.compares_traces:
            rows = fleet.run_on_all(script, [])
            create_table(answers, table, columns_of(rows))
            append_rows(answers, table, rows)
        else:
            fleet.gather(answers, table, script, note_failure)
    except QueryError as error:
        warnings.append(f"the analysis {analysis.name} was not saved: {error}")
    return " ".join(notes)
