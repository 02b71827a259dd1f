"""Times tpext's commands beside its peers, as whole processes on the same files.

    python benchmarks/peers.py --trace-processor PATH --kineto FILE --chromium FILE --onnxruntime FILE [GROUP...]

A peer or file that is not given is left out. No time is shown until the answers agree.
"""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import generate
import harness
import inputs
from harness import Command, Run

PYTHON = (sys.executable, "-c")
# What no command can go below: it starts Python and DuckDB, and reads the file, inflating it if it is packed.
FLOOR = """import duckdb, os, sys; duckdb.connect().execute("SELECT 1"); file = open(sys.argv[1], "rb", 0)
if sys.argv[1].endswith(".gz"): from isal import igzip; file = igzip.open(file)
piece = bytearray(1 << 20)
while file.readinto(piece): pass
os._exit(0)"""

# The peers work out only each name's count, least and greatest latency: less than `latency` does.
FLOW_LATENCY = """SELECT stage.name, count(*), min(stage.ts - launch.ts), max(stage.ts - launch.ts)
FROM flow JOIN slice launch ON launch.id = slice_out JOIN slice stage ON stage.id = slice_in
WHERE {} GROUP BY 1"""
GENERATED_LATENCY = FLOW_LATENCY.format("launch.name = 'cudaLaunchKernel'")
KINETO_LATENCY = FLOW_LATENCY.format(
    "stage.category IN ('kernel', 'gpu_memcpy', 'gpu_memset') AND launch.name NOT LIKE '%Synchronize'"
)
# trace_processor stores equal sets of arguments once, and keys without a value too. So the two are compared by the
# values that each slice has.
ARGS = "SELECT count(*), count(DISTINCT key) FROM args"
SLICE_ARGS = """SELECT key, count(*), coalesce(min(int_value), 0), coalesce(max(int_value), 0)
FROM slice JOIN args USING (arg_set_id)
WHERE int_value IS NOT NULL OR real_value IS NOT NULL OR string_value IS NOT NULL GROUP BY 1"""
SLICE_TIME = "SELECT name, count(*), min(dur), max(dur) FROM slice WHERE name IS NOT NULL GROUP BY 1"

# These three are Python programs. The first two print each name with its figures.
JSON_LINES = """import collections, json, os, sys; lines = [json.loads(line) for line in open(sys.argv[1])]
names = collections.Counter(one.get("label") or one["call"] for one in lines if one["event"] in ("pass", "copy"))
print(*(f"{name},{count}" for name, count in names.items()), flush=True); os._exit(0)"""
NSIGHT_KERNELS = """import sqlite3, sys; query = '''SELECT value, count(*), min(kernel.start - call.start),
max(kernel.start - call.start) FROM CUPTI_ACTIVITY_KIND_KERNEL kernel JOIN StringIds ON id = demangledName
JOIN CUPTI_ACTIVITY_KIND_RUNTIME call USING (correlationId) GROUP BY 1'''
for row in sqlite3.connect(sys.argv[1]).execute(query): print(*row, sep=",")"""
ORT_DISPATCHES = "import json, sys; print(sum(event['cat'] == 'Api' for event in json.load(open(sys.argv[1]))))"

RECORDED_FRAMES, NSIGHT_REPEATS, XPLANE_REPEATS = 36_000, 3000, 1500
TINY_TRACES, TINY_PACKETS = 100, 400
TINY_TOTALS = "SELECT count(DISTINCT trace), count(*), sum(latency) FROM launch_latency"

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


def floor(trace: Path) -> Command:
    return (*PYTHON, FLOOR, trace)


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


def latencies(run: Run) -> dict[str, list[int]]:
    """Each name's count, least and greatest latency."""
    found = csv.DictReader(run.output.splitlines())
    return {row["stage_name"]: [int(row[name]) for name in ("count", "min", "max")] for row in found}


def title(work: str, trace: Path) -> str:
    return f"{work}: {trace.name}, {trace.stat().st_size / 1e6:.1f} MB"


