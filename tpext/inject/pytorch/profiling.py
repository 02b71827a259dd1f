"""What `tpext run` and `tpext.capture` share: timing steps, and a profiler that records all that tpext can use."""

from __future__ import annotations

import os
import statistics
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_CUPTI_ACTIVITY_KIND_CUDA_EVENT = 36
_FEWEST_TIMED = 3


class StepTimer:
    """Times steps without waiting for the GPU. A step ends when the host has ended it and its work is done."""

    def __init__(self, torch: Any) -> None:
        self._torch, self._cuda = torch, torch.cuda
        self._ends: list[tuple[int, Any]] = []
        self._device: int | None = None

    def mark(self) -> None:
        """Ends a step."""
        event = None
        if self._cuda.is_initialized() and self._find_device() and not self._cuda.is_current_stream_capturing():
            event = self._cuda.Event(enable_timing=True)
            event.record(self._cuda.current_stream(self._device))
        self._ends.append((time.perf_counter_ns(), event))

    def _find_device(self) -> bool:
        """An event on a GPU that the program does not use would time nothing, and take memory there."""
        if self._device is None:
            devices = (self._cuda.current_device(), *range(self._cuda.device_count()))
            self._device = next(filter(self._torch._C._cuda_hasPrimaryContext, devices), None)
        return self._device is not None

    def median_ns(self, steps: int | None = None) -> int | None:
        """The median of the last steps, if enough were timed; by default of the later half, as the first are cold.

        The GPU must have done their work, or this waits for it.
        """
        ends = self._ends[(len(self._ends) - 1) // 2 if steps is None else -steps - 1 :]
        lengths = []
        for (began, opening), (ended, closing) in zip(ends, ends[1:]):
            if opening and closing:
                closing.synchronize()
                lengths.append(opening.elapsed_time(closing) * 1e6)
            else:
                lengths.append(ended - began)
        return round(statistics.median(lengths)) if len(lengths) >= _FEWEST_TIMED else None


def new_profiler(torch: Any, **options: Any) -> Any:
    """`torch.profiler.profile`, with every kind of activity and with sync records."""
    options.setdefault("activities", torch.profiler.supported_activities())
    options.setdefault("experimental_config", torch._C._profiler._ExperimentalConfig(enable_cuda_sync_events=True))
    warnings.filterwarnings("ignore", "Warning: Profiler clears events at the end of each cycle")  # there is only one
    return torch.profiler.profile(**options)


class EventRecords:
    """PyTorch leaves CUPTI's records of events off, so its waits do not say what they wait for."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._cupti: Any = None

    def turn_on(self, profiler: Any) -> bool:
        """Call it once the profiler is prepared. False if they are needed and stay off."""
        torch = self._torch
        if not torch.version.cuda or torch.profiler.ProfilerActivity.CUDA not in profiler.activities:
            return True
        if not torch.cuda.is_available():
            return True
        cupti = _loaded_cupti()
        if cupti and cupti.cuptiActivityEnable(_CUPTI_ACTIVITY_KIND_CUDA_EVENT) == 0:
            self._cupti = cupti
        return self._cupti is not None

    def turn_off(self) -> None:
        if self._cupti:
            self._cupti.cuptiActivityDisable(_CUPTI_ACTIVITY_KIND_CUDA_EVENT)
            self._cupti = None


@contextmanager
def detaching_cupti(torch: Any) -> Iterator[None]:
    """A profiler that stops in the block lets go of CUPTI, which would otherwise slow each later launch.

    Before CUDA 12.6 that can crash a program with CUDA graphs.
    """
    version = tuple(map(int, (torch.version.cuda or "0").split(".")[:2]))
    if version < (12, 6) or not torch.cuda.is_initialized() or "TEARDOWN_CUPTI" in os.environ:
        yield
        return
    os.environ["TEARDOWN_CUPTI"] = "1"
    try:
        yield
    finally:
        del os.environ["TEARDOWN_CUPTI"]
        torch.cuda.synchronize()  # it lets go within the next CUDA call; with none, the program would hang at its exit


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
