"""Makes Ctrl-C stop a running query, and a request to end leave no temporary file.

Python acts on a signal only when the main thread comes back from DuckDB, which can take as long as the
query. So another thread hears of it.
"""

import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tpext import scratch
from tpext.interrupts import interrupt_all

ENDING = () if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)


def _listen(signals: socket.socket, ending: list[signal.Signals]) -> None:
    with signals:
        while numbers := signals.recv(64):
            for number in set(ending) & set(numbers):
                _end(number)
            if signal.SIGINT in numbers:
                interrupt_all()


def _end(number: int) -> None:
    """The process ends by that signal, as its parent expects."""
    import ctypes

    scratch.remove_all(for_good=True)
    ctypes.CDLL(None).signal(number, None)  # Python lets only the main thread restore the default
    signal.raise_signal(number)


@contextmanager
def handled() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    ending = [number for number in ENDING if signal.getsignal(number) == signal.SIG_DFL]  # `nohup` ignores one
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    threading.Thread(target=_listen, args=(signals, ending), daemon=True).start()
    before = signal.set_wakeup_fd(wakeup.fileno())
    for number in ending:  # an event loop may take the listener's place, which leaves this handler
        signal.signal(number, lambda number, _: _end(number))
    try:
        yield
    finally:
        for number in ending:
            signal.signal(number, signal.SIG_DFL)
        signal.set_wakeup_fd(before)
        wakeup.close()
