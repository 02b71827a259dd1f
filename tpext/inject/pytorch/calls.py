"""Tells of the program's outermost calls: of a module, a compiled function, a CUDA graph or an optimizer's step.

PyTorch's global hooks would be compiled into the program's graphs, so the functions are wrapped instead. The wrappers
stay for good, since a change would make torch.compile compile again.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, Protocol


class Listener(Protocol):
    def optimizer_made(self) -> None: ...

    def call_begins(self, callee: Any) -> None: ...

    def call_ended(self, callee: Any) -> None: ...

    def optimizer_stepped(self, optimizer: Any, is_nested: bool = False) -> None: ...


def hide_from_compiler(torch: Any, *functions: Any) -> None:
    """torch.compile leaves these functions' own frames alone, though not what they call."""
    frames = torch._C._dynamo.eval_frame
    for function in functions:
        if hasattr(frames, "set_code_exec_strategy"):
            skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.DEFAULT)
            frames.set_code_exec_strategy(function.__code__, skip)
        else:
            frames.skip_code(function.__code__)


class Calls:
    def __init__(self, torch: Any, listener: Listener, guarded: Callable[..., None]) -> None:
        """`guarded(method, *arguments)` calls a method of the listener."""
        self._torch, self._listener, self._guarded = torch, listener, guarded
        self._is_inside = False
        self.is_on = True
        hide_from_compiler(torch, self._tell)

    def watch(self) -> None:
        torch, listener = self._torch, self._listener
        hook_step, compile_ = torch.optim.Optimizer.profile_hook_step, torch.compile

        def hooked_step(step: Any) -> Any:
            self._tell(listener.optimizer_made)
            return self._wrapped(hook_step(step), None, listener.optimizer_stepped)

        @functools.wraps(compile_)
        def compiled(*args: Any, **kwargs: Any) -> Any:
            result = compile_(*args, **kwargs)
            if not isinstance(result, FunctionType) or not hasattr(result, "_torchdynamo_orig_callable"):
                return result
            if isinstance(getattr(result._torchdynamo_orig_callable, "__self__", None), torch.optim.Optimizer):
                return result
            return self._wrapped(result, listener.call_begins, listener.call_ended, result)

        torch.optim.Optimizer.profile_hook_step = staticmethod(hooked_step)
        torch.compile = compiled
        for owner, name in ((torch.nn.Module, "__call__"), (torch.cuda.CUDAGraph, "replay")):
            setattr(owner, name, self._wrapped(getattr(owner, name), listener.call_begins, listener.call_ended))

    def _wrapped(self, function: Any, before: Any, after: Any, callee: Any = None) -> Any:
        is_compiling = self._torch.compiler.is_compiling

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if is_compiling() or not self.is_on:
                return function(*args, **kwargs)
            if self._is_inside:
                result = function(*args, **kwargs)
                if before is None:  # an optimizer counts inside a compiled step too
                    self._tell(after, args[0], True)
                return result
            if before:
                self._tell(before, callee or args[0])
            self._is_inside = True
            try:
                result = function(*args, **kwargs)
            finally:
                self._is_inside = False
            self._tell(after, callee or args[0])
            return result

        hide_from_compiler(self._torch, call)
        return call

    def _tell(self, method: Any, *arguments: Any) -> None:
        set_eval_frame = self._torch._C._dynamo.eval_frame.set_eval_frame
        compiler = set_eval_frame(None)
        try:
            if self.is_on:
                self._guarded(method, *arguments)
        finally:
            set_eval_frame(compiler)