class Bench:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args, self.scratch = args, scratch
        self.large = {harness.generated(packets): GENERATED_LATENCY for packets in args.packets}
        self.large |= {args.kineto: KINETO_LATENCY} if args.kineto else {}

    def race(self, trace: Path, ours: Command, peer_query: str) -> dict[str, Run]:
        peer = {"trace_processor": self.peer(peer_query, trace)} if self.args.trace_processor else {}
        return harness.race({"tpext": ours, **peer, "floor": floor(trace)}, self.args.rounds)

    def peer(self, query: str, trace: Path) -> Command:
        return self.args.trace_processor, "-Q", query, trace

    def check(self, ours: str, theirs: str, trace: Path) -> None:
        """Compares two answers whose time is not the point."""
        if self.args.trace_processor:
            check_trace_processor(harness.run_once(tpext(ours, trace)), harness.run_once(self.peer(theirs, trace)))

    def compare(self, work: str, trace: Path, query: str, peer_query: str) -> Run:
        runs = self.race(trace, tpext(query, trace), peer_query)
        if self.args.trace_processor:
            check_trace_processor(runs["tpext"], runs["trace_processor"])
        harness.show(title(work, trace), runs)
        return runs["tpext"]

    def latency(self) -> None:
        for trace, query in self.large.items():
            ours = self.compare("latency", trace, "latency", query)
            if trace == self.args.kineto and self.args.hta_python:
                theirs = harness.run_once((self.args.hta_python, "-c", HTA, trace.absolute()))
                check_hta(trace, theirs)
                harness.show(f"{trace.name}, one run", {"tpext": ours, "HolisticTraceAnalysis": theirs})

    def diagnose(self) -> None:
        """No peer has findings, so these are timed beside `latency`, of whose time and memory they may take twice."""
        for trace in self.large:
            commands = {name: tpext(name, trace) for name in ("latency", "diagnose")}
            runs = harness.race(commands | {"info": (*harness.TPEXT, "info", trace)}, self.args.rounds)
            if not rows(runs["diagnose"]):
                sys.exit("diagnose gives no row")
            harness.show(title("the budget of diagnose", trace), runs)

    def arguments(self) -> None:
        for trace in self.large:
            self.check(SLICE_ARGS, SLICE_ARGS, trace)
            harness.show(title("count and keys of args", trace), self.race(trace, tpext(ARGS, trace), ARGS))

    def writing(self) -> None:
        for trace in filter(None, [self.args.kineto]):
            expected = latencies(harness.run_once(tpext("latency", trace)))
            for command, flags in (("export", ()), ("save", ("--force",))):
                out = self.scratch / command
                runs = self.race(trace, (*harness.TPEXT, command, trace, "-o", out, *flags), "SELECT 1")
                require(latencies(harness.run_once(tpext("latency", out))) == expected, f"its own {command}")
                harness.show(title(f"{command} ({out.stat().st_size / 1e6:.0f} MB), beside a load", trace), runs)

    def chromium(self) -> None:
        for trace in self.args.chromium:
            self.compare("slices by name", trace, SLICE_TIME, SLICE_TIME)

    def recording(self) -> None:
        trace = harness.made(inputs.recording, RECORDED_FRAMES, "recording_{}.jsonl")
        commands = {"tpext": tpext("latency", trace), "json.loads": (*PYTHON, JSON_LINES, trace), "floor": floor(trace)}
        runs = harness.race(commands, self.args.rounds)
        counts = {f"{name},{count}" for name, (count, *_) in latencies(runs["tpext"]).items()}
        require(counts == set(runs["json.loads"].output.split()), "json.loads")
        harness.show(title("latency", trace), runs)

    def nsight(self) -> None:
        trace = harness.made(inputs.nsight, NSIGHT_REPEATS, "nsight_{}.sqlite")
        commands = {"tpext": tpext("latency", trace), "SQLite, kernels only": (*PYTHON, NSIGHT_KERNELS, trace)}
        runs = harness.race(commands | {"floor": floor(trace)}, self.args.rounds)
        ours = {",".join([name, *map(str, figures)]) for name, figures in latencies(runs["tpext"]).items()}
        require(bool(theirs := set(runs["SQLite, kernels only"].output.splitlines())) and theirs <= ours, "SQLite")
        harness.show(title("latency", trace), runs)

    def xplane(self) -> None:
        """No peer is at hand. The file repeats a fixture, so its answer is that one's, so many times over."""
        trace = harness.made(inputs.xplane, XPLANE_REPEATS, "xplane_{}.pb")
        once = latencies(harness.run_once(tpext("latency", inputs.FIXTURES / "jax_mlp.xplane.pb.gz")))
        expected = {name: [XPLANE_REPEATS * count, *bounds] for name, (count, *bounds) in once.items()}
        runs = harness.race({"tpext": tpext("latency", trace), "floor": floor(trace)}, self.args.rounds)
        require(bool(once) and latencies(runs["tpext"]) == expected, "its fixture")
        harness.show(title("latency", trace), runs)

    def small(self) -> None:
        for trace in filter(None, [self.args.onnxruntime]):
            commands = {
                "import duckdb": (*PYTHON, "import duckdb"),
                "latency": tpext("latency", trace),
                "diagnose": tpext("diagnose", trace),
                "info": (*harness.TPEXT, "info", trace),
                "floor": floor(trace),
            }
            runs = harness.race(commands, 5 * self.args.rounds)
            dispatches = int(harness.run_once((*PYTHON, ORT_DISPATCHES, trace)).output)
            require(sum(count for count, *_ in latencies(runs["latency"]).values()) == dispatches, "json.load")
            require(f" stages {dispatches:,} " in " ".join(runs["info"].output.split()), "json.load")
            harness.show(title("a small file", trace), runs)

    def ingest(self) -> None:
        (folder := self.scratch / "tiny").mkdir()
        for seed in range(TINY_TRACES):
            generate.write(folder / f"{seed:03}.pftrace", TINY_PACKETS, seed)
        programs = {"tpext": harness.TPEXT} | ({"earlier": (self.args.earlier,)} if self.args.earlier else {})
        runs = harness.race(
            {name: (*own, "ingest", folder, "-o", self.scratch / name) for name, own in programs.items()}, 1
        )
        answers = {harness.run_once(tpext(TINY_TOTALS, self.scratch / name)).output for name in programs}
        require(len(answers) == 1 and f"\n{TINY_TRACES}," in answers.pop(), "its earlier release")
        harness.show(f"ingest: {TINY_TRACES} traces of {TINY_PACKETS} packets", runs)


GROUPS = ("latency", "diagnose", "arguments", "writing", "chromium", "recording", "nsight", "xplane", "small", "ingest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--trace-processor", type=Path, help="Perfetto's trace_processor_shell")
    parser.add_argument("--hta-python", type=Path, help="a Python that has HolisticTraceAnalysis")
    parser.add_argument("--earlier", type=Path, help="the `tpext` command of an earlier release, for ingest")
    parser.add_argument("--packets", type=int, nargs="*", default=[2_000_000], help="sizes of the generated trace")
    parser.add_argument("--kineto", type=Path, help="a large PyTorch trace, unpacked")
    parser.add_argument("--chromium", type=Path, action="append", default=[], help="a Chromium protobuf trace")
    parser.add_argument("--onnxruntime", type=Path, help="a small profile of onnxruntime on WebGPU")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"there is no group {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args, Path(scratch))
        for group in args.groups or GROUPS:
            getattr(bench, group)()


if __name__ == "__main__":
    main()
