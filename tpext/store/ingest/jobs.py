"""Adds traces to a dataset. Each is a job of its own, which may run anywhere and any number of times."""

import io
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from tpext.base.errors import Error, InputError, QueryError
from tpext.base.options import Options
from tpext.base.version import __version__
from tpext.process.interrupts import new_cursor
from tpext.sources.paths import is_named_like_a_trace
from tpext.store.ingest.plan import File, Plan, content_of, find_files
from tpext.traces.addresses import Place
from tpext.traces.layout import Entry, Folder, digest, part_name, storage_errors
from tpext.traces.storage import is_url, without_secrets

if TYPE_CHECKING:
    from tpext.sources.inputs import Openable
    from tpext.traces.timeline import Timeline


class Job(NamedTuple):
    trace: str
    source: str
    url: str  # to read it from
    file_stamp: str
    size: int
    dataset: str
    options: Options
    content: str = ""

    @property
    def stamp(self) -> str:
        """Another release may give other rows, which an open dataset must not find under the same names."""
        return digest(f"{self.file_stamp} {__version__}")[:8]


# Runs `add_trace` on each job, and gives its result or why it gave none, in any order.
Runner = Callable[[Sequence[Job]], Generator[tuple[Job, str | None], None, None]]


class _NoTrace(str):
    """Why a file was skipped that neither is a trace nor is named like one."""


@dataclass
class Summary:
    added: int = 0
    unchanged: int = 0
    skipped: int = 0
    is_whole: bool = True  # whether every trace among the files is now in the dataset
    overwritten: int = 0  # files whose earlier traces were kept


def ingest(
    patterns: Sequence[str],
    output: str,
    options: Options,
    runner: Runner,
    on_skip: Callable[[str], None],
    replace: bool = False,
) -> Summary:
    """Adds the files that are new or have changed, and repairs. `on_skip` hears of each bad one, and of copies.

    With `replace`, a changed file takes the place of the trace that it last gave. Otherwise both stay.
    """
    folder = Folder(output)
    files = find_files(patterns, folder.place, options.align)
    with storage_errors(folder.name):
        folder.create()
        plan = Plan(files, folder, options.align, replace)
    dataset = folder.place.address(folder.root)
    jobs = [Job(name, source, file.url, file.stamp, file.size, dataset, options) for file, name, source in plan.reads]
    summary = Summary(unchanged=len(files) - len(jobs), overwritten=len(plan.overwritten))
    if plan.copies:
        on_skip(_of_copies(plan.copies))
    options.progress.start(f"ingesting {len(jobs):,} traces", len(jobs))
    try:
        with closing(runner(jobs)) as outcomes:
            for job, fault in outcomes:
                options.progress.done[0] += 1
                if fault:
                    summary.skipped += 1
                    summary.is_whole &= isinstance(fault, _NoTrace)
                    on_skip(f"{job.trace}: skipped: {fault}")
    finally:
        with storage_errors(folder.name):
            folder.sweep(plan.sources)
            entries = folder.entries()
            broken = folder.broken(entries)
    new, lost = {(job.source, job.stamp) for job in jobs}, {entry.source for entry in broken}
    summary.added = sum((entry.file_source, entry.stamp) in new and entry.source not in lost for entry in entries)
    if broken:
        more = f" and of {len(broken) - 1:,} more traces" * (len(broken) > 1)
        on_skip(f"{folder.name}: files of {broken[0].trace}{more} are missing or damaged; ingest that again")
    return summary


def _of_copies(copies: Sequence[tuple[File, str]]) -> str:
    (file, trace), more = copies[0], len(copies) - 1
    return f"{file.name}: not added, as it is a copy of {trace}" + f"; nor are {more:,} more copies" * bool(more)


def add_trace(job: Job) -> str | None:
    """Gives what is wrong with the trace, if it cannot be read. A failure to write is raised."""
    from tpext.sources.inputs import NoTraceError
    from tpext.traces.loading import open_traces

    try:
        file, content = _read(job.url)
        job = job._replace(content=content)
        with closing(open_traces([file], job.options)) as traces:
            if len(traces.timelines) == 1:
                _write(traces.timelines[0], job)
            elif traces.is_stored:
                return "holds several traces; ingest the files that it was saved from"
            else:
                _write_archive(traces.timelines, job)
            return "; ".join(traces.left_out) or None
    except InputError as error:
        is_other = isinstance(error, NoTraceError) and not is_named_like_a_trace(job.url)
        return _NoTrace(error.cause) if is_other else error.cause
    except QueryError as error:
        return str(error)
    except Error:
        raise
    except Exception as error:  # a fault of ours on one file should not stop the other thousand
        return f"{type(error).__name__}: {error}"


def _read(url: str) -> "tuple[Openable, str]":
    """The file, and its `content` for the entry. One that changes from here on has another stamp at the next ingest."""
    place = Place(url)
    with storage_errors(place.name):
        if not is_url(url):
            with open(url, "rb") as stream:
                return url, content_of(iter(lambda: stream.read(1 << 22), b""))
        file = io.BytesIO(place.system.cat_file(place.path))
    file.name = place.name
    return file, content_of(iter([file.getvalue()]))


def _write_archive(timelines: "Sequence[Timeline]", job: Job) -> None:
    """The first trace stands for the file when the next ingest looks for changes, so it is written last."""
    for number, timeline in reversed(list(enumerate(timelines, 1))):
        member = timeline.name.removeprefix(f"{without_secrets(job.url)}/")
        source = job.source if number == 1 else f"{job.source}//{number}"
        _write(timeline, job._replace(trace=f"{job.trace}/{member}", source=source))
        timeline.close()


def _write(timeline: "Timeline", job: Job) -> None:
    from tpext.base.sqltext import literal
    from tpext.build import contract
    from tpext.traces.faults import write_errors

    tables, folder = contract.public_tables(), Folder(job.dataset)
    timeline.build(tables)
    filled, sizes = [table for table in tables.values() if timeline.has_rows(table.name)], {}
    with closing(new_cursor(timeline.connection)) as cursor, write_errors(folder.name):
        for table in filled:  # in turn, as some file systems take one request at a time
            with folder.writing(table.name, part_name(job.source, job.stamp)) as draft:
                rows = f'SELECT {literal(job.trace)} AS trace, * FROM main."{table.name}"'
                cursor.execute(f"COPY ({rows}) TO {literal(draft)} (FORMAT parquet, COMPRESSION zstd)")
                sizes[table.name] = os.path.getsize(draft)
    columns = {table.name: [column.name for column in table.columns] for table in filled}
    empty = [name for name in tables if name not in columns]
    tells = (timeline.is_aligned, columns, timeline.counts(), empty)
    file = (without_secrets(job.url), job.file_stamp, job.size, job.content)
    folder.commit(Entry(job.trace, job.source, job.stamp, *tells, *file, sizes))
