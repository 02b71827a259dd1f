"""Writes a seeded Perfetto trace of GPU launches: `python benchmarks/generate.py OUT [--packets N]`.

Two host threads launch kernels on four queues, in steps that end with a device sync. A launch is three
packets (begin, end, stage), and one in 8 lies inside an operator. One stage in 20 waits for another queue.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

PID, THREADS, QUEUES, KERNELS, OPERATORS = 4000, 2, 4, 200, 40
LAUNCHES_PER_STEP = 2000
GPU_SEQUENCE = THREADS + 1
BEGIN, END = 1, 2
LAUNCH, SYNC, FIRST_OPERATOR = 1, 2, 3  # name iids on a host sequence
KERNEL_STAGE = QUEUES + 1  # a specification iid, after those of the queues


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    body = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(body)) + body


def packet(sequence: int, *fields: bytes) -> bytes:
    return field(1, field(10, sequence) + b"".join(fields))


def interned(number: int, names: list[str], extra: bytes = b"") -> bytes:
    return b"".join(field(number, field(1, iid) + field(2, name) + extra) for iid, name in enumerate(names, 1))


def header() -> Iterator[bytes]:
    cleared = field(13, 1)
    names = ["cudaLaunchKernel", "cudaDeviceSynchronize", *(f"aten::op{i}" for i in range(OPERATORS))]
    for thread in range(1, THREADS + 1):
        described = field(1, thread) + field(4, field(1, PID) + field(2, PID + thread) + field(5, f"host {thread}"))
        defaults = field(59, field(11, field(11, thread)))
        yield packet(thread, cleared, defaults, field(12, interned(2, names)), field(60, described))
    kernels = [f"void gemm_kernel_{i}<float, 128, {i % 7 + 1}>(float const*, float*)" for i in range(KERNELS)]
    specs = interned(24, [*(f"stream {i}" for i in range(QUEUES)), "Kernel"], field(4, 2))
    context = field(23, field(1, 1) + field(2, PID) + field(3, 4))
    yield packet(GPU_SEQUENCE, cleared, field(12, interned(2, kernels) + specs + context))


def begin(thread: int, ts: int, name: int, extra: bytes = b"") -> bytes:
    return packet(thread, field(8, ts), field(11, field(9, BEGIN) + field(10, name) + extra))


def end(thread: int, ts: int) -> bytes:
    return packet(thread, field(8, ts), field(11, field(9, END)))


def packets(seed: int) -> Iterator[bytes]:
    """An endless trace. It may be cut after any packet."""
    yield from header()
    rng = random.Random(seed)
    cuda = field(3001, 4)
    host = dict.fromkeys(range(1, THREADS + 1), 1_000_000_000)
    last = [(0, 0)] * QUEUES  # each queue's latest stage: its end and its event id
    event_id = 0
    while True:
        for _ in range(LAUNCHES_PER_STEP):
            event_id += 1
            thread, queue = rng.randint(1, THREADS), rng.randrange(QUEUES)
            start = host[thread] + rng.randint(500, 6000)
            returned = host[thread] = start + rng.randint(2000, 6000)
            in_operator = event_id % 8 == 0
            if in_operator:
                yield begin(thread, start - 200, FIRST_OPERATOR + rng.randrange(OPERATORS))
            yield begin(thread, start, LAUNCH, field(3000, field(1, event_id)) + cuda)
            yield end(thread, returned)
            if in_operator:
                yield end(thread, returned + 200)
            signal_end, signal_id = last[(queue + 1) % QUEUES] if event_id % 20 == 0 else (0, 0)
            ts = max(returned, last[queue][0], signal_end) + rng.randint(800, 3000)
            dur = int(rng.lognormvariate(8.8, 0.9))
            last[queue] = (ts + dur, event_id)
            stage = field(1, event_id) + field(2, dur) + field(5, 1) + field(13, queue + 1) + field(14, KERNEL_STAGE)
            stage += field(20, rng.randint(1, KERNELS)) + (field(18, signal_id) if signal_id else b"")
            yield packet(GPU_SEQUENCE, field(8, ts), field(53, stage))
        start = max(host.values()) + 1000
        drained = max(start, *(stage_end for stage_end, _ in last)) + 3000
        yield begin(1, start, SYNC, field(3000, b"".join(field(2, stage_id) for _, stage_id in last)) + cuda)
        yield end(1, drained)
        host = dict.fromkeys(host, drained)


def write(path: Path, count: int, seed: int = 1) -> Path:
    with path.open("wb") as out:
        out.writelines(data for _, data in zip(range(count), packets(seed), strict=False))
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--packets", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    write(args.out, args.packets, args.seed)
