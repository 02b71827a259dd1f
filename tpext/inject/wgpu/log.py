"""The recording's lines, and the hooks through which wgpu-py's methods add to them."""

from __future__ import annotations

import functools
import inspect
import json
import os
import sys
import sysconfig
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

Line = dict[str, Any]
Arguments = dict[str, Any]
_MOST_FRAMES = 100


def file_url(path: str) -> str:
    return "file:///" + path.replace(os.sep, "/").lstrip("/")


class _Thread(threading.local):
    is_unrecorded = False


class Log:
    def __init__(self, wgpu: Any, on_fault: Callable[[Exception], None]) -> None:
        self.lines: list[Line] = []
        self.is_on = True
        self.origin_ms = time.time() * 1000
        self._zero = time.perf_counter()
        self._on_fault = on_fault
        self._counts: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._stacks: dict[tuple[tuple[str, str, int], ...], int] = {}
        self._thread = _Thread()
        self._hidden = tuple(
            folder + os.sep for folder in (wgpu.__path__[0], os.path.dirname(os.path.dirname(__file__)))
        )
        self._standard = sysconfig.get_path("stdlib") + os.sep
        self._errors = {
            wgpu.GPUOutOfMemoryError: "out_of_memory",
            wgpu.GPUValidationError: "validation",
            wgpu.GPUInternalError: "internal",
        }

    def now(self) -> float:
        return round((time.perf_counter() - self._zero) * 1000, 4)

    def next_id(self, kind: str) -> int:
        return next(self._counts[kind])

    def add(self, event: str, time: float, **members: Any) -> None:
        self.lines.append({"event": event, "time": time, **members})

    def text(self) -> bytes:
        lines = ({key: value for key, value in line.items() if value not in (None, "")} for line in self.lines[:])
        return "".join(json.dumps(line, separators=(",", ":"), default=_plain) + "\n" for line in lines).encode()

    def stack(self) -> int:
        """The id of the caller's stack, less the frames of wgpu-py and of this recorder."""
        found: list[tuple[str, str, int]] = []
        frame: Any = sys._getframe(1)
        while frame and len(found) < _MOST_FRAMES:
            code = frame.f_code
            if not code.co_filename.startswith(self._hidden):
                found.append((code.co_name, code.co_filename, frame.f_lineno))
            frame = frame.f_back
        key = tuple(found)
        if key not in self._stacks:
            self._stacks[key] = self.next_id("stack")
            self.add("stack", self.now(), id=self._stacks[key], frames=[self._frame(*one) for one in key])
        return self._stacks[key]

    def _frame(self, function: str, file: str, line: int) -> Line:
        is_library = file.startswith((self._standard, "<frozen")) or "site-packages" in file or "dist-packages" in file
        return {
            "function": function,
            "url": file_url(file),
            "line": line,
            **({"ignored": True} if is_library else {}),
        }

    def guarded(self, hook: Callable[..., Any], *arguments: Any) -> Any:
        """What a hook calls is not recorded, and no fault of its own reaches the program."""
        was, self._thread.is_unrecorded = self._thread.is_unrecorded, True
        try:
            return hook(*arguments)
        except Exception as error:
            self.is_on = False
            self._on_fault(error)
        finally:
            self._thread.is_unrecorded = was

    def hook(
        self,
        owner: type,
        method: str,
        after: Callable[[Any, Arguments, Any, float], None],
        before: Callable[[Any, Arguments], None] | None = None,
    ) -> None:
        """Calls `after(object, arguments, result, time)` once a call has returned. What the method itself calls of
        wgpu-py is part of it. `before` may change the arguments, and leave notes for `after` under names with a dot."""
        original = getattr(owner, method)
        names = list(inspect.signature(original).parameters)[1:]

        @functools.wraps(original)
        def hooked(subject: Any, *args: Any, **keywords: Any) -> Any:
            if not self.is_on or self._thread.is_unrecorded:
                return original(subject, *args, **keywords)
            time = self.now()
            given = {**dict(zip(names, args)), **keywords}
            if before and len(given) == len(args) + len(keywords):  # else wgpu-py is to say what is wrong
                self.guarded(before, subject, given)
                args, keywords = (), {name: value for name, value in given.items() if name[0] != "."}
            self._thread.is_unrecorded = True
            try:
                result = original(subject, *args, **keywords)
            except tuple(self._errors) as error:
                kind = next(kind for known, kind in self._errors.items() if isinstance(error, known))
                self.add("error", self.now(), kind=kind, message=str(error)[:2000], stack=self.stack())
                raise
            finally:
                self._thread.is_unrecorded = False
            if self.is_on:
                self.guarded(after, subject, given, result, time)
            return result

        setattr(owner, method, hooked)


def _plain(value: Any) -> Any:
    """A program may give sizes as numpy's numbers."""
    return value.item() if hasattr(value, "item") else str(value)
