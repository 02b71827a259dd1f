"""Shares DuckDB's part of --memory-limit among the process's databases: one for each trace, and those of `save`.

Each may use all of it. When memory runs short, the one whose turn comes has the others move their tables to disk.
"""

import os
import sys
import threading
import weakref
from contextlib import closing, suppress
from typing import Any

import duckdb

from tpext import spill
from tpext.options import Options

# Each operator of a query takes some blocks for each thread, which cannot be spilled.
_BYTES_PER_THREAD = 125_000_000

_limits: "weakref.WeakKeyDictionary[duckdb.DuckDBPyConnection, str]" = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def settings(options: Options) -> dict[str, Any]:
    if not (share := spill.duckdb_bytes()):
        return {"threads": options.threads} if options.threads else {}
    threads = options.threads or max(1, min(os.cpu_count() or 1, share // _BYTES_PER_THREAD))
    return {"memory_limit": f"{share}B", "threads": threads}


def enrol(connection: duckdb.DuckDBPyConnection) -> None:
    if share := spill.duckdb_bytes():
        with _lock:
            _limits[connection] = f"{share}B"
        spill.last_resorts.add(_spill_tables)


def make_room(keeper: duckdb.DuckDBPyConnection | None = None) -> None:
    if len(_limits) > 1 and not spill.has_room():
        _spill_tables(keeper)


def _spill_tables(keeper: duckdb.DuckDBPyConnection | None = None) -> None:
    """Asked for a limit that it cannot reach, DuckDB spills all that it can and then keeps the limit that it had."""
    with _lock:
        for connection, limit in list(_limits.items()):
            if connection is not keeper:
                with suppress(duckdb.Error), closing(connection.cursor()) as cursor:  # it may have been closed
                    cursor.execute(f"SET memory_limit = '1B'; SET memory_limit = '{limit}'").complete()
    spill.release()


def _after_fork() -> None:
    """The parent's databases have no threads here."""
    global _lock
    _lock = threading.Lock()
    _limits.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
