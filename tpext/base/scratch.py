"""Temporary folders that do not outlast their process, or else the next run.

Each holds a file that its process keeps locked. The system lifts that lock however the process ends, so a
folder whose file can be locked is left over. So is an empty one, whose process was killed just before or after.
"""

import atexit
import glob
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

_PREFIX, _SUFFIX, _LOCK = ".tpext-", ".tmp", "tpext.lock"

_held: dict[str, IO[bytes]] = {}
_lasting: dict[str, str] = {}  # by the system's folder for temporary files, which a program may change
_lock = threading.RLock()


def _make(parent: str) -> str:
    clear(parent)
    with _lock:
        while True:  # until the folder is locked, another process may clear it
            path = tempfile.mkdtemp(_SUFFIX, _PREFIX, parent)
            try:
                _hold(path)
                return path
            except OSError as error:
                _remove(path)
                if not isinstance(error, FileNotFoundError):
                    raise


def _hold(path: str) -> None:
    _held[path] = open(lock := os.path.join(path, _LOCK), "wb")  # noqa: SIM115 (`_remove` closes it)
    if sys.platform != "win32":  # there an open file cannot be removed, which serves as the lock
        import fcntl

        with suppress(OSError):  # where files cannot be locked, `clear` cannot either
            fcntl.flock(_held[path], fcntl.LOCK_EX)
        os.stat(lock)  # it may have been cleared between opening and locking


def _remove(path: str) -> None:
    with _lock:
        _empty(path)
        if file := _held.pop(path, None):
            file.close()
        shutil.rmtree(path, ignore_errors=True)


def _empty(path: str) -> None:
    """Removes all but the lock. That goes last, so a kill on the way leaves a folder that `clear` knows."""
    for entry in glob.glob(os.path.join(glob.escape(path), "*"), include_hidden=True):
        with suppress(OSError):
            if os.path.isdir(entry):
                shutil.rmtree(entry)
            elif os.path.basename(entry) != _LOCK:
                os.remove(entry)


@contextmanager
def folder(parent: str | None = None) -> Iterator[str]:
    """A folder for the block, by default among the system's temporary files."""
    path = _make(parent or tempfile.gettempdir())
    try:
        yield path
    finally:
        _remove(path)


def lasting_path() -> str:
    """A new name, in a folder that lasts as long as the process."""
    with _lock:
        if (parent := tempfile.gettempdir()) not in _lasting:
            _lasting[parent] = _make(parent)
        return os.path.join(_lasting[parent], os.urandom(8).hex())


def clear(parent: str | None = None) -> None:
    """Removes the folders that killed processes left there."""
    for path in glob.glob(os.path.join(glob.escape(parent or tempfile.gettempdir()), f"{_PREFIX}*{_SUFFIX}")):
        # On NFS a process can take its own lock again, so those are told by their names.
        with _lock, suppress(OSError):
            if path not in _held and not os.path.islink(path):
                _clear_if_unlocked(path)


def _clear_if_unlocked(path: str) -> None:
    if not os.path.exists(lock := os.path.join(path, _LOCK)):
        os.rmdir(path)  # only if empty
    elif sys.platform == "win32":
        os.remove(lock)
        shutil.rmtree(path)
    else:
        import fcntl

        with open(lock, "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _empty(path)
            os.remove(lock)
        os.rmdir(path)


@atexit.register
def remove_all(for_good: bool = False) -> None:
    """With `for_good`, as the process is about to end, other threads can make no more."""
    with _lock:
        for path in list(_held):
            _remove(path)
        _lasting.clear()
        if for_good:
            _lock.acquire()


def _disown() -> None:
    global _lock
    _lock = threading.RLock()
    for file in _held.values():
        file.close()
    _held.clear()
    _lasting.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
