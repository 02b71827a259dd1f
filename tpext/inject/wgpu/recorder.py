"""Devices, submits and waits; and the start and end of the recording."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from typing import Any, NamedTuple

from ..job import Job, Report
from .commands import Commands
from .log import Arguments, Log, file_url
from .objects import Objects, known
from .timing import Timed, Timer

_TIMESTAMPS = "timestamp-query"
# A program that runs on is recorded until it has submitted work for this long, or has filled so many lines.
_MOST_MS, _LEAST_SUBMITS, _MOST_LINES = 20_000, 100, 300_000


class _Device(NamedTuple):
    id: int
    timer: Timer | None


def install(backend: Any, job: Job) -> None:
    job.report(Report("the program imported wgpu, but asked for no device"))
    Recorder(backend, job)


class Recorder:
    def __init__(self, backend: Any, job: Job) -> None:
        self._api, self._job = backend._api, job
        self._log = log = Log(sys.modules["wgpu"], job.fail)
        self._timers: list[Timer] = []
        self._is_claimed = self._has_work = False
        self._last_submit = 0
        self._first_submit_ms = 0.0
        self._ending = threading.Lock()
        api = self._api
        Commands(api, log, Objects(api, log))
        log.hook(api.GPUAdapter, "_request_device_async", self._got_device, self._ask_for_timestamps)
        log.hook(api.GPUDevice, "destroy", lambda *_: None, self._last_reading)
        log.hook(api.GPUQueue, "submit", self._submitted)
        log.hook(api.GPUBuffer, "map_async", self._maps)
        log.hook(api.GPUQueue, "on_submitted_work_done_async", self._awaits_work)
        log.hook(api.GPUPromise, "_resolve", self._settled)
        script = os.path.abspath(sys.argv[0])
        version = {"format": "tpext-recording", "version": 2, "kind": "script", "url": file_url(script)}
        clock = {"time_origin_ms": log.origin_ms, "cross_origin_isolated": True}  # which says that it is fine
        log.add("start", 0, **version, **clock, user_agent=f"wgpu-py {sys.modules['wgpu'].__version__}")
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: setattr(log, "is_on", False))

    def _ask_for_timestamps(self, adapter: Any, given: Arguments) -> None:
        if not self._is_claimed:
            self._is_claimed = self._log.is_on = self._job.claim(None, 1)
            if not self._is_claimed:
                return
            self._job.report(Report("the program was ended before it could write its recording", 2))
            atexit.register(self._log.guarded, self._finish)
        if _TIMESTAMPS in adapter.features:
            given["required_features"] = {*given["required_features"], _TIMESTAMPS}

    def _got_device(self, adapter: Any, given: Arguments, promise: Any, time: float) -> None:
        if promise._state.endswith("rejected"):  # wgpu answers within the call
            return
        device, timer = promise.sync_wait(), None
        if _TIMESTAMPS in device.features:
            timer = Timer(self._log, device, self._api.lib.wgpuQueueGetTimestampPeriod(device.queue._internal))
            self._timers.append(timer)
        else:
            self._log.add("note", time, code="no_timestamps", message=f"no GPU times: the device lacks {_TIMESTAMPS}")
        device._tpext = device.queue._tpext = _Device(self._log.next_id("device"), timer)
        facts = {"software": adapter.info["adapter_type"] == "CPU", "f16": "shader-f16" in adapter.features}
        name = f"{adapter.info['vendor']} {adapter.info['device']}".strip()
        self._log.add("device", time, id=known(device).id, adapter=name, timestamps=bool(timer), **facts)

    def _last_reading(self, device: Any, given: Arguments) -> None:
        if known(device) and known(device).timer:
            known(device).timer.finish()

    def _submitted(self, queue: Any, given: Arguments, result: None, time: float) -> None:
        work = [one for commands in given["command_buffers"] for one in known(commands) or ()]
        number = self._last_submit = self._log.next_id("submit")
        device = known(queue) or _Device(1, None)
        passes = [id for id, _ in work]
        self._has_work |= bool(work)
        self._log.add(
            "submit", time, id=number, device=device.id, passes=passes, stack=self._log.stack(), end=self._log.now()
        )
        if device.timer:
            device.timer.submitted([Timed(slot, id, number) for id, slot in work if slot is not None])
        self._first_submit_ms = self._first_submit_ms or time
        is_long = time - self._first_submit_ms > _MOST_MS and number >= _LEAST_SUBMITS
        if is_long or len(self._log.lines) > _MOST_LINES:
            self._finish(f", in the program's first {time / 1000:.0f} s")
            self._job.stop_if_asked()

    def _maps(self, buffer: Any, given: Arguments, promise: Any, time: float) -> None:
        mode = given["mode"]
        reads = "READ" in mode.upper() if isinstance(mode, str) else mode & self._api.flags.MapMode.READ
        self._follow(promise, "map", time, id=known(buffer), mode="read" if reads else "write")

    def _awaits_work(self, queue: Any, given: Arguments, promise: Any, time: float) -> None:
        self._follow(promise, "work_done", time, device=known(queue) and known(queue).id)

    def _follow(self, promise: Any, event: str, time: float, **members: Any) -> None:
        members |= {"after_submit": self._last_submit, "stack": self._log.stack()}
        promise._tpext = {"event": event, "time": time, **members}

    def _settled(self, promise: Any, given: Arguments, result: Any, time: float) -> None:
        if line := promise.__dict__.pop("_tpext", None):
            self._log.add(**line, end=self._log.now())
            for timer in self._timers:
                timer.collect()

    def _finish(self, limit: str = "") -> None:
        if not self._log.is_on or not self._ending.acquire(blocking=False):
            return
        self._log.is_on = False
        for timer in self._timers:
            timer.finish()
        self._log.add("stop", self._log.now(), reason="driver")
        if self._has_work:
            text = f"{self._last_submit:,} submit{'s' * (self._last_submit != 1)} of wgpu-py{limit}"
            self._job.deliver(self._log.text(), text, True)
        else:
            self._job.report(Report("the program gave wgpu no pass or copy to run", 3))
        self._log.lines.clear()
