"""Keeps the process under --memory-limit, by spilling to temporary files.

DuckDB gets a share and spills the rest by itself. Decoded columns get a share, and past it live in
temporary files that are mapped into memory, like a large trace itself. Whenever the process nears the
limit, a thread drops the mapped pages, which come back from their files when they are next read.
"""

import mmap
import os
import sys
import tempfile
import threading
import time
import weakref
from contextlib import suppress
from typing import IO, Self

from tpext.base.errors import UsageError
from tpext.base.text import format_bytes
from tpext.decode import core

DUCKDB_SHARE, COLUMN_SHARE, UNPACKED_SHARE, _RELEASE_SHARE = 0.4, 0.15, 0.1, 0.7
# Python, the libraries and DuckDB take all of this, so columns have their share only of what is over.
LEAST_LIMIT = 250_000_000
_POLL_S = 0.005
# With no limit set, a small archive must still not be able to fill memory.
_MOST_HELD_BYTES = 2 << 30

_mapped: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()
_open: "weakref.WeakSet[Limit]" = weakref.WeakSet()
_lock = threading.Lock()
_limit = 0
_watcher: threading.Thread | None = None


class Mapping(mmap.mmap):
    """The start of a file, read-only. It stays mapped while a view of it is held."""

    def __new__(cls, descriptor: int, size: int) -> Self:
        mapping = super().__new__(cls, descriptor, size, access=mmap.ACCESS_READ)
        with _lock:
            _mapped.add(mapping)
        return mapping


class Limit:
    """Bounds the whole process until it is closed or collected. Of several, the lowest holds; 0 bounds nothing."""

    def __init__(self, size: int) -> None:
        if size and size < LEAST_LIMIT:
            raise UsageError("the memory limit must be at least 250MB")
        self.size = size
        self.databases = 0  # how many its holder keeps open
        with _lock:
            _open.add(self)
            _take_lowest()

    def close(self) -> None:
        with _lock:
            _open.discard(self)
            _take_lowest()


def _take_lowest() -> None:
    """The caller holds the lock."""
    global _limit, _watcher
    limit = min((one.size for one in _open if one.size), default=0)
    if limit != _limit:
        _limit = limit
        core.spill_after(
            int((limit - LEAST_LIMIT) * COLUMN_SHARE) if limit else sys.maxsize, os.fsencode(tempfile.gettempdir())
        )
    if limit and not _watcher:
        _watcher = threading.Thread(target=_watch, daemon=True)
        _watcher.start()


def duckdb_bytes() -> int:
    """What a database may hold now; 0 if there is no limit.

    An idle one gives nothing back, so they share equally, down to the least that one can work with.
    """
    with _lock:
        databases = max(sum(one.databases for one in _open), 1)
        return int(max(_limit // databases, LEAST_LIMIT) * DUCKDB_SHARE) if _limit else 0


def _resident_bytes() -> int | None:
    with suppress(OSError), open("/proc/self/statm") as status:
        return int(status.read().split()[1]) * mmap.PAGESIZE
    return None


def release() -> None:
    core.release_pages()
    with _lock:
        for mapping in _mapped if hasattr(mmap, "MADV_DONTNEED") else ():
            mapping.madvise(mmap.MADV_DONTNEED)


def _watch() -> None:
    global _watcher
    while True:
        resident = _resident_bytes()
        with _lock:
            _take_lowest()
            if not (limit := _limit):
                _watcher = None
                return
        if resident is None or resident > limit * _RELEASE_SHARE:
            release()
        time.sleep(_POLL_S if resident else 100 * _POLL_S)


def shortage() -> str:
    """What to say when memory has run out."""
    if _limit:
        return f"this needs more memory than the limit of {format_bytes(_limit)}; raise --memory-limit"
    return "out of memory; try --memory-limit"


def _after_fork() -> None:
    """The watcher is not in the child, whose next load starts one."""
    global _lock, _watcher
    _lock, _watcher = threading.Lock(), None


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)


class Spool:
    """Bytes that grow at the end, and move to a temporary file once they pass their share of the limit."""

    def __init__(self) -> None:
        self.size = 0
        self._held = bytearray()
        self._file: IO[bytes] | None = None

    def append(self, piece: bytes | memoryview) -> None:
        self.size += len(piece)
        self._held += piece
        if len(self._held) > ((_limit - LEAST_LIMIT) * UNPACKED_SHARE if _limit else _MOST_HELD_BYTES):
            self._flush()

    def _flush(self) -> None:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (`finish` closes it)
        self._file.write(self._held)
        self._held.clear()

    def finish(self) -> memoryview:
        if not self._file:
            return memoryview(self._held)
        self._flush()
        with self._file as file:
            file.flush()
            return memoryview(Mapping(file.fileno(), self.size))
