"""Opens traces. Files are decoded, and DuckDB is started, on other threads while this one imports."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from tpext import sources, spill
from tpext.build.decoded import Decoded
from tpext.build.steps import read_steps
from tpext.errors import InputError, UsageError
from tpext.options import Options
from tpext.sources.inputs import Input, Openable, Processor, name_of, open_input
from tpext.traces import storage

if TYPE_CHECKING:
    from tpext.traces.fleet import Fleet

T = TypeVar("T")


class _Stored(NamedTuple):
    """A dataset, or a saved database. One that came packed, or not from a file, has its `content` here."""

    name: str
    is_dataset: bool = False
    content: Input | None = None


def open_traces(files: Sequence[Openable], options: Options) -> "Fleet":
    """One timeline for each trace, or one for all if they are merged."""
    if not files:
        raise UsageError("no trace was given")
    options = options.for_files([name_of(file) for file in files])
    spill.set_limit(options.memory_limit)
    stored = [_find_stored(file) for file in files]
    decoding = _Background(lambda: [found or _decode(file, options) for found, file in zip(stored, files, strict=True)])

    from tpext.build.builder import connect

    wanted = stored[: 1 if options.merge else None].count(None)
    connecting = _Background(lambda: [connect(options) for _ in range(wanted)])

    from tpext.traces.fleet import Fleet
    from tpext.traces.timeline import DecodedTimeline, Timeline

    try:
        opened = decoding.result()
    except BaseException:
        connecting.join()  # an exit in the middle of DuckDB's start would crash
        raise
    decoded = [item for item in opened if isinstance(item, Decoded)]
    for folder in ("model", "blocks", *(f"sources/{folder}" for file in decoded for folder in file.folders)):
        read_steps(folder)  # while DuckDB starts
    spare = connecting.result()
    timelines: list[Timeline] = []
    if options.merge and len(decoded) == len(opened):
        timelines.append(DecodedTimeline(spare.pop(), decoded, options))
    else:
        for item in opened:
            if isinstance(item, Decoded):
                timelines.append(DecodedTimeline(spare.pop(), [item], options))
                continue
            fleet = _open_stored(item, options, is_alone=len(opened) == 1)
            if len(opened) == 1:
                return fleet
            timelines += fleet.timelines
    return Fleet(", ".join(item.name for item in opened), timelines, options)


def _find_stored(file: Openable) -> _Stored | None:
    """Tells a dataset or a plain database file without reading it."""
    if not isinstance(file, str | os.PathLike) or file == "-":
        return None
    path = os.fsdecode(file)
    if os.path.isdir(path) or (storage.is_url(path) and not os.path.exists(path)):
        return _Stored(path, is_dataset=True)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as stream:
        return _Stored(path) if storage.is_database(stream.read(storage.DATABASE_HEAD_BYTES)) else None


def _open_stored(stored: _Stored, options: Options, is_alone: bool) -> "Fleet":
    if stored.is_dataset:
        from tpext.traces.dataset import open_dataset

        fleet: Fleet = open_dataset(stored.name, options)
    else:
        from tpext.traces.saved import open_saved

        fleet = open_saved(stored.name, stored.content, options)
    conflicts = {
        "--merge": options.merge and not (is_alone and len(fleet.timelines) == 1),
        "--offset": stored.name in options.offsets,
        "--no-align": not options.align and any(one.is_aligned for one in fleet.timelines),
    }
    for flag in filter(conflicts.get, conflicts):
        fleet.close()
        raise UsageError(f"{stored.name}: stored times are final; use {flag} on the original traces")
    return fleet


def _decode(source: Openable, options: Options) -> Decoded | _Stored:
    name = name_of(source)
    try:
        if isinstance(source, Processor):
            from tpext.sources import bridge

            return bridge.read(source, options)
        options.progress.start(f"opening {name}")
        file = open_input(source, options.limits)
        if storage.is_database(file.head):
            return _Stored(name, content=file)
        options.progress.start(f"reading {name}", file.size)
        return sources.read(file, options)
    except MemoryError:
        raise InputError(name, "out of memory; try --memory-limit") from None
    except (OSError, OverflowError) as error:
        raise InputError(name, str(error)) from error


class _Background(threading.Thread, Generic[T]):
    """Work that starts at once. Unlike an executor's, its thread does not hold up an exit on Ctrl-C."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self._error: BaseException | None = None
        self.start()

    def run(self) -> None:
        try:
            self._result = self._work()
        except BaseException as error:
            self._error = error

    def result(self) -> T:
        self.join()
        if self._error:
            raise self._error
        return self._result
