"""Records a PyTorch program with all that tpext can use. PyTorch is imported only when this is called."""

import json
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tpext.base.errors import Error, TraceWarning, UsageError
from tpext.inject.pytorch.profiling import EventRecords, StepTimer, new_profiler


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
    action, saved, timer, event_records = torch.profiler.ProfilerAction, [], StepTimer(torch), EventRecords(torch)

    def turn_on_event_records() -> None:
        if not event_records.turn_on(profiler):
            message = "CUPTI's event records could not be turned on, so event waits will not name their signals"
            warnings.warn(message, TraceWarning, 4)

    def schedule(step: int) -> Any:
        if step < warmup:
            timer.mark()
            return action.WARMUP if step == warmup - 1 else action.NONE
        if step == warmup and warmup:
            if real_step := timer.median_ns():
                profiler.preset_metadata_json("tpext", json.dumps({"real_step_ns": real_step}))
            turn_on_event_records()
        if steps is None or step < warmup + steps - 1:
            return action.RECORD
        return action.RECORD_AND_SAVE if step == warmup + steps - 1 else action.NONE

    def save(profiler: Any) -> None:
        event_records.turn_off()
        profiler.export_chrome_trace(path)
        saved.append(path)

    with new_profiler(torch, schedule=schedule, on_trace_ready=save, **options) as profiler:
        if not warmup:
            turn_on_event_records()
        yield profiler
    if not saved:
        raise Error(f"{path}: was not written, as the block ended in its warmup; call step() after each iteration")
