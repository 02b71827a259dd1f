"""Stops running queries: those of one task, or all."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from tpext.base.errors import Error, QueryError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Cursor

T = TypeVar("T")

_CLOSED = "the trace is closed"
# DuckDB forgets an interrupt that comes between two statements, so it is sent until the work ends.
_REPEAT_S = 0.02

# Copying a plain set is one step for Python, so no lock is needed, which a fork could leave taken.
_cursors: "set[weakref.ref[Cursor]]" = set()
_task: "ContextVar[Task | None]" = ContextVar("task", default=None)


def new_cursor(connection: "Cursor", is_shared: bool = False) -> "Cursor":
    """It stops with the running task. One that tasks share does so only while it is `lent` to one."""
    cursor = connection.cursor()
    _cursors.add(weakref.ref(cursor, _cursors.discard))
    if (task := _task.get()) and not is_shared:
        task.check()
        task.cursors.add(weakref.ref(cursor, task.cursors.discard))
    return cursor


@contextmanager
def lent(cursor: "Cursor") -> Iterator[None]:
    task, held = _task.get(), weakref.ref(cursor)
    if task is None or held in task.cursors:
        yield
        return
    task.check()
    task.cursors.add(held)
    try:
        yield
    finally:
        with task.lock:
            task.cursors.discard(held)


def _interrupt(cursors: "Iterable[weakref.ref[Cursor]]") -> None:
    for held in cursors:
        if (cursor := held()) is not None:
            with suppress(Exception):  # it may have been closed
                cursor.interrupt()


def interrupt_all() -> None:
    _interrupt(_cursors.copy())


class Task:
    """One query, with all that it builds. It may run in several turns, whose times add up towards `limit_s`."""

    def __init__(self, limit_s: float | None = None) -> None:
        self.cursors: set[weakref.ref[Cursor]] = set()
        self.lock, self.pid = threading.RLock(), os.getpid()
        self.thread, self.is_running = threading.current_thread(), False
        self._limit_s, self._used_s = limit_s, 0.0
        self.reason: Error | None = None  # once set, its thread raises this, now or at its next turn

    def check(self) -> None:
        if self.reason:
            raise self.reason from None

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.lock:
            self.check()
            self.thread, self.is_running = threading.current_thread(), True
        before, start, timer = _task.set(self), time.monotonic(), None
        try:
            if self._limit_s is not None:
                timer = threading.Timer(min(self._limit_s - self._used_s, threading.TIMEOUT_MAX), self._time_out)
                timer.start()
            yield
        finally:
            if timer:
                timer.cancel()
            self._used_s += time.monotonic() - start
            _task.reset(before)
            with self.lock:
                self.is_running = False
            self.check()  # in place of whatever the interrupt made the block raise

    def interrupt(self) -> bool:
        """One try at stopping it, once `reason` is set. Gives whether there is nothing more to wait for."""
        with self.lock:
            if not self.is_running or self.thread is threading.current_thread():
                return True
            _interrupt(self.cursors.copy())
            return False

    def _time_out(self) -> None:
        self.reason = self.reason or QueryError(f"stopped at the time limit of {self._limit_s:g} s")
        while not self.interrupt():
            time.sleep(_REPEAT_S)

    def in_turns(self, items: Iterator[T]) -> Iterator[T]:
        while True:
            with self.running():
                item = next(items, None)
            if item is None:
                return
            yield item


class Tasks:
    """Those of one trace."""

    def __init__(self, may_fork: bool) -> None:
        self._open: set[weakref.ref[Task]] = set()
        self._pid, self._may_fork, self._is_closed = os.getpid(), may_fork, False

    @property
    def is_inherited(self) -> bool:
        """Whether this process is a fork of the one that loaded the trace."""
        return os.getpid() != self._pid

    def _all(self) -> list[Task]:
        return [task for held in self._open.copy() if (task := held())]

    def new(self, limit_s: float | None = None) -> Task:
        task = Task(limit_s)
        self._open.add(weakref.ref(task, self._open.discard))
        if self._is_closed:
            raise Error(_CLOSED)
        # A query that ran at the fork holds its locks for ever, and two processes must not spill to the same files.
        if self.is_inherited and (not self._may_fork or any(t.is_running and t.pid != task.pid for t in self._all())):
            cause = "a query was running at the fork" if self._may_fork else "it has a memory limit"
            raise Error(f"a forked process cannot share this trace, as {cause}; load it again")
        return task

    def stop(self, reason: Callable[[], Error], thread: threading.Thread | None = None) -> None:
        chosen = [task for task in self._all() if thread in (None, task.thread) and task.pid == os.getpid()]
        for task in chosen:  # all are told first, as one may be waiting for a table that another builds
            task.reason = task.reason or reason()
        while not all([task.interrupt() for task in chosen]):  # noqa: C419 (each is interrupted each time)
            time.sleep(_REPEAT_S)

    def close(self) -> None:
        self._is_closed = True
        self.stop(lambda: Error(_CLOSED))
