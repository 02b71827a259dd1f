"""Work on several threads. DuckDB and the native core let go of the GIL, so it runs on several cores."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Generic, TypeVar

A = TypeVar("A")
T = TypeVar("T")

# A thread inherits these from the one that starts it.
_held: "ContextVar[tuple[TeamLock, ...]]" = ContextVar("held", default=())
_given_up: ContextVar[tuple[threading.Event, ...]] = ContextVar("given_up", default=())


class Background(Generic[T]):
    """Work that starts at once, as part of the running task. Its thread does not hold up an exit on Ctrl-C."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._error: BaseException | None = None
        self._done = threading.Event()  # a thread whose `join` is interrupted counts as ended
        threading.Thread(target=copy_context().run, args=(self._run, work), daemon=True).start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._result = work()
        except BaseException as error:
            self._error = error
        self._done.set()

    def wait(self) -> None:
        self._done.wait()

    def result(self) -> T:
        self.wait()
        if self._error:
            raise self._error
        return self._result


def side_by_side(work: Callable[[A], T], items: Iterable[A], threads: int) -> list[T]:
    """`map` on at most so many threads. All have ended when it returns, or raises the earliest item's error."""
    listed = list(items)
    if min(threads, len(listed)) < 2:
        return list(map(work, listed))
    waiting, given_up = enumerate(listed), threading.Event()
    results: dict[int, T] = {}
    errors: dict[int, Exception] = {}

    def take_turns() -> None:
        while not errors and (turn := next(waiting, None)):
            check_wanted()
            try:
                results[turn[0]] = work(turn[1])
            except Exception as error:
                errors[turn[0]] = error

    helpers: list[Background[None]] = []
    before = _given_up.set((*_given_up.get(), given_up))
    try:
        while len(helpers) + 1 < min(threads, len(listed) - len(results)):
            helpers.append(Background(take_turns))
        take_turns()
        for helper in helpers:
            helper.result()
    except BaseException:
        given_up.set()
        for helper in helpers:
            helper.wait()
        raise
    finally:
        _given_up.reset(before)
    if errors:
        raise errors[min(errors)]
    return [results[position] for position in range(len(listed))]


def ahead(work: Callable[[A], T], items: Iterable[A], threads: int) -> Generator[T, None, None]:
    """A lazy `map` whose next results are under way on so many threads. Closing it waits for those."""
    if threads < 2:
        yield from map(work, items)
        return
    started: deque[Background[T]] = deque()
    try:
        for item in items:
            started.append(Background(partial(work, item)))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        for one in started:
            one.wait()


def check_wanted() -> None:
    """Stops a thread whose starter has been interrupted. Only the main thread hears Ctrl-C."""
    if any(event.is_set() for event in _given_up.get()):
        raise KeyboardInterrupt


class Once(Generic[T]):
    """Results that are each worked out once, though several threads ask. One that failed is tried again."""

    def __init__(self) -> None:
        self.done: dict[Hashable, T] = {}
        self._locks: dict[Hashable, threading.RLock] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        if key not in self.done:
            with self._locks.setdefault(key, threading.RLock()):
                if key not in self.done:
                    self.done[key] = work()
        return self.done[key]

    def is_begun(self, key: Hashable) -> bool:
        return key in self._locks

    def pop(self, key: Hashable) -> T:
        del self._locks[key]
        return self.done.pop(key)


class TeamLock:
    """A re-entrant lock, which the threads that its holder starts hold too."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        if self not in (held := _held.get()):
            self._lock.acquire()
        _held.set((*held, self))

    def __exit__(self, *error: object) -> None:
        held = list(_held.get())
        held.remove(self)
        _held.set(tuple(held))
        if self not in held:
            self._lock.release()
