"""Times each stock analysis beside the load: `python benchmarks/analyses.py [--packets N] [NAME...]`.

Each is run in a process of its own. The load opens the trace and builds the model's main tables. The
analysis then builds all else that it needs, and gives every row as Arrow.

Targets: no analysis takes over twice the load, and none grows faster than n log n from a tenth of the size.
"""

import argparse
import math
import sys
import time
import warnings
from pathlib import Path

import harness

MAIN_TABLES = ("slice", "gpu_render_stage", "host_launch", "correlation_edge", "sync_edge", "launch_latency")
MOST_LOADS = 2


def measure(name: str, path: str) -> None:
    """Prints the seconds that the load takes, and then the analysis."""
    import pyarrow  # noqa: F401  (so that neither time includes an import)

    import tpext
    import tpext.traces.result

    warnings.simplefilter("ignore", tpext.TraceWarning)
    start = time.perf_counter()
    trace = tpext.load(path)
    trace.query("SELECT " + ", ".join(f"(SELECT count(*) FROM {table})" for table in MAIN_TABLES))
    loaded = time.perf_counter()
    trace.query(name)
    print(loaded - start, time.perf_counter() - loaded)


def best_times(name: str, path: Path, rounds: int) -> tuple[float, float]:
    command = [sys.executable, __file__, "--measure", str(path), name]
    times = [map(float, harness.run_once(command).output.split()) for _ in range(rounds)]
    load, analysis = map(min, zip(*times, strict=True))
    return load, analysis


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--packets", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(args.names[0], args.measure)
        return 0

    from tpext.query.library import Library

    library = Library()
    # The generated trace has no buffers.
    names = args.names or [name for name in library.names() if "buffers" not in library.get(name).needs]
    large, small = harness.generated(args.packets), harness.generated(args.packets // 10)
    most_growth = 10 * math.log(args.packets) / math.log(args.packets // 10)
    print(f"{'':18}{'load':>9}{'analysis':>10}{'loads':>7}{'a tenth':>10}{'growth':>8}")
    missed = False
    for name in names:
        load, seconds = best_times(name, large, args.rounds)
        _, tenth = best_times(name, small, args.rounds)
        misses = seconds > MOST_LOADS * load or seconds > most_growth * tenth
        missed |= misses
        figures = f"{load:7.2f} s{seconds:8.2f} s{seconds / load:7.2f}{tenth:8.2f} s{seconds / tenth:8.1f}"
        print(f"{name:18}{figures}{'  missed' * misses}", flush=True)
    print(f"targets: at most {MOST_LOADS} loads, and a growth of at most {most_growth:.1f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
