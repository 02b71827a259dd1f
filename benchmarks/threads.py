"""How decoding and a whole query scale with threads: `python benchmarks/threads.py [--kineto FILE] [THREADS...]`."""

import argparse
import sys
import time
from pathlib import Path

import harness
import inputs

from tpext import sources
from tpext.base.options import Options
from tpext.sources.inputs import open_input


def decoding_s(trace: Path, threads: int) -> float:
    start = time.perf_counter()
    sources.read(open_input(trace), Options(threads=threads))
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("threads", nargs="*", type=int, default=[1, 2, 4, 8, 16])
    parser.add_argument("--kineto", type=Path, action="append", default=[], help="a large PyTorch trace, unpacked")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    recording = harness.made(inputs.recording, 36_000, "recording_{}.jsonl")
    nsight = harness.made(inputs.nsight, 3000, "nsight_{}.sqlite")
    for trace in (*args.kineto, recording, nsight):
        query = (*harness.TPEXT, "query", "latency", trace, "--format", "csv", "--threads")
        runs = harness.race({str(threads): (*query, str(threads)) for threads in args.threads}, args.rounds)
        if len({run.output for run in runs.values()}) > 1:
            sys.exit(f"the answers for {trace} differ with the number of threads")
        print(f"\n{trace.name}\n{'threads':>9}{'decoding':>11}{'latency':>11}")
        for threads, run in runs.items():
            decoding = min(decoding_s(trace, int(threads)) for _ in range(args.rounds))
            print(f"{threads:>9}{decoding:9.3f} s{run.seconds:9.3f} s", flush=True)


if __name__ == "__main__":
    main()
