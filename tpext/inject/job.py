"""What `tpext run` asks of a recorder, and what it hears back: a report from each process, as a file in a folder."""

from __future__ import annotations

import _thread
import gzip
import json
import os
import threading
from contextlib import suppress
from typing import NamedTuple

# Set once a process has a recorder, to the RANK that it had. Its children record only if they are other ranks.
_PARENT_VARIABLE = "TPEXT_RUN_PARENT"


class Settings(NamedTuple):
    folder: str
    output: str
    steps: int
    warmup: int | None
    step_name: str | None
    memory: bool
    stop: bool


class Report(NamedTuple):
    text: str  # what was recorded, or why nothing has been
    progress: int = 0  # of the processes that recorded nothing, the one that came furthest says why
    file: str | None = None
    has_gpu_work: bool = False
    local_ranks: int = 1
    has_failed: bool = False


def ranked(path: str, rank: int) -> str:
    """`train.json.gz` becomes `train.rank0.json.gz`."""
    unpacked = path.removesuffix(".gz")
    stem, suffix = os.path.splitext(unpacked)
    return f"{stem}.rank{rank}{suffix}{path[len(unpacked) :]}"


class Job:
    def __init__(self, settings: str) -> None:
        self.settings = Settings(*json.loads(settings))
        self.ranks = 1
        self._has_delivered = False
        self._path = self.settings.output
        self._parent_rank = os.environ.get(_PARENT_VARIABLE)
        os.environ[_PARENT_VARIABLE] = os.environ.get("RANK", "")
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def _forked(self) -> None:
        self._parent_rank = os.environ.get("RANK", "")

    def claim(self, rank: int | None, ranks: int) -> bool:
        """Whether this process is the one to record. Without a rank from the library, its launcher may give one."""
        given, size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
        if rank is None and given.isdecimal() and size.isdecimal() and given != self._parent_rank:
            rank, ranks = int(given), int(size)
        if rank is None and self._parent_rank is not None:
            return False
        if rank is not None and ranks > 1:
            self._path, self.ranks = ranked(self._path, rank), ranks
        try:
            os.mkdir(os.path.join(self.settings.folder, f"claim-{rank}"))
        except OSError:
            return False
        return True

    def scratch_path(self, suffix: str) -> str:
        return os.path.join(self.settings.folder, f"{os.getpid()}.{suffix}")

    def report(self, report: Report) -> None:
        if self._has_delivered:
            return
        with suppress(OSError):  # tpext itself may have been killed
            _replace(self.scratch_path("report"), json.dumps(report).encode())

    def fail(self, error: Exception) -> None:
        self.report(Report(" ".join(f"recording failed: {type(error).__name__}: {error}".split()), has_failed=True))

    def deliver(self, trace: bytes, text: str, has_gpu_work: bool) -> None:
        _replace(self._path, gzip.compress(trace, 3) if self._path.endswith(".gz") else trace)
        local = os.environ.get("LOCAL_WORLD_SIZE", "")
        local_ranks = min(int(local), self.ranks) if local.isdecimal() else self.ranks
        self.report(Report(text, 0, self._path, has_gpu_work, local_ranks))
        self._has_delivered = True

    def stop_if_asked(self) -> None:
        if self.settings.stop:
            if threading.current_thread() is threading.main_thread():
                raise SystemExit(0)
            _thread.interrupt_main()


def _replace(path: str, content: bytes) -> None:
    """The file appears whole or not at all."""
    path = os.path.realpath(path)
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            os.remove(draft)
