"""Times `diagnose` on a small and a large generated job, each a dataset with one late rank.

python benchmarks/ranks.py [--ranks 26 256] [--scheduler ADDRESS]
"""

import argparse
import json
import sys
from pathlib import Path

from harness import TPEXT, Run, made, run_once
from jobs import Job

MOST_BYTES = 4e9
MOST_GROWTH = 12 / (256 / 26)  # of the time for each rank
LATE_RANK, DELAY_US = 5, 3000


def write(folder: Path, ranks: int) -> None:
    Job(data=ranks // 2, tensor=2, microbatches=8, loader_us={LATE_RANK: DELAY_US}).write(folder / "traces")
    run_once([*TPEXT, "ingest", folder / "traces", "-o", folder / "dataset"])


def diagnose(ranks: int, flags: list[str]) -> Run:
    dataset = made(write, ranks, "job_{}") / "dataset"
    run = run_once([*TPEXT, "query", "diagnose", dataset, "--format", "json", *flags])
    late = {row["target"]: row["saving_dur"] for row in json.loads(run.output) if row["finding"] == "straggler"}
    print(f"{ranks:5} ranks {run.seconds:8.1f} s {run.peak_bytes / 1e6:7.0f} MB   {late}", flush=True)
    if late.keys() != {f"rank {LATE_RANK}"} or abs(late[f"rank {LATE_RANK}"] / 1000 - DELAY_US) > DELAY_US / 10:
        sys.exit("the plan misses the late rank or its delay")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, nargs=2, default=[26, 256], help="even numbers")
    parser.add_argument("--scheduler", help="a Dask cluster; the memory is then that of the client alone")
    args = parser.parse_args()
    small, large = (diagnose(ranks, ["--scheduler", args.scheduler] * bool(args.scheduler)) for ranks in args.ranks)
    growth, most = large.seconds / small.seconds, MOST_GROWTH * args.ranks[1] / args.ranks[0]
    print(f"{growth:.1f} times the time, of at most {most:.1f}")
    if growth > most or large.peak_bytes > MOST_BYTES:
        sys.exit("the large job takes too long, or too much memory")


if __name__ == "__main__":
    main()
