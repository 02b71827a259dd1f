"""Makes Ctrl-C stop a running query.

Python acts on a signal only when the main thread comes back from DuckDB, which can take as long as the
query. So another thread hears of the signal, and interrupts every cursor.
"""

import signal
import socket
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from tpext.errors import QueryError

if TYPE_CHECKING:
    import duckdb

_cursors: "weakref.WeakSet[duckdb.DuckDBPyConnection]" = weakref.WeakSet()
_lock = threading.Lock()


def new_cursor(connection: "duckdb.DuckDBPyConnection") -> "duckdb.DuckDBPyConnection":
    cursor = connection.cursor()
    with _lock:
        _cursors.add(cursor)
    return cursor


def _listen(signals: socket.socket) -> None:
    with signals:
        while numbers := signals.recv(64):
            if signal.SIGINT in numbers:
                _interrupt_all()


def _interrupt_all() -> None:
    with _lock:
        cursors = list(_cursors)
    for cursor in cursors:
        with suppress(Exception):  # it may have been closed
            cursor.interrupt()


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Stops every query of the process when the time is up, and those that the block then starts."""
    is_done, is_late = threading.Event(), threading.Event()

    def watch() -> None:
        while not is_done.wait(0.02 if is_late.is_set() else seconds):
            is_late.set()
            _interrupt_all()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except KeyboardInterrupt:
        if not is_late.is_set():
            raise
        raise QueryError(f"stopped at the time limit of {seconds:g} s") from None
    finally:
        is_done.set()
        watcher.join()


@contextmanager
def interruptible() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    threading.Thread(target=_listen, args=(signals,), daemon=True).start()
    before = signal.set_wakeup_fd(wakeup.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(before)
        wakeup.close()
