"""Records a PyTorch program with all that tpext can use. PyTorch is imported only when this is called."""

import json
import os
import statistics
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from tpext.base.errors import Error, TraceWarning, UsageError

_CUPTI_ACTIVITY_KIND_CUDA_EVENT = 36
# The first steps are cold, so only the later half of those that were timed counts, and it must have this many.
_FEWEST_TIMED = 3


class StepTimer:
    """Times steps without waiting for the GPU. A step ends when the host has ended it and its work is done."""

    def __init__(self, torch: Any) -> None:
        self._cuda = torch.cuda
        self._ends: list[tuple[int, Any]] = []

    def mark(self) -> None:
        """Ends a step."""
        event = None
        if self._cuda.is_initialized() and not self._cuda.is_current_stream_capturing():
            event = self._cuda.Event(enable_timing=True)
            event.record()
        self._ends.append((time.perf_counter_ns(), event))

    def median_ns(self) -> int | None:
        """The steady step, if enough were timed. The GPU must have done their work, or this waits for it."""
        lengths = []
        for (began, opening), (ended, closing) in pairwise(self._ends[(len(self._ends) - 1) // 2 :]):
            if opening and closing and opening.device == closing.device:
                closing.synchronize()
                lengths.append(opening.elapsed_time(closing) * 1e6)
            else:
                lengths.append(ended - began)
        return round(statistics.median(lengths)) if len(lengths) >= _FEWEST_TIMED else None


@contextmanager
def capture(
    path: str | os.PathLike[str], *, steps: int | None = None, warmup: int = 0, **options: Any
) -> Iterator[Any]:
    """Profiles the block and writes its trace. Gives PyTorch's profiler: call its `step()` after each iteration.

    Args:
        path: the file to write. It is compressed if its name ends in `.gz`.
        steps: how many steps to record; by default all, until the block ends.
        warmup: how many steps to run first, unrecorded. From 6 on, they are timed with the profiler off.
        options: further arguments of `torch.profiler.profile`, such as `with_stack` or `profile_memory`.
    """
    path = os.fsdecode(path)
    if warmup < 0 or (steps is not None and steps < 1):
        raise UsageError("capture takes steps from 1, and warmup from 0")
    if os.path.isdir(path) or not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise Error(f"{path}: cannot be written")
    try:
        import torch
    except ImportError:
        raise Error("tpext.capture needs PyTorch, which is not installed") from None
    action, saved, timer = torch.profiler.ProfilerAction, [], StepTimer(torch)

    def schedule(step: int) -> Any:
        if step < warmup:
            timer.mark()
            return action.WARMUP if step == warmup - 1 else action.NONE
        if step == warmup and warmup and (real_step := timer.median_ns()):
            profiler.preset_metadata_json("tpext", json.dumps({"real_step_ns": real_step}))
        if steps is None or step < warmup + steps - 1:
            return action.RECORD
        return action.RECORD_AND_SAVE if step == warmup + steps - 1 else action.NONE

    def save(profiler: Any) -> None:
        profiler.export_chrome_trace(path)
        saved.append(path)

    options.setdefault("activities", torch.profiler.supported_activities())
    options.setdefault("experimental_config", torch._C._profiler._ExperimentalConfig(enable_cuda_sync_events=True))
    warnings.filterwarnings("ignore", "Warning: Profiler clears events at the end of each cycle")  # there is only one
    is_cuda = bool(torch.version.cuda) and torch.profiler.ProfilerActivity.CUDA in options["activities"]
    with (
        torch.profiler.profile(schedule=schedule, on_trace_ready=save, **options) as profiler,
        _event_records(is_cuda and torch.cuda.is_available()),
    ):
        yield profiler
    if not saved:
        raise Error(f"{path}: was not written, as the block ended in its warmup; call step() after each iteration")


@contextmanager
def _event_records(is_wanted: bool) -> Iterator[None]:
    """PyTorch leaves CUPTI's records of events off, so its waits do not say what they wait for."""
    cupti = _loaded_cupti() if is_wanted else None
    is_on = cupti is not None and cupti.cuptiActivityEnable(_CUPTI_ACTIVITY_KIND_CUDA_EVENT) == 0
    if is_wanted and not is_on:
        warnings.warn(
            "CUPTI's event records could not be turned on, so event waits will not name their signals", TraceWarning, 5
        )
    try:
        yield
    finally:
        if is_on and cupti:
            cupti.cuptiActivityDisable(_CUPTI_ACTIVITY_KIND_CUDA_EVENT)


def _loaded_cupti() -> Any:
    """The copy that PyTorch uses, of the several that a machine may have. Only Linux tells which that is."""
    import ctypes

    try:
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            return next(
                (ctypes.CDLL(line.split(maxsplit=5)[-1].strip()) for line in maps if "/libcupti." in line), None
            )
    except OSError:
        return None
