"""Records a few steady steps of a program that knows nothing of it."""

from __future__ import annotations

import atexit
import gc
import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from statistics import mean, median
from typing import Any

from ..job import Job, Report
from . import lines
from .calls import Calls, hide_from_compiler
from .profiling import EventRecords, StepTimer, detaching_cupti, new_profiler
from .steps import StepFinder

# Steps are steady when the medians of two runs of them, one after the other, are this near.
_RUN, _NEAR = 5, 0.03
# Steps that never settle are recorded after this many, or this long.
_MOST_TIMED, _MOST_TIMED_NS = 40, 60 * 10**9
_MOST_LEAD_IN = 32
# Ranks must record the same steps, so they count them instead of watching the clock.
_RANKS_WARMUP, _RANKS_LEAD_IN = 20, 4
_STEP_MARK = "ProfilerStep#"


def install(torch: Any, job: Job) -> None:
    job.report(Report("the program called no model more than twice, and no optimizer"))
    Recorder(torch, job).watch()


class Recorder:
    def __init__(self, torch: Any, job: Job) -> None:
        self._torch, self._job, self._settings = torch, job, job.settings
        self._finder = StepFinder(torch, job.settings.step_name, self._step_begins, self._start_over)
        self._calls = Calls(torch, self._finder, self._guarded)
        self._enter = torch._C._autograd._record_function_with_args_enter
        self._exit = torch._C._autograd._record_function_with_args_exit
        self._event_records = EventRecords(torch)
        self._is_claimed = self._is_busy = self._has_rival = self._had_rival = False
        self._number = 0  # of the step that is running
        self._plan: Iterator[None] | None = None
        self._profiler: Any = None
        self._is_started = False
        self._tracer: lines.LineTracer | None = None
        self._traced: list[lines.Event] = []
        self._real_step: int | None = None
        self._whole_steps = 0
        self._step_mark: Any = None
        self._collection_mark: Any = None
        self._thread = 0

    def watch(self) -> None:
        self._calls.watch()
        self._watch_profilers()
        hide_from_compiler(self._torch, self._on_collection)
        atexit.register(self._guarded, self._program_ends)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def _guarded(self, method: Any, *arguments: Any) -> None:
        """No fault of the recorder reaches the program."""
        was_busy, self._is_busy = self._is_busy, True
        try:
            method(*arguments)
        except Exception as error:
            self._calls.is_on = False
            self._job.fail(error)
            with suppress(Exception):
                self._stop_profiler()
        finally:
            self._is_busy = was_busy

    def _watch_profilers(self) -> None:
        """Only one profiler can run, and the program's own comes first."""
        module = self._torch.autograd.profiler

        def watch(name: str, is_starting: bool) -> None:
            function = getattr(module, name)

            def watched(*args: Any, **kwargs: Any) -> Any:
                if not self._is_busy and self._calls.is_on:
                    self._has_rival, self._had_rival = is_starting, True
                    self._guarded(self._start_over)
                return function(*args, **kwargs)

            setattr(module, name, watched)

        watch("_prepare_profiler", True)
        watch("_enable_profiler", True)
        watch("_disable_profiler", False)

    def _forked(self) -> None:
        distributed = self._torch.distributed
        if self._is_claimed or (distributed.is_available() and distributed.is_initialized()):
            self._calls.is_on = False
            if self._tracer:
                self._tracer.stop()

    def _start_over(self) -> None:
        self._stop_profiler()
        self._plan, self._whole_steps = None, 0

    def _step_begins(self) -> None:
        if not self._is_claimed:
            distributed = self._torch.distributed
            is_rank = distributed.is_available() and distributed.is_initialized()
            rank, ranks = (distributed.get_rank(), distributed.get_world_size()) if is_rank else (None, 1)
            self._is_claimed = self._calls.is_on = self._job.claim(rank, ranks)
            if not self._is_claimed:
                return
            self._job.report(Report("the program ended before its steps were recorded", 2))
        self._number += 1
        if not self._has_rival:
            self._plan = self._plan or self._steps()
            next(self._plan, None)

    def _steps(self) -> Iterator[None]:
        """What happens from step to step. Each `yield` lets one run."""
        settings, self._thread = self._settings, threading.get_ident()
        warmup = _RANKS_WARMUP if settings.warmup is None and self._job.ranks > 1 else settings.warmup

        # Timing comes first, as a profiler that has run may leave launches slower.
        timer = StepTimer(self._torch)
        lengths: list[int] = []
        timer.mark()
        while not _is_steady(lengths) if warmup is None else len(lengths) < warmup:
            began = time.perf_counter_ns()
            yield
            lengths.append(time.perf_counter_ns() - began)
            timer.mark()
        timed = max(len(lengths) // 2, min(2 * _RUN, len(lengths) - 2), 1)
        self._real_step = timer.median_ns(timed)

        self._prepare_profiler()
        self._start_profiler()
        self._tracer = lines.LineTracer(self._torch)
        self._tracer.start()
        yield
        self._traced = lines.host_events(self._stop_profiler())

        # While the program was held up, its loaders ran ahead and its GPU ran dry, so its next steps are short.
        self._prepare_profiler(record_shapes=True, profile_memory=settings.memory)
        for _ in range(_RANKS_LEAD_IN if self._job.ranks > 1 else _MOST_LEAD_IN if warmup is None else 1):
            began = time.perf_counter_ns()
            yield
            if self._job.ranks == 1 and lengths and time.perf_counter_ns() - began >= 0.8 * mean(lengths[-timed:]):
                break

        self._start_profiler()
        while self._whole_steps < settings.steps:
            self._step_mark = self._enter(f"{_STEP_MARK}{self._number}")
            yield
            self._exit(self._step_mark)
            self._step_mark = None
            self._whole_steps += 1
        with nullcontext() if settings.stop else detaching_cupti(self._torch):
            self._save()
        self._job.stop_if_asked()

    def _prepare_profiler(self, **options: Any) -> None:
        os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # or it logs each start and stop among the program's output
        self._profiler = new_profiler(self._torch, **options)
        self._profiler.prepare_trace()
        self._event_records.turn_on(self._profiler)

    def _start_profiler(self) -> None:
        self._profiler.start_trace()
        self._is_started = True
        gc.callbacks.append(self._on_collection)

    def _stop_profiler(self) -> Any:
        if self._profiler and not self._is_started:  # a prepared one can only be stopped by running it
            self._start_profiler()
        profiler, self._profiler = self._profiler, None
        if profiler:
            if self._tracer:
                self._tracer.stop()
            if self._step_mark is not None:
                self._exit(self._step_mark)
            self._step_mark, self._is_started = None, False
            gc.callbacks.remove(self._on_collection)
            self._event_records.turn_off()
            profiler.stop_trace()
        return profiler

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        """Without Python's frames, a full collection would be a pause with no name."""
        if info["generation"] == 2 and threading.get_ident() == self._thread:
            if phase == "start":
                self._collection_mark = self._enter("Python GC")
            elif self._collection_mark is not None:
                self._exit(self._collection_mark)
                self._collection_mark = None

    def _save(self) -> None:
        self._calls.is_on = False
        is_cut = self._step_mark is not None
        profiler, path = self._stop_profiler(), self._job.scratch_path("json")
        profiler.export_chrome_trace(path)
        with open(path, "rb") as file:
            trace = file.read()
        os.remove(path)
        if is_cut:
            trace = trace.replace(f'"{_STEP_MARK}{self._number}"'.encode(), b'"unfinished"')

        events = lines.host_events(profiler)
        steps = [event for event in events if event.name.startswith(_STEP_MARK)][: self._whole_steps]
        sites = lines.match(self._traced, steps, events)
        places = {number: place for place, number in enumerate(sorted(set(sites.values())))}
        facts = {
            "real_step_ns": self._real_step,
            "stacks": self._tracer.texts(places) if self._tracer else [],
            "site_ts": list(sites),
            "site_stack": [places[number] for number in sites.values()],
        }
        trace = trace.replace(b"{", b'{"tpext": ' + json.dumps(facts, separators=(",", ":")).encode() + b",", 1)

        text = f"{len(steps)} step{'s' * (len(steps) != 1)}, {self._finder.meaning}"
        if self._real_step:
            text += f"; one takes {self._real_step / 1e6:,.2f} ms without the profiler"
        self._job.deliver(trace, text, lines.has_gpu_work(profiler))

    def _program_ends(self) -> None:
        if not self._calls.is_on:
            return
        if self._whole_steps and threading.get_ident() == self._thread:
            self._save()
            return
        self._calls.is_on = False
        if self._had_rival and self._number:
            self._job.report(Report("the program runs a profiler of its own; load that one's trace, or turn it off", 4))
        elif self._number:
            advice = "run it for longer" + ("" if self._settings.warmup == 0 else ", or give a smaller --warmup")
            self._job.report(Report(f"the program ended before a steady step could be recorded; {advice}", 3))
        elif self._finder.awaits_optimizer:
            self._job.report(Report("the program's optimizer made no step; name its model's class with --step", 1))
        elif self._settings.step_name:
            self._job.report(Report(f"the program called no {self._settings.step_name} more than twice", 1))
        if threading.get_ident() == self._thread:
            self._stop_profiler()


def _is_steady(lengths: list[int]) -> bool:
    """The first two steps never count, as they may compile."""
    warm = lengths[2:]
    if len(lengths) >= _MOST_TIMED or (len(warm) >= 3 and sum(warm) >= _MOST_TIMED_NS):
        return True
    return len(warm) >= 2 * _RUN and abs(median(warm[-_RUN:]) / median(warm[-2 * _RUN : -_RUN]) - 1) <= _NEAR
