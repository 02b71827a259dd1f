"""Checks that ten times the input costs each command at most 12 times the time and the memory.

python benchmarks/growth.py [--packets N] [--frames N] [--kineto FILE] [COMMAND...]
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import harness
import inputs
from peers import ARGS

MOST_GROWTH = 12
# `repl`, `mcp` and `open` wait for their user, and run these same queries and exports.
COMMANDS = {
    "latency": ("query", "latency", "TRACE"),
    "diagnose": ("query", "diagnose", "TRACE"),
    "args": ("query", ARGS, "TRACE"),
    "info": ("info", "TRACE"),
    "export": ("export", "TRACE", "-o", "OUT"),
    "report": ("report", "TRACE", "-o", "OUT"),
    "diff": ("diff", "TRACE", "TRACE"),
    "save": ("save", "TRACE", "-o", "OUT"),
    "ingest": ("ingest", "TRACE", "-o", "OUT"),
}


def run(name: str, trace: Path, flags: list[str]) -> harness.Run:
    with tempfile.TemporaryDirectory() as scratch:
        places = {"TRACE": str(trace), "OUT": f"{scratch}/out"}
        return harness.run_once([*harness.TPEXT, *(places.get(word, word) for word in COMMANDS[name]), *flags])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="COMMAND", help=f"some of {', '.join(COMMANDS)}; by default all")
    parser.add_argument("--packets", type=int, default=2_000_000, help="of the larger generated trace; 0 for none")
    parser.add_argument("--frames", type=int, default=36_000, help="of the larger recording; 0 for none")
    parser.add_argument("--kineto", type=Path, help="a PyTorch trace, unpacked; the larger one repeats it")
    parser.add_argument("--memory-limit", metavar="SIZE", help="for every run")
    args = parser.parse_args()
    pairs = []
    if args.kineto:
        repeated = harness.made(partial(inputs.kineto, args.kineto), 10, f"{args.kineto.stem}_{{}}.json")
        pairs.append([args.kineto, repeated])
    if args.packets:
        pairs.append([harness.generated(size) for size in (args.packets // 10, args.packets)])
    if args.frames:
        sizes = args.frames // 10, args.frames
        pairs.append([harness.made(inputs.recording, size, "recording_{}.jsonl") for size in sizes])
    flags, missed = ["--memory-limit", args.memory_limit] if args.memory_limit else [], False
    for pair in pairs:
        print(f"\n{pair[0].name}, then {pair[1].name}")
        for name in args.names or COMMANDS:
            small, large = (run(name, trace, flags) for trace in pair)
            slower, larger = large.seconds / small.seconds, large.peak_bytes / small.peak_bytes
            missed |= (misses := max(slower, larger) > MOST_GROWTH)
            times = f"{small.seconds:7.2f} s{large.seconds:7.2f} s{slower:6.1f}x"
            memory = f"{small.peak_bytes / 1e6:7.0f} MB{large.peak_bytes / 1e6:7.0f} MB{larger:6.1f}x"
            print(f"  {name:9}{times}{memory}{'  missed' * misses}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
