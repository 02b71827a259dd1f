"""Writes a saved database: every table, and the answers of chosen analyses with their default parameters.

Answers are tables rather than views, so that a client needs none of the SQL of today's DuckDB to read them.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

import duckdb

from tpext.base.errors import QueryError, UsageError
from tpext.base.files import atomic_path
from tpext.base.sqltext import Value, identifier, literal
from tpext.base.text import did_you_mean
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

# The oldest format, for other clients. A draft that is cut short is thrown away, so it needs no log.
_DRAFT_OPTIONS = "TYPE duckdb, STORAGE_VERSION 'v1.0.0', RECOVERY_MODE no_wal_writes"
_INDEX_COLUMNS = "format_version BIGINT, written_by VARCHAR, trace VARCHAR, is_aligned BOOLEAN, first_id BIGINT"
_ANSWERED = "SELECT table_name FROM duckdb_tables() WHERE database_name = 'memory'"


def save(session: Session, path: str, may_replace: bool, names: Sequence[str]) -> list[str]:
    """`names` are analyses, or `all`. Gives a warning for each that had to be left out."""
    analyses = _chosen(session.library, names)
    with atomic_path(path, may_replace) as draft, write_errors(path):
        _write_tables(session, draft)
        warnings = _write_analyses(session, draft, analyses) if analyses else []
        if may_replace:
            with suppress(FileNotFoundError):  # DuckDB would replay the old file's log into the new one
                os.remove(f"{os.path.realpath(path)}.wal")
    return warnings


@contextmanager
def _attached(connection: duckdb.DuckDBPyConnection, draft: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A cursor on a database that has the draft attached, as `draft`."""
    with closing(new_cursor(connection)) as cursor:
        cursor.execute(f"ATTACH {literal(draft)} AS draft ({_DRAFT_OPTIONS})")
        yield cursor
        cursor.execute("CHECKPOINT draft; DETACH draft")


def _write_tables(session: Session, draft: str) -> None:
    labels = unique_labels(timeline.name for timeline in session.timelines)
    for number, (label, member) in enumerate(zip(labels, session.timelines, strict=True)):
        with member.borrowed() as timeline, _attached(timeline.connection, draft) as cursor:
            first_id = number * contract.TRACE_ID_SPAN
            entry: tuple[Value, ...] = (FORMAT_VERSION, __version__, label, timeline.is_aligned, first_id)
            cursor.execute(f"CREATE TABLE IF NOT EXISTS draft.{INDEX_TABLE} ({_INDEX_COLUMNS})")
            cursor.execute(f"INSERT INTO draft.{INDEX_TABLE} VALUES ({', '.join(map(literal, entry))})")
            write = partial(_write_table, label if len(labels) > 1 else None, first_id - timeline.first_id, not number)
            timeline.with_each_table(write)


def _write_table(
    label: str | None, shift: int, is_first: bool, table: contract.Table, cursor: duckdb.DuckDBPyConnection
) -> None:
    """`label` fills a leading column `trace`, and `shift` is added to the ids."""
    leading = "" if label is None else f"{literal(label)} AS trace, "
    rows = f'SELECT {leading}{contract.select_list(table, first_id=str(shift or ""))} FROM main."{table.name}"'
    if is_first:
        comments = _comments(table.name, table.meaning, {column.name: column.meaning for column in table.columns})
        cursor.execute(";".join([f'CREATE TABLE draft."{table.name}" AS {rows}', *comments]))
    else:
        cursor.execute(f'INSERT INTO draft."{table.name}" {rows}')


def _comments(table: str, meaning: str, columns: dict[str, str]) -> Iterator[str]:
    yield f"COMMENT ON TABLE draft.main.{identifier(table)} IS {literal(meaning)}"
    for column, text in columns.items():
        yield f"COMMENT ON COLUMN draft.main.{identifier(table)}.{identifier(column)} IS {literal(text)}"


def _write_analyses(session: Session, draft: str, analyses: Sequence[Analysis]) -> list[str]:
    """They run on the draft, so that the ids in their answers are those of its tables."""
    options = replace(session.options, align=True, offsets={})
    warnings: list[str] = []
    with closing(connect(options)) as answers:
        with closing(open_saved(draft, None, options)) as fleet:
            if len(fleet.timelines) == 1:
                fleet.timelines[0].name = session.timelines[0].name
            comments = {
                analysis.name: _answer(fleet, analysis, session.library, answers, warnings) for analysis in analyses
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


def _chosen(library: Library, names: Sequence[str]) -> list[Analysis]:
    saveable = [
        name
        for name in (library.names() if "all" in names else names)
        if name in library.names() and name not in contract.public_tables()
        if all(parameter.default for parameter in all_parameters(library.get(name), library).values())
    ]
    for name in sorted({*names} - {"all", *saveable}):
        hint = did_you_mean(name, library.names()) if name not in library.names() else ""
        raise UsageError(f"--analyses: {name} is no analysis that runs without parameters{hint}")
    return [library.get(name) for name in dict.fromkeys(saveable)]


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
