"""Reads tables of a SQLite file into frames, as Arrow streams from ADBC's driver."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import adbc_driver_manager as adbc
import adbc_driver_sqlite

from tpext.base import scratch
from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.decode import ColumnType, Frame, core, frame_of, rows_of
from tpext.process.threads import ahead
from tpext.sources.inputs import JOINED, Input

_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_ROWS_AT_ONCE = 65_536
# What the driver says before and after SQLite's own words.
_CAUSE = re.compile(r"\A.*(?:query|step|open[^:]*): |\n(?s:.*)", re.I)


class _Cell(NamedTuple):
    name: str
    column: str  # in the file
    kind: type


class Database:
    def __init__(self, driver: adbc.AdbcDatabase, connection: adbc.AdbcConnection, file: Input, options: Options):
        self._driver, self._connection, self._file, self._options = driver, connection, file, options
        listed = "SELECT lower(name), rootpage > 0 FROM sqlite_master WHERE type IN ('table', 'view')"
        # By name in lower case, as SQLite ignores case: whether the file holds its rows.
        self.tables: dict[str, bool] = dict(self._rows(listed))

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        frame = _query(self._connection, sql)
        return rows_of(frame, *(name for name, _, _ in frame.describe()))

    def has(self, table: str) -> bool:
        if not self.tables.get(table.lower(), True):  # reading it would run what the file's author chose
            raise InputError(self._file.name, f"{table} is a view or a virtual table, which tpext does not run")
        return table.lower() in self.tables

    def has_rows(self, table: str) -> bool:
        return self.has(table) and bool(self._rows(f"SELECT 1 FROM {table} LIMIT 1"))

    def frame(self, tables: Mapping[str, str], integers: str, texts: str = "") -> Frame:
        """The rows of all `tables`, numbered in `id`, with each table's label in `origin`.

        `integers` and `texts` list columns, as `name` or `name=column`. What the file lacks reads as NULL.
        """
        wanted = [
            _Cell(word.partition("=")[0], word.rpartition("=")[2], kind)
            for words, kind in ((integers, int), (texts, str))
            for word in words.split()
        ]
        whole = frame_of({"id": int, "origin": str} | {cell.name: cell.kind for cell in wanted})
        for table in filter(self.has, tables):
            present = {name for (name,) in self._rows(f"SELECT lower(name) FROM pragma_table_info('{table}')")}
            cells = [cell for cell in wanted if cell.column.lower() in present]
            read = partial(self._piece, table, tables[table], cells)
            with closing(ahead(read, ranges := self._ranges(table), min(self._options.cores, len(ranges)))) as pieces:
                for piece in pieces:
                    core.append(whole, piece, len(whole))
                    self._file.counts["tpext_text_not_utf8"] += piece.repairs()
        return whole

    def _piece(self, table: str, label: str, cells: list[_Cell], where: str) -> Frame:
        """SQLite lets any column hold any type. A value that should be an integer and is none reads as NULL."""

        def select(integer: str) -> Frame:
            forms = {int: integer, str: "CAST([{0}] AS TEXT)"}
            listed = "".join(f", {forms[cell.kind].format(cell.column)} AS [{cell.name}]" for cell in cells)
            return _query(connection, f"SELECT '{label}' AS origin{listed} FROM {table} {where} LIMIT {_ROWS_AT_ONCE}")

        with adbc.AdbcConnection(self._driver) if where else nullcontext(self._connection) as connection:
            with suppress(TypeError):  # a blob
                rows = select("[{0}]")
                found = zip(rows.describe()[1:], cells, strict=True)
                if all(given == ColumnType.INT for (_, given, _), cell in found if cell.kind is int):
                    return rows
            return select("iif([{0}] = CAST([{0}] AS INTEGER), CAST([{0}] AS INTEGER), NULL)")

    def _ranges(self, table: str) -> list[str]:
        """Conditions that cut a table into runs of rows. A short table needs none."""
        query = f"SELECT rowid FROM {table} WHERE rowid >= {{}} ORDER BY rowid LIMIT 1 OFFSET {_ROWS_AT_ONCE}"
        starts = [1 - 2**63]
        while following := self._rows(query.format(starts[-1])):
            if following[0][0] <= starts[-1]:
                raise InputError(self._file.name, f"the SQLite file is damaged: the rows of {table} are out of order")
            starts += following[0]
            self._options.limits.check_unpacked(len(starts) * _ROWS_AT_ONCE * 8, self._file.size, self._file.name)
        ends = [*(f" AND rowid < {start}" for start in starts[1:]), ""]
        return [f"WHERE rowid >= {start}{end}" for start, end in zip(starts, ends, strict=True)] if starts[1:] else [""]


def _query(connection: adbc.AdbcConnection, sql: str) -> Frame:
    """The driver takes a column's type from the first batch, so a whole piece comes in one."""
    with adbc.AdbcStatement(connection) as statement:
        statement.set_options(**{"adbc.sqlite.query.batch_rows": str(_ROWS_AT_ONCE)})
        statement.set_sql_query(sql)
        return core.gather(statement.execute_query()[0])


@contextmanager
def opened(file: Input, options: Options) -> Iterator[Database]:
    """The file is only read, in place if it is a plain one. It gets no lock and no journal."""
    journal, log = (file.beside(suffix) if file.beside else None for suffix in ("-journal", "-wal"))
    if journal and journal.head.startswith(_JOURNAL_MAGIC):
        cause = "a write to it is unfinished, as its -journal file shows; let the export end, or export it again"
        raise InputError(file.name, cause)
    keeps_log = file.head[18:19] == bytes([2])
    file.counts["tpext_sqlite_log_unseen"] += keeps_log and not file.beside
    page_bytes, pages = int.from_bytes(file.head[16:18]), int.from_bytes(file.head[28:32])
    whole = pages * (65536 if page_bytes == 1 else page_bytes)
    if whole and file.view()[whole : whole + 16] == file.head[:16]:
        raise InputError(file.name, JOINED)
    if not log and file.size < whole:
        raise InputError(file.name, f"the SQLite file is cut off, at {file.size:,} of {whole:,} bytes")
    with ExitStack() as stack:
        if (path := file.path) is None or log:  # to read a log, SQLite writes beside it
            path = os.path.join(stack.enter_context(scratch.folder()), "unpacked")
            Path(path).write_bytes(file.view())
        if log:
            with log.reading():
                Path(f"{path}-wal").write_bytes(log.view())
        try:
            address = f"{Path(path).absolute().as_uri()}?mode=ro{'' if log else '&immutable=1'}"
            driver = stack.enter_context(adbc_driver_sqlite.connect(address))
            yield Database(driver, stack.enter_context(adbc.AdbcConnection(driver)), file, options)
        except (adbc.Error, RuntimeError, UnicodeDecodeError) as error:
            raise InputError(file.name, f"the SQLite file is damaged: {_CAUSE.sub('', str(error))}") from None
