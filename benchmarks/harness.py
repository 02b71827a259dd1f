"""Times whole processes side by side."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import generate

Command = Sequence[str | Path]

TPEXT = (sys.executable, "-m", "tpext")
CACHE = Path(tempfile.gettempdir()) / "tpext-benchmarks"


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def made(write: Callable[[Path, int], object], size: int, name: str) -> Path:
    """An input of this size, written on first use. Another process does that, as a child inherits our peak memory."""
    path = CACHE / name.format(size)
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write, draft := path.with_suffix(f".{os.getpid()}"), size).result()
        draft.rename(path)
    return path


def generated(packets: int) -> Path:
    return made(generate.write, packets, "gpu_{}.pftrace")


def run_once(command: Command) -> Run:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode(errors='replace')[-2000:]}")
        return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), out.read().decode())


def race(commands: Mapping[str, Command], rounds: int) -> dict[str, Run]:
    """Each command's fastest run. They take turns, so that a busy moment does not fall on just one."""
    runs: dict[str, list[Run]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            runs[name].append(run_once(command))
    return {name: min(found) for name, found in runs.items()}


def show(title: str, runs: Mapping[str, Run]) -> None:
    """Prints each run, and its time as a multiple of the first one's."""
    first = next(iter(runs.values()))
    print(f"\n{title}")
    for name, run in runs.items():
        print(
            f"  {name:34} {run.seconds:8.3f} s {run.peak_bytes / 1e6:7.0f} MB {run.seconds / first.seconds:7.2f}x",
            flush=True,
        )
