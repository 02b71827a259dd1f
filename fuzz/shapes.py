"""Traces whose shape would make a careless step quadratic: `python -m fuzz.shapes COUNT [NAME...]`.

In a `shared` trace all events have one id. In a `sprawling` one each launch has a queue of its own, and lies
one slice deeper than the launch before it.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import tpext
from fuzz.mutate import encode
from fuzz.traces import all_queries

Event = dict[str, Any]


def perfetto(count: int, is_shared: bool) -> bytes:
    def packet(ts: int, number: int, payload: bytes) -> bytes:
        return encode(1, encode(8, ts) + encode(10, 1) + encode(number, payload))

    def event(ts: int, kind: int, more: bytes = b"") -> bytes:
        return packet(ts, 11, encode(9, kind) + encode(11, 1) + more)

    packets = [packet(0, 60, encode(1, 1) + encode(4, encode(1, 1) + encode(2, 1)))]
    for i in range(1, count + 1):
        ts, key = 100 * i, 1 if is_shared else i
        packets += [
            event(ts, 1, encode(23, "op") + b"\xf9\x02" + key.to_bytes(8, "little")),  # a flow id
            event(ts + 1, 3, encode(23, "launch") + encode(3000, encode(1, key))),
            packet(ts + 10, 53, encode(1, key) + encode(2, 20) + encode(3, key) + encode(10, key)),
            event(ts + 40, 2) if is_shared else event(ts + 40, 3, encode(3000, encode(2, key))),
            b"" if is_shared else event(100 * (2 * count + 1) - ts + 100, 2),
        ]
    return b"".join(packets)


def _complete(cat: str, name: str, ts: int, dur: int, tid: int = 1, **args: Any) -> Event:
    return {"cat": cat, "ph": "X", "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur, "args": args}


def _steps(count: int, is_shared: bool) -> Iterator[tuple[int, int, int]]:
    """For each launch: its time, its id, and the length of the slice around it."""
    for i in range(1, count + 1):
        yield (100 * i, 1, 90) if is_shared else (100 * i, i, 200 * (count - i) + 90)


def kineto(count: int, is_shared: bool) -> Iterator[Event]:
    for ts, key, around in _steps(count, is_shared):
        yield _complete("cpu_op", "op", ts, around, **{"External id": key})
        yield _complete("cuda_runtime", "cudaLaunchKernel", ts + 1, 4, correlation=2 * key)
        yield _complete("kernel", "k", ts + 10, 20, key + 1, correlation=2 * key, device=0, stream=key)
        yield _complete("cuda_runtime", "cudaDeviceSynchronize", ts + 6, 30, correlation=2 * key + 1)


def streams(count: int, is_shared: bool) -> Iterator[Event]:
    """Every kind of CUDA wait. A shared trace is one graph with a branch for each kernel."""
    for number, (ts, key, _) in enumerate(_steps(count, is_shared)):
        calls = ("GraphLaunch", "StreamWaitEvent", "StreamSynchronize", "EventSynchronize", "Memcpy", "Free")
        call, stream = calls[number % 6], {"device": 0, "stream": 7 + number // 2}
        yield _complete("cuda_runtime", f"cuda{call}", ts, 50, correlation=number + 1)
        yield _complete("kernel", "k", ts + 10, 20, correlation=key, **stream)
        if number % 4:
            event = {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": number}
            yield _complete("cuda_sync", "Stream Sync", ts, 1, correlation=number + 1, **stream, **event)


def chrome(count: int, is_shared: bool) -> Iterator[Event]:
    for ts, key, around in _steps(count, is_shared):
        yield _complete("c", "a", ts, around)
        yield {
            "ph": "t" if ts > 100 else "s",
            "cat": "c",
            "name": "f",
            "id": key,
            "pid": 1,
            "tid": 1,
            "ts": ts,
        }
        yield {"ph": "b", "cat": "c", "name": "b", "id": key, "pid": 1, "tid": key, "ts": ts}


def onnxruntime(count: int, is_shared: bool) -> Iterator[Event]:
    yield _complete("Session", "model_run", 0, 200 * count + 200)
    for ts, key, around in _steps(count, is_shared):
        yield _complete("Node", f"n{key}_kernel_time", ts, around, op_name="Add")
        if is_shared:
            yield _complete("Api", "n1&Add&Add", ts + 10, 20)
        else:
            yield _complete("Kernel", "k", ts + 10, 20, parent_name=f"n{key}_kernel_time", stream=key)


def recorder(count: int, is_shared: bool) -> Iterator[Event]:
    for ts, key, around in _steps(count, is_shared):
        times = {"begin_ns": str(ts * 10**6), "end_ns": str((ts + 20) * 10**6)}
        yield {"event": "create", "time": ts, "id": key, "size": 16, "usage": 128}
        yield {"event": "pass", "time": ts + 1, "end": ts + 2, "id": ts, "reads": [1], "writes": [key]}
        yield {"event": "submit", "time": ts + 3, "id": ts, "device": key, "passes": [ts]}
        yield {"event": "gpu_time", "time": ts + 40, "pass": ts, **times}
        yield {"event": "map", "time": ts + 4, "end": ts + 40, "id": key, "after_submit": ts}
        yield {"event": "measure", "time": ts, "end": ts + around, "name": "run"}


def _lines(events: Callable[[int, bool], Iterable[Event]], count: int, is_shared: bool) -> bytes:
    return "\n".join(map(json.dumps, events(count, is_shared))).encode()


_MAKERS: dict[str, Callable[..., bytes]] = {"perfetto": perfetto} | {
    events.__name__: partial(_lines, events) for events in (kineto, streams, chrome, onnxruntime, recorder)
}
SHAPES = {
    f"{source}_{shape}": partial(make, is_shared=shape == "shared")
    for source, make in _MAKERS.items()
    for shape in ("shared", "sprawling")
}


def main(count: int, names: list[str]) -> None:
    warnings.simplefilter("ignore", tpext.TraceWarning)
    for name in names or SHAPES:
        with tpext.load(SHAPES[name](count)) as trace:
            for query in all_queries():
                start, outcome = time.process_time(), ""
                try:
                    trace.query(query)
                except tpext.Error as error:
                    outcome = str(error)
                print(f"{name}\t{time.process_time() - start:.2f} s\t{query}\t{outcome}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
