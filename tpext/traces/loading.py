"""Opens traces. Files are decoded, and DuckDB is started, on other threads while this one imports."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple

from tpext import sources
from tpext.base.errors import InputError, UsageError
from tpext.base.options import Options
from tpext.build.decoded import Decoded
from tpext.build.steps import read_steps
from tpext.process import spill
from tpext.process.threads import Background
from tpext.sources import manifest
from tpext.sources.inputs import Input, NoTraceError, Openable, Processor, name_of
from tpext.sources.paths import is_named_like_a_trace
from tpext.sources.unpacking import files_in
from tpext.traces import storage

if TYPE_CHECKING:
    from tpext.traces.fleet import Fleet

_MOST_TOLD = 3


class _Stored(NamedTuple):
    """A dataset, or a saved database. One that came packed, or not from a file, has its `content` here."""

    name: str
    is_dataset: bool = False
    content: Input | None = None


def open_traces(files: Sequence[Openable], options: Options) -> "Fleet":
    """One timeline for each trace, or one for all if they are merged."""
    if not files:
        raise UsageError("no trace was given")
    with ExitStack() as on_failure:
        limit = on_failure.enter_context(closing(spill.Limit(options.memory_limit)))
        fleet = _open(files, options)
        fleet.limit, limit.databases = limit, fleet.open_at_once()
        on_failure.pop_all()
    return fleet


def _open(files: Sequence[Openable], options: Options) -> "Fleet":
    stored = [_find_stored(file) for file in files]
    left_out: list[str] = []
    decoding = Background(
        lambda: [
            item
            for found, file in zip(stored, files, strict=True)
            for item in ([found] if found else _decode_all(file, options, left_out))
        ]
    )

    from tpext.build.builder import connect

    wanted = stored[: 1 if options.merge else None].count(None)
    connecting = Background(lambda: [connect(options) for _ in range(wanted)])

    from tpext.traces.fleet import Fleet
    from tpext.traces.timeline import DecodedTimeline, Timeline

    try:
        for folder in ("model", "blocks", "graph"):
            read_steps(folder)  # while the others work
        opened = decoding.result()
        options = options.for_files([item.name for item in opened])
    except BaseException:
        connecting.wait()  # an exit in the middle of DuckDB's start would crash
        raise
    decoded = [item for item in opened if isinstance(item, Decoded)]
    spare = connecting.result()
    timelines: list[Timeline] = []
    if options.merge and len(decoded) == len(opened):
        timelines.append(DecodedTimeline(spare.pop(), decoded, options))
    else:
        for item in opened:
            if isinstance(item, Decoded):
                timelines.append(DecodedTimeline(spare.pop() if spare else connect(options), [item], options))
                continue
            fleet = _open_stored(item, options, is_alone=len(opened) == 1)
            if len(opened) == 1:
                fleet.left_out = left_out
                return fleet
            timelines += fleet.timelines
    fleet = Fleet(", ".join(storage.without_secrets(name_of(file)) for file in files), timelines, options)
    fleet.left_out = left_out
    return fleet


def is_stored(file: Openable) -> bool:
    return _find_stored(file) is not None


def _find_stored(file: Openable) -> _Stored | None:
    """Tells a dataset or a plain database file without reading it."""
    if not isinstance(file, str | os.PathLike) or file == "-":
        return None
    path = os.fsdecode(file)
    if os.path.exists(os.path.join(path, storage.DATASET_MARKER)) or (
        storage.is_url(path) and not os.path.exists(path)
    ):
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
        raise UsageError(
            f"{storage.without_secrets(stored.name)}: stored times are final; use {flag} on the original traces"
        )
    return fleet


def _decode_all(source: Openable, options: Options, left_out: list[str]) -> list[Decoded | _Stored]:
    """The traces in a file, archive, folder or pattern. Beside a good one, a bad file only adds to `left_out`."""
    name = name_of(source)
    traces: list[Decoded | _Stored] = []
    faults: list[InputError] = []
    manifests: list[Input] = []
    try:
        if isinstance(source, Processor):
            from tpext.sources import bridge

            return [bridge.read(source, options)]
        options.progress.start(f"opening {name}")
        for file in files_in(source, options.limits):
            if isinstance(file, Input) and manifest.claims(file):
                manifests.append(file)
                continue
            found = file if isinstance(file, InputError) else _decode(file, options)
            if isinstance(found, InputError):
                faults.append(found)
            else:
                traces.append(found)
                options.limits.check("traces", len(traces), name)
    except MemoryError:
        raise InputError(name, spill.shortage()) from None
    except (OSError, OverflowError) as error:
        raise InputError(name, str(error)) from error
    for file in manifests:
        manifest.apply(file, [trace for trace in traces if isinstance(trace, Decoded)])
    notable = [one for one in faults if not isinstance(one, NoTraceError) or is_named_like_a_trace(one.file)]
    if not traces:
        own = (fault for fault in faults if fault.file == name)
        raise next(own, notable[0] if notable else InputError(name, "holds no trace that tpext reads"))
    left_out += [str(one) if one.file == name else f"{one.file}: left out: {one.cause}" for one in notable[:_MOST_TOLD]]
    if len(notable) > _MOST_TOLD:
        left_out.append(f"{name}: {len(notable) - _MOST_TOLD:,} more files were left out")
    if isinstance(traces[0], Decoded):
        traces[0].counts["tpext_files_passed_over"] = len(faults)
    return traces


def _decode(file: Input, options: Options) -> Decoded | _Stored | InputError:
    if storage.is_database(file.head):
        return _Stored(file.name, content=None if file.path else file)
    options.progress.start(f"reading {file.name}", file.size)
    try:
        return sources.read(file, options)
    except InputError as error:
        return error.with_traceback(None)  # which would keep the file in memory
