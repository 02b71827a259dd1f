"""Times `latency` on a saved database, beside Python's start and trace_processor on the original trace.

python benchmarks/saved.py [--trace-processor PATH] [--packets 2000000 20000000]
"""

import argparse
import tempfile
from pathlib import Path

import harness
from harness import Command
from peers import GENERATED_LATENCY, PYTHON, check_trace_processor, require, tpext


def measure(trace: Path, saved: Path, trace_processor: Path | None, rounds: int) -> None:
    saving = harness.run_once((*harness.TPEXT, "save", trace, "--tables-only", "-o", saved))
    commands: dict[str, Command] = {
        "tpext, saved": tpext("latency", saved),
        "import duckdb, pyarrow": (*PYTHON, "import duckdb, pyarrow"),
        "tpext, original": tpext("latency", trace),
    }
    if trace_processor:
        commands["trace_processor, original"] = (trace_processor, "-Q", GENERATED_LATENCY, trace)
    runs = harness.race(commands, rounds)
    require(runs["tpext, saved"].output == runs["tpext, original"].output, "its saved database")
    if trace_processor:
        check_trace_processor(runs["tpext, saved"], runs["trace_processor, original"])
    sizes = f"{trace.stat().st_size / 1e6:.0f} MB, saved as {saved.stat().st_size / 1e6:.0f} MB"
    harness.show(f"{trace.name}, {sizes}", runs | {"tpext save --tables-only, one run": saving})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace-processor", type=Path, help="Perfetto's trace_processor_shell")
    parser.add_argument("--packets", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for packets in args.packets:
        with tempfile.TemporaryDirectory() as scratch:
            measure(harness.generated(packets), Path(scratch, "saved.duckdb"), args.trace_processor, args.rounds)


if __name__ == "__main__":
    main()
