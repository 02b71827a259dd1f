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
            with _lock:
                cursors = list(_cursors) if signal.SIGINT in numbers else []
            for cursor in cursors:
                with suppress(Exception):  # it may have been closed
                    cursor.interrupt()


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
