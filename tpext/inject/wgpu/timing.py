"""A device's timestamp queries. They are read in submits of the recorder's own, for which the program never waits."""

from __future__ import annotations

import threading
from itertools import groupby
from typing import Any, NamedTuple

from .log import Log

_SLOTS_IN_SET = 2048  # of two queries each
_READ_EVERY_MS = 20
_ALIGNMENT = 256  # of the offset that queries are resolved to


class Timed(NamedTuple):
    slot: int
    work: int
    submit: int


class Timer:
    def __init__(self, log: Log, device: Any, period_ns: float) -> None:
        self._log, self._device, self._period_ns = log, device, period_ns
        self._sets: list[Any] = []
        self._free: list[int] = []
        self._unread: list[Timed] = []
        self._readings: list[tuple[Any, Any, list[tuple[int, Timed]]]] = []  # a promise, its buffer and its layout
        self._read_at = 0.0
        self._lock = threading.RLock()

    def take_slot(self) -> int:
        with self._lock:
            if not self._free:
                first = len(self._sets) * _SLOTS_IN_SET
                self._sets.append(self._device.create_query_set(type="timestamp", count=2 * _SLOTS_IN_SET))
                self._free = list(reversed(range(first, first + _SLOTS_IN_SET)))
            return self._free.pop()

    def writes(self, slot: int) -> dict[str, Any]:
        """The `timestamp_writes` that time a pass."""
        number, place = divmod(slot, _SLOTS_IN_SET)
        indices = {"beginning_of_pass_write_index": 2 * place, "end_of_pass_write_index": 2 * place + 1}
        return {"query_set": self._sets[number], **indices}

    def stamp(self, encoder: Any, slot: int, is_end: bool) -> None:
        """Other work is timed by an empty pass on each side of it."""
        number, place = divmod(slot, _SLOTS_IN_SET)
        edge = "beginning_of_pass_write_index" if is_end else "end_of_pass_write_index"
        encoder.begin_compute_pass(timestamp_writes={"query_set": self._sets[number], edge: 2 * place + is_end}).end()

    def submitted(self, timed: list[Timed]) -> None:
        with self._lock:
            self._unread += timed
            self.collect()
            if self._unread and self._log.now() - self._read_at >= _READ_EVERY_MS:
                self._ask()

    def finish(self) -> None:
        with self._lock:
            if self._unread:
                self._ask()
            self.collect(waits=True)

    def _ask(self) -> None:
        time = self._read_at = self._log.now()
        unread, self._unread = sorted(self._unread), []
        layout, stretches, size = [], [], 0
        for _, stretch in groupby(enumerate(unread), lambda one: (one[1].slot - one[0], one[1].slot // _SLOTS_IN_SET)):
            neighbours = [timed for _, timed in stretch]
            stretches.append((neighbours[0].slot, len(neighbours), size))
            layout += [(size // 8 + 2 * place, timed) for place, timed in enumerate(neighbours)]
            size += -(-16 * len(neighbours) // _ALIGNMENT) * _ALIGNMENT
        resolved = self._device.create_buffer(size=size, usage="QUERY_RESOLVE|COPY_SRC")
        readable = self._device.create_buffer(size=size, usage="MAP_READ|COPY_DST")
        encoder = self._device.create_command_encoder()
        for slot, slots, offset in stretches:
            number, place = divmod(slot, _SLOTS_IN_SET)
            encoder.resolve_query_set(self._sets[number], 2 * place, 2 * slots, resolved, offset)
        encoder.copy_buffer_to_buffer(resolved, 0, readable, 0, size)
        self._device.queue.submit([encoder.finish()])
        promise = readable.map_async("READ_NOSYNC")
        promise._call_soon_threadsafe = None  # the program's event loop may close before it settles
        self._readings.append((promise, readable, layout))
        self._log.add("own", time, end=self._log.now(), name="tpext submits")

    def collect(self, waits: bool = False) -> None:
        with self._lock:
            while self._readings and (waits or self._readings[0][0]._state != "pending"):
                promise, readable, layout = self._readings.pop(0)
                promise.sync_wait()
                time, ticks = self._log.now(), readable.read_mapped().cast("Q")
                for index, (_, work, submit) in layout:
                    begin, end = (str(self._ns(tick)) for tick in ticks[index : index + 2])
                    self._log.add("gpu_time", time, submit=submit, begin_ns=begin, end_ns=end, **{"pass": work})
                self._free += (timed.slot for _, timed in reversed(layout))
                self._log.add("own", time, end=self._log.now(), name="tpext reads GPU times")

    def _ns(self, ticks: int) -> int:
        """In integers, as a count may be beyond a double's."""
        numerator, denominator = self._period_ns.as_integer_ratio()
        return ticks * numerator // denominator
