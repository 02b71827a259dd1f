"""Opens a saved database. Only plain columns of its base tables are read, so no SQL in the file ever runs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import duckdb

from tpext.base import scratch, sqltext
from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build import contract
from tpext.build.builder import Builder, connect
from tpext.build.model import Model, stored_model
from tpext.build.notices import describe
from tpext.sources.inputs import Input
from tpext.traces.database import Database
from tpext.traces.faults import one_line
from tpext.traces.fleet import Fleet
from tpext.traces.storage import check_version
from tpext.traces.timeline import Timeline

FORMAT_VERSION = 1
INDEX_TABLE = "_tpext"

_TABLES = "SELECT table_name, sql FROM duckdb_tables() WHERE database_name = 'saved' AND schema_name = 'main'"
_PLAIN_COLUMN = re.compile(r'"?(\w+)"? (?:[A-Z]+)(?: NOT NULL)?')


class _Entry(NamedTuple):
    """A row of the index table."""

    trace: str
    is_aligned: bool
    first_id: int


class _File(NamedTuple):
    """An attached database, and the columns of each table that may be read."""

    connection: duckdb.DuckDBPyConnection
    columns: dict[str, list[str]]


def open_saved(name: str, content: Input | None, options: Options) -> Fleet:
    """`name` is the file's path, unless its `content` is given."""
    try:
        with _on_disk(name, content) as path:
            first = _attach(name, path, options)
            entries = _read_index(name, first)
            files = [first, *(_attach(name, path, options) for _ in entries[1:])]
    except (duckdb.Error, OSError, UnicodeError) as error:
        cause = one_line(error)
        if "Could not set lock" in cause:
            cause = "another program has it open for writing; open it there with -readonly"
        raise InputError(name, f"the database cannot be opened: {cause}") from error
    has_several = len(entries) > 1
    members = [
        _SavedTrace(entry.trace if has_several else name, file, entry, options)
        for entry, file in zip(entries, files, strict=True)
    ]
    return _SavedFleet(name, members, options)


class _SavedFleet(Fleet):
    """Where it holds several traces, the file's tables have a column `trace`, which no one timeline has."""

    is_stored = True

    def whole(self) -> Database:
        return self.combined if len(self.timelines) > 1 else self.timelines[0]


@contextmanager
def _on_disk(name: str, content: Input | None) -> Iterator[str]:
    """A path that DuckDB can open. It goes on reading an attached copy that has been removed."""
    if content is None:
        yield os.path.abspath(name)
        return
    with scratch.folder() as folder:
        path = os.path.join(folder, "saved.duckdb")
        with content.reading(), open(path, "wb") as copy:
            copy.write(content.view())
        yield path


def _attach(name: str, path: str, options: Options) -> _File:
    connection = connect(options)
    connection.execute(f"ATTACH {sqltext.literal(path)} AS saved (TYPE duckdb, READ_ONLY)")
    columns = {}
    for table, definition in connection.execute(_TABLES).fetchall():
        if table == INDEX_TABLE or table in contract.public_tables():
            columns[table] = _plain_columns(name, table, definition)
    return _File(connection, columns)


def _plain_columns(name: str, table: str, definition: str) -> list[str]:
    """A generated column, a default or a constraint would be SQL from the file."""
    declared = definition.partition("(")[2].removesuffix(");").split(", ")
    matches = [match for column in declared if (match := _PLAIN_COLUMN.fullmatch(column))]
    if len(matches) < len(declared):
        raise InputError(name, f"the table {table} has more than plain columns; save the trace again")
    return [match[1] for match in matches]


def _read_index(name: str, file: _File) -> list[_Entry]:
    if "format_version" not in file.columns.get(INDEX_TABLE, ()):
        raise InputError(name, "a DuckDB database, but not one that `tpext save` wrote")
    cursor = file.connection.execute(f"SELECT * FROM saved.main.{INDEX_TABLE}")
    rows = [dict(zip(file.columns[INDEX_TABLE], row, strict=True)) for row in cursor.fetchall()]
    check_version(name, "database", rows[0]["format_version"] if rows else None, FORMAT_VERSION)
    try:
        return [_Entry(str(row["trace"]), bool(row["is_aligned"]), int(row["first_id"])) for row in rows]
    except (KeyError, TypeError, ValueError):
        raise InputError(name, f"the table {INDEX_TABLE} is damaged") from None


class _SavedTrace(Timeline):
    def __init__(self, name: str, file: _File, entry: _Entry, options: Options) -> None:
        super().__init__(name, options)
        self._file, self._label = file, entry.trace
        self.is_aligned, self.first_id = entry.is_aligned, entry.first_id
        self.is_early = "slice_role" not in file.columns
        self._is_warned = False

    def _open(self) -> Model:
        return stored_model(Builder(self._file.connection, self._options), self._options, self._select)

    def _select(self, table: contract.Table) -> str | None:
        if (present := self._file.columns.get(table.name)) is None:
            return None
        own = f" WHERE trace = {sqltext.literal(self._label)}" if "trace" in present else ""
        return f'SELECT {contract.select_list(table, present)} FROM saved.main."{table.name}"{own}'

    def warnings(self) -> list[str]:
        with self._lock:
            line, self._is_warned = "" if self._is_warned else describe(self.counts()), True
        return [f"{self.name}: {line}"] if line else []

    def close(self) -> None:
        super().close()
        self._file.connection.close()
