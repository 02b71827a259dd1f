"""Simulates a training job with data, pipeline and tensor groups, and writes each rank's trace as Kineto would.

Times are whole microseconds.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
KERNEL_US, TRANSFER_US = 2000, 200


@dataclass
class Job:
    data: int = 2
    stages: int = 1
    tensor: int = 1
    steps: int = 5
    microbatches: int = 1
    stated: str = "numbers"  # what the traces say of a collective: numbers, groups or nothing
    has_marks: bool = True
    jitter_us: int = 0  # each step's data takes up to this much longer, on all ranks alike
    seed: int = 0
    # By rank: more time in each step's loader; more in each kernel; one more kernel; the clock; the steps left out.
    loader_us: Mapping[int, int] = field(default_factory=dict)
    slower_us: Mapping[int, int] = field(default_factory=dict)
    extra_us: Mapping[int, int] = field(default_factory=dict)
    clock_us: Mapping[int, int] = field(default_factory=dict)
    first_step: Mapping[int, int] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.data * self.stages * self.tensor

    def write(self, folder: Path) -> list[Path]:
        """Runs each rank until it waits for another, in turn."""
        arrivals: dict[Any, list[int]] = {}
        ranks = [_Rank(self, number, arrivals) for number in range(self.size)]
        running = [rank.run() for rank in ranks]
        while running:
            running = [one for one in running if next(one, False)]
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"rank{number:04}.json" for number in range(self.size)]
        for rank, path in zip(ranks, paths, strict=True):
            head = {"schemaVersion": 1, "distributedInfo": {"rank": rank.number, "world_size": self.size}}
            path.write_text(json.dumps(head | {"traceEvents": rank.events}))
        return paths


class _Rank:
    def __init__(self, job: Job, number: int, arrivals: dict[Any, list[int]]) -> None:
        self.job, self.number, self.arrivals = job, number, arrivals
        self.events: list[dict[str, Any]] = []
        self.now = self.free = 1_000_000
        self.step = self.correlation = 0
        self.counts: Counter[Any] = Counter()

    def span(self, category: str, name: str, ts: int, end: int, **args: Any) -> None:
        if self.step >= self.job.first_step.get(self.number, 0):
            pid, tid = (0, 7) if "stream" in args else (1, 1)
            times = {"ts": ts + self.job.clock_us.get(self.number, 0), "dur": end - ts}
            self.events.append({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "args": args} | times)

    def call(self, name: str, dur: int) -> None:
        self.correlation += 1
        self.span("cuda_runtime", name, self.now, self.now + dur, correlation=self.correlation)
        self.now += dur

    def launch(self) -> int:
        self.call("cudaLaunchKernel", 4)
        return max(self.now, self.free) + 1

    def ran(self, name: str, ts: int, end: int, **args: Any) -> None:
        self.span("kernel", name, ts, end, device=0, stream=7, correlation=self.correlation, **args)
        self.free = end

    def compute(self, dur: int) -> None:
        ts = self.launch()
        self.ran("gemm", ts, ts + dur + self.job.slower_us.get(self.number, 0))

    def meet(self, kernel: str, ranks: list[int], dur: int, args: dict[str, Any]) -> Iterator[bool]:
        self.counts[group := (kernel, *ranks)] += 1
        arrived = self.arrivals.setdefault((group, self.counts[group]), [])
        arrived.append(ts := self.launch())
        while len(arrived) < len(ranks):
            yield True
        number = self.counts[group] if kernel == "AllReduce" else self.correlation
        args |= {"Seq": number} if self.job.stated == "numbers" else {}
        self.ran(f"ncclDevKernel_{kernel}", ts, max(arrived) + dur, **({} if self.job.stated == "nothing" else args))

    def reduce(self, name: str, size: int, stride: int) -> Iterator[bool]:
        first = self.number - self.number // stride % size * stride
        ranks = list(range(first, first + size * stride, stride))
        group = {"Process Group Name": name, "Process Group Ranks": str(ranks), "Group size": size}
        if size > 1:
            yield from self.meet("AllReduce", ranks, TRANSFER_US, {"Collective name": "allreduce"} | group)

    def exchange(self, name: str, direction: int) -> Iterator[bool]:
        job, peer = self.job, self.number + direction * self.job.tensor
        if 0 <= self.number // job.tensor % job.stages + direction < job.stages:
            args = {"Collective name": name, "Dst Rank" if name == "send" else "Src Rank": peer}
            yield from self.meet("SendRecv", sorted([self.number, peer]), 10, args)

    def run(self) -> Iterator[bool]:
        job, rng = self.job, random.Random(self.job.seed)
        for self.step in range(job.steps):
            start = self.now
            self.now += 20 + job.loader_us.get(self.number, 0)
            self.span("user_annotation", LOADER, start + 1, self.now - 1)
            if self.number in job.extra_us:
                self.compute(job.extra_us[self.number])
            dur = KERNEL_US + rng.randint(0, job.jitter_us)
            for direction in [1] * job.microbatches + [-1] * job.microbatches:
                yield from self.exchange("recv", -direction)
                self.compute(dur)
                yield from self.reduce("tensor", job.tensor, 1)
                yield from self.exchange("send", direction)
            yield from self.reduce("data", job.data, job.stages * job.tensor)
            began = self.now
            self.call("cudaStreamSynchronize", max(self.free - began, 0) + 2)
            self.span("cuda_sync", "Stream Sync", began, self.now, device=0, stream=7, correlation=self.correlation)
            self.now += 2
            if job.has_marks:
                self.span("user_annotation", f"ProfilerStep#{self.step}", start, self.now)
