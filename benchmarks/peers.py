"""Times tpext's first answer beside its peers, as whole processes on the same files.

    python benchmarks/peers.py --trace-processor PATH --hta-python PATH --kineto FILE --chromium FILE

A peer or file that is not given is left out. No time is shown until the answers agree.
"""

import argparse
import csv
import sys
from pathlib import Path

import harness
from harness import Command, Run

FIXTURES = Path(__file__).parent.parent / "fixtures"
PYTHON = (sys.executable, "-c")
READ = "import sys; f = open(sys.argv[1], 'rb', 0); b = bytearray(1 << 20)\nwhile f.readinto(b): pass"
UPB = """import sys; from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
import os; trace = Trace.FromString(open(sys.argv[1], 'rb').read()); os._exit(0)"""
JSON = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"

# The peers work out only each name's count, least and greatest latency: less than `latency` does.
FLOW_LATENCY = """SELECT stage.name, count(*), min(stage.ts - launch.ts), max(stage.ts - launch.ts)
FROM flow JOIN slice launch ON launch.id = slice_out JOIN slice stage ON stage.id = slice_in
WHERE {} GROUP BY 1"""
GENERATED_LATENCY = FLOW_LATENCY.format("launch.name = 'cudaLaunchKernel'")
KINETO_LATENCY = FLOW_LATENCY.format(
    "stage.category IN ('kernel', 'gpu_memcpy', 'gpu_memset') AND launch.name NOT LIKE '%Synchronize'"
)
SLICE_TIME = "SELECT name, count(*), min(dur), max(dur) FROM slice WHERE name IS NOT NULL GROUP BY 1"

# HolisticTraceAnalysis covers fewer kinds of launch, in whole microseconds. It prints each correlation id's delay.
HTA = """import os, sys; from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir=os.path.dirname(sys.argv[1]))
stats = analysis.get_cuda_kernel_launch_stats(visualize=False)[0]
print(stats[["correlation", "launch_delay"]].to_csv(index=False))"""
HTA_DELAY = """SELECT submission_id, latency - host_call_dur
FROM launch_latency JOIN gpu_render_stage stage ON stage.id = stage_id"""
HTA_ROUNDING_NS = 2000


def tpext(query: str, trace: Path) -> Command:
    return (*harness.TPEXT, "query", query, trace, "--format", "csv")


def rows(run: Run) -> list[list[str]]:
    return [row for row in csv.reader(run.output.splitlines()) if row][1:]


def require(agrees: bool, peer: str) -> None:
    if not agrees:
        sys.exit(f"tpext and {peer} give different answers")


def check_trace_processor(ours: Run, theirs: Run) -> None:
    def unquoted(row: list[str]) -> list[str]:
        return [row[0].removeprefix("'").replace('"', ""), *row[1:]]

    header = next(csv.reader(ours.output.splitlines()))
    picked = [header.index(name) for name in ("stage_name", "count", "min", "max")] if "p50" in header else range(4)
    answer = sorted(unquoted([row[i] for i in picked]) for row in rows(ours))
    peer = (line.rsplit(",", 3) for line in theirs.output.strip().splitlines()[1:])
    require(bool(answer) and answer == sorted(map(unquoted, peer)), "trace_processor")


def check_hta(trace: Path, theirs: Run) -> None:
    delays = {int(key): int(ns) for key, ns in rows(harness.run_once(tpext(HTA_DELAY, trace)))}
    found = [row for row in rows(theirs) if len(row) == 2 and row[0].isdigit()]
    errors = [abs(delays[int(key)] - float(us) * 1000) for key, us in found]
    require(bool(errors) and max(errors) <= HTA_ROUNDING_NS, "HolisticTraceAnalysis")


def compare(args: argparse.Namespace, trace: Path, query: str, peer_query: str, others: dict[str, Command]) -> Run:
    commands = {"tpext": tpext(query, trace)}
    if args.trace_processor:
        commands["trace_processor"] = (args.trace_processor, "-Q", peer_query, trace)
        commands["trace_processor, load only"] = (args.trace_processor, "-Q", "SELECT 1", trace)
    runs = harness.race(commands | others | {"read the bytes": (*PYTHON, READ, trace)}, args.rounds)
    if args.trace_processor:
        check_trace_processor(runs["tpext"], runs["trace_processor"])
    harness.show(f"{trace.name}, {trace.stat().st_size / 1e6:.1f} MB", runs)
    return runs["tpext"]


def compare_hta(args: argparse.Namespace, ours: Run) -> None:
    theirs = harness.run_once((args.hta_python, "-c", HTA, args.kineto.absolute()))
    check_hta(args.kineto, theirs)
    harness.show(f"{args.kineto.name}, one run", {"tpext": ours, "HolisticTraceAnalysis": theirs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trace-processor", type=Path, help="Perfetto's trace_processor_shell")
    parser.add_argument("--hta-python", type=Path, help="a Python that has HolisticTraceAnalysis")
    parser.add_argument("--packets", type=int, nargs="*", default=[2_000_000, 20_000_000])
    parser.add_argument("--kineto", type=Path, help="a large PyTorch trace, unpacked")
    parser.add_argument("--chromium", type=Path, help="a Chromium protobuf trace")
    parser.add_argument("--onnxruntime", type=Path, help="an onnxruntime profile")
    parser.add_argument("--memory-limit", metavar="SIZE", help="also answer a generated trace of 2 GB under this limit")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    small = FIXTURES / "perfetto_multistream.pftrace"
    start = {"import duckdb": (*PYTHON, "import duckdb"), "tpext": tpext("latency", small)}
    harness.show(small.name, harness.race(start, 5 * args.rounds))
    for packets in args.packets:
        trace = harness.generated(packets)
        # upb takes 20 times the file's size in memory.
        parse: dict[str, Command] = {"protobuf (upb), parse only": (*PYTHON, UPB, trace)} if packets < 10**7 else {}
        compare(args, trace, "latency.sql", GENERATED_LATENCY, parse)
    if args.kineto:
        ours = compare(args, args.kineto, "latency.sql", KINETO_LATENCY, {"json.load": (*PYTHON, JSON, args.kineto)})
        if args.hta_python:
            compare_hta(args, ours)
    for trace in filter(None, (args.chromium, args.onnxruntime)):
        compare(args, trace, SLICE_TIME, SLICE_TIME, {})
    if args.memory_limit:
        trace = harness.generated(84_000_000)
        limited = {"tpext": (*tpext("latency", trace), "--memory-limit", args.memory_limit)}
        harness.show(
            f"{trace.name}, {trace.stat().st_size / 1e6:.0f} MB, limit {args.memory_limit}",
            harness.race(limited, 1),
        )


if __name__ == "__main__":
    main()
