"""Makes Ctrl-C stop a running query, and a request to end leave no temporary file.

Python acts on a signal only when the main thread comes back from DuckDB, which can take as long as the
query. So another thread hears of it.
"""

import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tpext.base import scratch
from tpext.process.interrupts import interrupt_all

ENDING = () if sys.platform == "win32" else (signal.SIGTERM, signal.SIGHUP)


def _listen(signals: socket.socket) -> None:
    with signals:
        while numbers := signals.recv(64):
            for number in set(ENDING) & set(numbers):
                if _is_ours(number):
                    _end(number)
            if signal.SIGINT in numbers:
                interrupt_all()


def _is_ours(number: int) -> bool:
    """A command may have a handler of its own."""
    return signal.getsignal(number) is _end


def _end(number: int, frame: object = None) -> None:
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
    threading.Thread(target=_listen, args=(signals,), daemon=True).start()
    before = signal.set_wakeup_fd(wakeup.fileno())
    for number in ending:  # an event loop may take the listener's place, which leaves this handler
        signal.signal(number, _end)
    try:
        yield
    finally:
        for number in ending:
            signal.signal(number, signal.SIG_DFL)
        signal.set_wakeup_fd(before)
        wakeup.close()


@contextmanager
def after_unwinding() -> Iterator[None]:
    """Within `handled`: a request to end first stops the block as Ctrl-C does, so that it can clean up."""
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    ending = [number for number in ENDING if is_main and _is_ours(number)]
    for number in ending:
        signal.signal(number, stop)
    try:
        with suppress(KeyboardInterrupt):
            yield
            return
        if received:
            _end(received[0])
        raise KeyboardInterrupt
    finally:
        for number in ending:
            signal.signal(number, _end)
