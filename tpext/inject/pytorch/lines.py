"""Gives recorded calls the user's line of code, without slowing the steps that are recorded.

One more step runs under a tracer, which puts a mark into the profile whenever the user's line changes. The calls of the
other steps then take the lines of their like in that one.
"""

from __future__ import annotations

import os
import re
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from .calls import hide_from_compiler

_MARK = "tpext line "
_MOST_MARKS = 200_000
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__))
_LIBRARY = re.compile(r"^<|-packages[/\\]|torchinductor_")
_NO_LINE = -1


class Event(NamedTuple):
    ts: int
    end_ts: int
    name: str
    thread: int
    is_annotation: bool


class LineTracer:
    def __init__(self, torch: Any) -> None:
        self._enter = torch._C._autograd._record_function_with_args_enter
        self._exit = torch._C._autograd._record_function_with_args_exit
        self._libraries = tuple(
            folder + os.sep for folder in (_OWN_FOLDER, os.path.dirname(os.__file__), os.path.dirname(torch.__file__))
        )
        # A package that is run with -m is the user's, wherever it is installed.
        main = sys.modules.get((getattr(sys.modules["__main__"], "__package__", None) or "").partition(".")[0])
        self._program = tuple(folder + os.sep for folder in getattr(main, "__path__", ()))
        self._is_users: dict[str, bool] = {}
        self._stacks: dict[tuple[tuple[CodeType, int], ...], int] = {}
        self._marks = 0
        self._is_on = False
        hide_from_compiler(torch, self._on_call, self._on_line, self._belongs, self._mark, self.stop)

    def start(self) -> None:
        if sys.gettrace():  # a debugger's, or coverage's
            return
        self._is_on = True
        frame: FrameType | None = sys._getframe()
        self._mark(frame)
        while frame:
            frame.f_trace = self._on_call(frame)
            frame = frame.f_back
        sys.settrace(self._on_call)

    def stop(self) -> None:
        if self._is_on:
            self._is_on = False
            sys.settrace(None)
            self._exit(self._enter(f"{_MARK}{_NO_LINE}"))

    def _belongs(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        if file not in self._is_users:
            is_library = _LIBRARY.search(file) or file.startswith(self._libraries)
            self._is_users[file] = not is_library or file.startswith(self._program)
        return self._is_users[file]

    def _on_call(self, frame: FrameType, event: str = "", argument: Any = None) -> Any:
        return self._on_line if self._belongs(frame) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._is_on:
            self._mark(frame.f_back if event == "return" else frame)
        return self._on_line if self._is_on else None

    def _mark(self, frame: FrameType | None) -> None:
        while frame and not self._belongs(frame):
            frame = frame.f_back
        stack = []
        while frame:
            stack.append((frame.f_code, frame.f_lineno or frame.f_code.co_firstlineno))
            frame = frame.f_back
        number = self._stacks.setdefault(tuple(stack), len(self._stacks)) if stack else _NO_LINE
        self._exit(self._enter(f"{_MARK}{number}"))
        self._marks += 1
        if self._marks >= _MOST_MARKS:
            self.stop()

    def texts(self, numbers: Iterable[int]) -> list[str]:
        """Those stacks, a frame to a line, from the user's innermost one outwards."""
        stacks = list(self._stacks)
        roots = sorted((os.path.join(os.path.abspath(entry), "") for entry in sys.path), key=len, reverse=True)

        def text(code: CodeType, line: int) -> str:
            file = code.co_filename
            return f"{code.co_name} {file.removeprefix(next(filter(file.startswith, roots), ''))}:{line}"

        return [
            "\n".join(text(code, line) for code, line in stacks[number] if not code.co_filename.startswith(_OWN_FOLDER))
            for number in numbers
        ]


def _known_events(profiler: Any) -> Iterator[Any]:
    """Without CUPTI's records of events, for which PyTorch prints a warning when it is asked for their device."""
    return (one for one in profiler.profiler.kineto_results.events() if one.name() != "cudaEvent")


def has_gpu_work(profiler: Any) -> bool:
    return any(one.device_type().name != "CPU" for one in _known_events(profiler))


def host_events(profiler: Any) -> list[Event]:
    events = (
        Event(
            one.start_ns(), one.start_ns() + one.duration_ns(), one.name(), one.device_resource_id(),
            one.is_user_annotation(),
        )
        for one in _known_events(profiler)
        if one.device_type().name == "CPU" and not one.name().startswith("[")
    )  # fmt: skip
    return sorted(events, key=lambda event: (event.ts, -event.end_ts))


def _of_step(events: list[Event], thread: int) -> Iterator[tuple[Event, Event | None]]:
    """The events of the stepping thread and of its backward pass, each with the operator that holds it."""
    open_by_thread: dict[int, list[Event]] = {}
    for event in events:
        around = open_by_thread.setdefault(event.thread, [])
        while around and around[-1].end_ts <= event.ts:
            around.pop()
        if event.thread == thread or (around[0] if around else event).name.startswith("autograd::engine"):
            yield event, around[-1] if around else None
        if not event.is_annotation:
            around.append(event)


def _likenesses(names: list[str]) -> Iterator[tuple[Hashable, ...]]:
    """For each call of a step, the keys by which it is matched to a call of another step, the surest first."""
    total, seen = Counter(names), Counter[str]()
    for before, name, after in zip(["", *names], names, [*names[1:], ""]):
        seen[name] += 1
        yield (name, seen[name], total[name]), (before, name, after)


def match(traced: list[Event], steps: list[Event], recorded: list[Event]) -> dict[int, int]:
    """The number of each recorded event's stack, by its time. One that matches calls on several lines has none."""
    marks = [event for event in traced if event.name.startswith(_MARK)]
    if not marks:
        return {}
    times, thread = [mark.ts for mark in marks], marks[0].thread
    known: dict[Hashable, int] = {}
    model = [
        event
        for event, _ in _of_step(traced, thread)
        if times[0] < event.ts < times[-1] and not event.name.startswith(_MARK)
    ]
    for event, keys in zip(model, _likenesses([event.name for event in model])):
        number = int(marks[bisect_right(times, event.ts) - 1].name[len(_MARK) :])
        for key in keys:
            known[key] = number if known.get(key, number) == number else _NO_LINE

    found: dict[int, int] = {}
    own = list(_of_step(recorded, thread))
    for step in steps:
        members = [pair for pair in own if step.ts < pair[0].ts < step.end_ts]
        for (event, holder), keys in zip(members, _likenesses([event.name for event, _ in members])):
            numbers = [known.get(key, _NO_LINE) for key in keys] + ([found.get(holder.ts, _NO_LINE)] if holder else [])
            found[event.ts] = next((number for number in numbers if number != _NO_LINE), _NO_LINE)
    return {ts: number for ts, number in found.items() if number != _NO_LINE}
