"""Small CUDA programs, simulated and written as Kineto traces. Times are whole microseconds."""

import json
import random


class Program:
    def __init__(self):
        self.events, self.stages = [], []
        self.now, self.tid, self.correlation = 10, 1, 0
        self.free = {}  # when each stream can start more work

    def span(self, cat, name, ts, end, pid=1, tid=None, **args):
        event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": self.tid if tid is None else tid}
        self.events.append(event | {"ts": ts, "dur": end - ts, "args": args})

    def on_gpu(self, cat, name, ts, end, stream, **args):
        self.span(cat, name, ts, end, 0, stream, device=0, stream=stream, correlation=self.correlation, **args)

    def call(self, name, dur):
        self.correlation += 1
        self.span("cuda_runtime", name, self.now, self.now + dur, correlation=self.correlation)
        self.now += dur

    def run(self, name, dur, stream=7, delay=1, launched=None, **args):
        ts = max(self.now, self.free.get(stream, 0)) + delay
        self.free[stream] = max(ts + dur, self.free.get(stream, 0))
        self.on_gpu("gpu_memcpy" if name.startswith("Memcpy") else "kernel", name, ts, ts + dur, stream, **args)
        self.stages.append((stream, launched, ts, ts + dur))

    def launch(self, name, dur, stream=7, call_dur=4, delay=1, **args):
        start = self.now
        self.call("cudaLaunchKernel", call_dur)
        self.run(name, dur, stream, delay, start, **args)

    def stream_wait(self, stream, other):
        self.call("cudaEventRecord", 1)
        self.call("cudaStreamWaitEvent", 1)
        signal = {"wait_on_stream": other, "wait_on_cuda_event_record_corr_id": self.correlation - 1}
        self.on_gpu("cuda_sync", "Stream Wait Event", self.now - 1, self.now, stream, **signal)
        self.free[stream] = max(self.free.get(stream, 0), self.free.get(other, 0))

    def sync(self, stream=7):
        start = self.now
        self.call("cudaStreamSynchronize", max(self.free.get(stream, 0) - start, 0) + 2)
        self.on_gpu("cuda_sync", "Stream Sync", start, self.now, stream)

    def trace(self, shift=0, shuffle=None):
        events = [event | {"ts": event["ts"] + shift} for event in self.events]
        if shuffle is not None:
            random.Random(shuffle).shuffle(events)
        return json.dumps({"deviceProperties": [{"id": 0, "numSms": 100}], "traceEvents": events}).encode()


def random_program(seed, steps=4, moves=60):
    """Has overlapping and empty stages, graphs, orphans, waits and two threads, and many equal times."""
    rng, program = random.Random(seed), Program()
    for step in range(steps):
        start = program.now
        for _ in range(moves):
            program.now += rng.choice([0, 1, 1, 3, 40])
            program.tid = rng.choices([program.tid, 3 - program.tid], [9, 1])[0]
            began = program.now
            program.now += 1
            _random_move(program, rng)
            program.now += 1
            program.span("cpu_op", f"op{rng.randrange(3)}", began, program.now)
        program.tid = 1
        program.now += 1
        program.span("user_annotation", f"ProfilerStep#{step}", start - 1, program.now - 1)
    return program


def _random_move(program, rng):
    stream, other = rng.sample([7, 8, 9], 2)
    name, dur = rng.choice(["a", "b", "ncclKernel", "Memcpy HtoD"]), rng.choice([0, 1, 5, 20, 90])
    move = rng.choices(["launch", "wait", "sync", "graph", "orphan"], [14, 2, 2, 1, 1])[0]
    if move == "launch":
        program.launch(name, dur, stream, call_dur=rng.randint(2, 5), delay=rng.randint(-2, 3))
    elif move == "wait":
        program.stream_wait(stream, other)
    elif move == "sync":
        program.sync(stream)
    elif move == "graph":
        start = program.now
        program.call("cudaGraphLaunch", 6)
        for queue in (stream, other, stream):
            program.run(name, dur + rng.randint(1, 4), queue, launched=start)
    else:
        program.correlation += 1
        program.run(name, dur, stream)
