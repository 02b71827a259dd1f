"""Reads tables of a SQLite file into frames. SQLite writes the rows as JSON, which the native tokenizer reads."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from tpext.base import scratch
from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.decode import Frame
from tpext.decode.fields import Field, Lift
from tpext.process.spill import Spool
from tpext.sources.inputs import JOINED, Input
from tpext.sources.json.records import Reader

MAGIC = b"SQLite format 3\0"
_JOURNAL_MAGIC = bytes.fromhex("d9d505f920a163d7")
_ROWS_AT_ONCE, _MOST_THREADS = 100_000, 4


class Database:
    def __init__(self, connection: sqlite3.Connection, address: str, file: Input, options: Options) -> None:
        self._connection, self._address, self._file, self._options = connection, address, file, options
        listed = "SELECT lower(name), rootpage > 0 FROM sqlite_master WHERE type IN ('table', 'view')"
        # By name in lower case, as SQLite ignores case: whether the file holds its rows.
        self.tables: dict[str, bool] = dict(connection.execute(listed))

    def has(self, table: str) -> bool:
        if not self.tables.get(table.lower(), True):  # reading it would run what the file's author chose
            raise InputError(self._file.name, f"{table} is a view or a virtual table, which tpext does not run")
        return table.lower() in self.tables

    def has_rows(self, table: str) -> bool:
        return self.has(table) and bool(self._connection.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())

    def frame(self, tables: Mapping[str, str], integers: str, texts: str = "") -> Frame:
        """The rows of all `tables`, numbered in `id`, with each table's label in `origin`.

        `integers` and `texts` list columns, as `name` or `name=column`. What the file lacks reads as NULL.
        """
        wanted = [(word, Lift.INT) for word in integers.split()] + [(word, Lift.TEXT) for word in texts.split()]
        fields: list[Field] = [("origin", ("o",), Lift.TEXT)]
        fields += [(word.partition("=")[0], (str(key),), lift) for key, (word, lift) in enumerate(wanted)]
        rows = Spool()
        for table, label in tables.items():
            if self.has(table):
                for piece in self._as_json(table, label, [word.rpartition("=")[2] for word, _ in wanted]):
                    rows.append(piece)
                    self._options.limits.check_unpacked(rows.size, self._file.size, self._file.name)
        reader = Reader(self._file.name, rows.finish, self._options)
        frame, _ = reader.tokenize(0, fields)
        self._file.counts.update(reader.counts)
        return frame

    def _text_of(self, query: str, bounds: tuple[int, int]) -> bytes:
        with closing(sqlite3.connect(self._address, uri=True)) as connection:
            return connection.execute(query, bounds).fetchone()[0] or b""

    def _as_json(self, table: str, label: str, columns: list[str]) -> Iterator[bytes]:
        present = {name.lower() for _, name, *_ in self._connection.execute(f"PRAGMA table_info({table})")}
        members = "".join(f", '{key}', [{name}]" for key, name in enumerate(columns) if name.lower() in present)
        query = (
            f"SELECT CAST(group_concat(json_object('o', '{label}'{members}), '') AS BLOB) "
            f"FROM {table} WHERE rowid BETWEEN ? AND ?"
        )
        from concurrent.futures import ThreadPoolExecutor  # every text file is offered to this source first

        pieces, threads = self._pieces(table), min(self._options.threads or os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            while some := list(islice(pieces, threads)):
                if len(some) == 1:
                    yield self._connection.execute(query, some[0]).fetchone()[0] or b""
                else:
                    yield from pool.map(partial(self._text_of, query), some)

    def _pieces(self, table: str) -> Iterator[tuple[int, int]]:
        """The first and last rowid of each run of rows."""
        query = f"SELECT rowid FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1 OFFSET {_ROWS_AT_ONCE}"
        first = -(2**63)
        while following := self._connection.execute(query, (first,)).fetchone():
            if following[0] <= first:
                raise sqlite3.DatabaseError(f"the rows of {table} are out of order")
            yield first, following[0] - 1
            first = following[0]
        yield first, 2**63 - 1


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
    if whole and file.view()[whole : whole + len(MAGIC)] == MAGIC:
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
            connection = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            yield Database(connection, address, file, options)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise InputError(file.name, f"the SQLite file is damaged: {error}") from None
