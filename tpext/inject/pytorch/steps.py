"""Finds where a program's steps begin, from its outermost calls."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

# The calls of one model that it takes to choose among several.
_CALLS_TO_CHOOSE = 3
# After this many calls of others, the program is done with the chosen one.
_CALLS_TO_FORGET = 50


def _name(callee: Any) -> str:
    callee = getattr(callee, "_orig_mod", callee)  # of a compiled module
    return str(getattr(callee, "__name__", type(callee).__name__))


class StepFinder:
    """In training, a step begins with the first call of a model after the optimizer's step, so that it holds the waits
    for its own work. Otherwise it begins with each call of the model that takes the most time."""

    def __init__(self, torch: Any, wanted: str | None, on_step: Callable[[], None], on_change: Callable[[], None]):
        """`on_change` is called when steps come to mean something else."""
        self._torch, self._wanted, self._on_step, self._on_change = torch, wanted, on_step, on_change
        self.meaning = ""
        self.awaits_optimizer = False
        self._chosen: tuple[int, int] | None = None
        self._is_training = self._is_due = self._has_calls = False
        self._counts: Counter[tuple[int, int]] = Counter()
        self._spent: Counter[tuple[int, int]] = Counter()
        self._began = self._others = 0

    def optimizer_made(self) -> None:
        self.awaits_optimizer = self._wanted is None

    def optimizer_stepped(self, optimizer: Any, is_nested: bool = False) -> None:
        if self._is_aside():
            self.awaits_optimizer = False
            return
        if self._wanted not in (None, _name(optimizer)):
            return
        key = (threading.get_ident(), id(optimizer))
        self._counts[key] += 1
        # Of several optimizers, the last to step a second time is the rarest, or the one that ends the iteration.
        if self._counts[key] == 2 or not self._is_training:
            self._is_training = True
            self._choose(key, f"each with a step of {_name(optimizer)}")
        if key == self._chosen:
            self._is_due = self._has_calls or is_nested
            self._has_calls = False
            if not self._is_due:
                self._on_step()

    def call_begins(self, callee: Any) -> None:
        self._began = 0
        if self._is_aside() or not self._is_model(callee):
            return
        key = (threading.get_ident(), id(callee))
        if self._is_training:
            self._has_calls = True
            if self._is_due and self._chosen and key[0] == self._chosen[0]:
                self._is_due = False
                self._on_step()
        elif not self.awaits_optimizer and self._wanted in (None, _name(callee)):
            self._counts[key] += 1
            self._others += 1
            if self._chosen and self._others >= _CALLS_TO_FORGET:
                self._spent[self._chosen] = 0
            is_busiest = self._spent[key] > 2 * self._spent[self._chosen] if self._chosen else True
            if self._counts[key] >= _CALLS_TO_CHOOSE and is_busiest:
                self._choose(key, f"each with a call of {_name(callee)}")
            if key == self._chosen:
                self._others = 0
                self._on_step()
            self._began = time.perf_counter_ns() if self._counts[key] > 1 else 0  # the first call is cold

    def call_ended(self, callee: Any) -> None:
        if self._began:
            self._spent[threading.get_ident(), id(callee)] += time.perf_counter_ns() - self._began

    def _choose(self, key: tuple[int, int], meaning: str) -> None:
        if key != self._chosen:
            self._on_change()
            self._chosen, self.meaning = key, meaning

    def _is_model(self, callee: Any) -> bool:
        """A transform or a loss is a module too, but has no parameters. Nor has a frozen script."""
        torch = self._torch
        if not isinstance(callee, torch.nn.Module) or isinstance(callee, torch.jit.ScriptModule):
            return True
        return self._wanted == _name(callee) or any(True for _ in callee.parameters())

    def _is_aside(self) -> bool:
        """Inside a backward pass, or while a CUDA graph is captured, no profiler can start or stop."""
        cuda = self._torch.cuda
        is_capturing = cuda.is_initialized() and cuda.is_current_stream_capturing()
        return bool(is_capturing or self._torch._C._current_graph_task_id() != -1)
