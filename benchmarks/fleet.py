"""Ingests many traces on a local Dask cluster, kills a worker on the way, and checks every table's rows.

python benchmarks/fleet.py [--traces 1000] [--packets 400] [--workers 2]
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import generate
from distributed import Client, LocalCluster
from harness import TPEXT, Command, run_once

import tpext
from tpext.build import contract

# Of each table that has rows: its name, their number and their hash.
Digest = set[tuple[str, int, int]]


def ingest_with_a_kill(traces: Path, dataset: Path, workers: int) -> float:
    """Kills one worker when a third of the traces are in. Gives the seconds that the whole took."""
    count = len(os.listdir(traces))
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())
        start = time.perf_counter()
        command: Command = [*TPEXT, "ingest", traces, "-o", dataset, "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command) as process:
            while len(list(dataset.glob("_traces/*.json"))) < count // 3 and process.poll() is None:
                time.sleep(0.2)
            if process.poll() is not None:
                sys.exit("the ingest ended before a worker was killed")
            os.kill(victim, signal.SIGKILL)
        if process.returncode:
            sys.exit("the ingest failed")
        return time.perf_counter() - start


def _digest_query(label: str, first_id: str, join: str = "") -> str:
    """For each table and trace: the number of rows, and a sum of their hashes that ignores their order."""
    selects = []
    for name, table in contract.public_tables().items():
        values = (f'"{c.name}" - {first_id}' if c.kind == "id" else f'"{c.name}"' for c in table.columns)
        # A trace that is loaded from bytes has no file's name.
        kept = "WHERE name <> 'tpext_file'" if name == "metadata" else ""
        outputs = f"{label}, '{name}', count(*), sum(hash({', '.join(values)}))"
        selects.append(f'SELECT {outputs} FROM "{name}" {join} {kept} GROUP BY 1')
    return " UNION ALL ".join(selects)


def digests_of_dataset(dataset: Path) -> dict[str, Digest]:
    numbers = "(SELECT trace, row_number() OVER (ORDER BY trace) - 1 AS _n FROM trace_info)"
    query = _digest_query("trace", f"_n * {contract.TRACE_ID_SPAN}", f"JOIN {numbers} USING (trace)")
    digests: dict[str, Digest] = defaultdict(set)
    with tpext.load(dataset) as traces:
        for trace, *row in traces.connection.sql(query).fetchall():
            digests[trace].add(tuple(row))
    return digests


def digest_alone(content: bytes) -> Digest:
    with tpext.load(content) as trace:
        return {row[1:] for row in trace.connection.sql(_digest_query("''", "0")).fetchall()}


def check_rows(dataset: Path, paths: list[Path]) -> int:
    """Exits unless the dataset holds just what each file gives on its own. Gives the number of rows."""
    found = digests_of_dataset(dataset)
    expected = {str(path): digest_alone(path.read_bytes()) for path in paths}
    for trace in sorted(found.keys() | expected.keys()):
        if found.get(trace) != expected.get(trace):
            sys.exit(f"the rows of {trace} are not those that it gives on its own")
    return sum(count for digest in found.values() for _, count, _ in digest)


def time_commands(traces: Path, dataset: Path) -> None:
    commands: dict[str, Command] = {
        "ingest again, with nothing new": ["ingest", traces, "-o", dataset],
        "SQL over all traces": [
            "query",
            "SELECT trace, max(latency) FROM launch_latency GROUP BY 1",
            dataset,
        ],
        "latency, on each trace": ["query", "latency", dataset],
    }
    for title, arguments in commands.items():
        print(f"  {title:32} {run_once([*TPEXT, *arguments]).seconds:8.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1000)
    parser.add_argument("--packets", type=int, default=400, help="in each trace")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    warnings.simplefilter("ignore", tpext.TraceWarning)
    with tempfile.TemporaryDirectory() as scratch:
        traces, dataset = Path(scratch, "traces"), Path(scratch, "dataset")
        traces.mkdir()
        paths = [generate.write(traces / f"{seed:06}.pb", args.packets, seed) for seed in range(args.traces)]
        seconds = ingest_with_a_kill(traces, dataset, args.workers)
        size = sum(file.stat().st_size for file in dataset.rglob("*.*"))
        print(f"ingested {args.traces:,} traces in {seconds:.1f} s, into {size / 1e6:.1f} MB", flush=True)
        print(f"all {check_rows(dataset, paths):,} rows are those of the traces one by one", flush=True)
        time_commands(traces, dataset)


if __name__ == "__main__":
    main()
