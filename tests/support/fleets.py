"""Small PyTorch traces of the ranks of one job."""

import json

import pytest
from programs import Program

from tpext.base.options import Options
from tpext.store.ingest.jobs import add_trace, ingest

RANKS = "SELECT rank FROM trace_info ORDER BY rank"
AS_PERFETTO = "INCLUDE PERFETTO MODULE time.conversion;"


def rank_trace(rank, *, host_us=0, kernel_us=100, step_us=1000, world_size=4):
    """One step: after `host_us` comes a kernel, and then an all-reduce that lasts until the step ends."""

    def event(category, name, ts, dur, **args):
        pid, tid = (0, 7) if category == "kernel" else (1, 1)
        return {
            "ph": "X",
            "cat": category,
            "name": name,
            "pid": pid,
            "tid": tid,
            "ts": ts,
            "dur": dur,
            "args": args,
        }

    start = 1000 + host_us
    reduce = start + 10 + kernel_us
    events = [
        event("user_annotation", "ProfilerStep#1", 1000, step_us),
        event("cuda_runtime", "cudaLaunchKernel", start, 4, correlation=1),
        event("cuda_runtime", "cudaLaunchKernel", start + 12, 4, correlation=2),
        event("kernel", "gemm", start + 10, kernel_us, device=0, stream=7, correlation=1),
        event(
            "kernel",
            "ncclDevKernel_AllReduce",
            reduce,
            1000 + step_us - reduce,
            device=0,
            stream=7,
            correlation=2,
        ),
    ]
    head = {
        "schemaVersion": 1,
        "host_name": f"node{rank // 2}",
        "deviceProperties": [{"id": 0, "name": "H200"}, {"id": 1, "name": "unused"}],
        "distributedInfo": {"rank": rank, "world_size": world_size},
    }
    return json.dumps(head | {"traceEvents": events}).encode()


def write_ranks(folder, count=3):
    """Rank 1's host is 300 us late, and rank 2's kernel takes 50 us longer."""
    folder.mkdir(parents=True, exist_ok=True)
    faults = {1: {"host_us": 300}, 2: {"kernel_us": 150}}
    paths = [folder / f"rank{rank}.json" for rank in range(count)]
    for rank, path in enumerate(paths):
        path.write_bytes(rank_trace(rank, world_size=count, **faults.get(rank, {})))
    return paths


def ingest_here(patterns, dataset, on_skip=pytest.fail, **choices):
    """Without the cost of starting a worker. Gives the names of the traces that were read."""
    read = []

    def runner(jobs):
        read.extend(job.trace for job in jobs)
        return ((job, add_trace(job)) for job in jobs)

    ingest(list(map(str, patterns)), str(dataset), Options(), runner, on_skip, **choices)
    return read


GROUP = {"Collective name": "allreduce", "In msg nelems": 1000, "Out msg nelems": 1000, "dtype": "Float"}


def rank(number, late_us=0, shift=0, world_size=3, kernel="gemm", transfers=(20, 20, 20)):
    """Each of three steps computes for 100 us, and then reduces. The last rank arrives 415 us into the step."""
    program = Program()
    for step, transfer in enumerate(transfers):
        start = program.now
        program.now += late_us
        program.launch(kernel, 100)
        program.launch("custom_kernel", start + 415 + transfer - program.free[7] - 1, **GROUP)
        program.sync()
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    head = {"schemaVersion": 1, "distributedInfo": {"rank": number, "world_size": world_size}}
    return json.dumps(head | json.loads(program.trace(shift))).encode()
