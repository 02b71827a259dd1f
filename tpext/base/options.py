"""What a load can be told, and what it tells while it runs."""

import os
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from tpext.base.errors import InputError, UsageError

DIALECTS = ("auto", "duckdb", "perfetto")
# Content up to this size may be packed as tightly as it likes.
_HARMLESS_BYTES = 128 << 20


@dataclass(frozen=True)
class Limits:
    """Bounds on hostile input, far above what real traces need."""

    nesting: int = 200
    packet_bytes: int = 1 << 30
    key_bytes: int = 256 << 20
    interned_bytes: int = 2 << 30
    unpacked_bytes: int = 16 << 30
    unpack_ratio: int = 250
    edges_per_id: int = 10_000_000
    clock_hops: int = 5_000_000
    traces: int = 1000

    @staticmethod
    def with_changes(changes: Mapping[str, int]) -> "Limits":
        known = [limit.name for limit in fields(Limits)]
        for name in changes.keys() - known:
            raise UsageError(f"there is no limit {name}; the limits are {', '.join(known)}")
        return Limits(**changes)

    def check(self, name: str, value: int, file: str) -> None:
        if value > (limit := getattr(self, name)):
            raise InputError(file, f"exceeds the limit {name}={limit}; raise it with --limit {name}=N")

    def check_unpacked(self, size: int, packed_size: int, file: str) -> None:
        self.check("unpacked_bytes", size, file)
        if size > _HARMLESS_BYTES:
            self.check("unpack_ratio", size // packed_size, file)


class Progress:
    """Written by the load, read by whoever draws a bar."""

    def __init__(self) -> None:
        self.label, self.total = "", 0
        self.done = array("q", [0])  # the native core writes here without the GIL

    def start(self, label: str, total: int = 0) -> None:
        self.label, self.total, self.done[0] = label, total, 0


@dataclass(frozen=True)
class Options:
    align: bool = True
    merge: bool = False
    sandbox: bool = False
    offsets: Mapping[str, int] = field(default_factory=dict)
    limits: Limits = Limits()
    dialect: str = "auto"
    memory_limit: int = 0  # bytes; 0 is none
    threads: int = 0  # 0 is one for each core
    scheduler: str = ""  # the Dask cluster on which a dataset's traces are visited
    progress: Progress = field(default_factory=Progress)

    @property
    def cores(self) -> int:
        return self.threads or os.cpu_count() or 1

    def for_files(self, names: Sequence[str]) -> "Options":
        """The same, with each offset under the name of the file that it is for."""
        for given, offset in self.offsets.items():
            if abs(offset) >= 2**62:
                raise UsageError(f"the offset for {given} is too large")
        return replace(self, offsets={_file_meant(given, names): ns for given, ns in self.offsets.items()})


def _file_meant(given: str, names: Sequence[str]) -> str:
    """A file may be named by any path to it, or by its base name."""
    matches = {name for name in names if os.path.realpath(name) == os.path.realpath(given)} or {
        name for name in names if os.path.basename(name) == given
    }
    if len(matches) != 1:
        cause = "names several traces; give its path" if matches else f"is not among the traces: {', '.join(names)}"
        raise UsageError(f"the offset's file {given} {cause}")
    return matches.pop()
