"""Adds traces to a dataset. Each is a job of its own, which may run anywhere and any number of times."""

import glob
import io
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import fsspec

from tpext.errors import Error, InputError, QueryError
from tpext.files import cause_of
from tpext.interrupts import new_cursor
from tpext.options import Options
from tpext.sources.paths import without_lesser_forms
from tpext.traces.layout import Entry, Folder, address, digest, locate, part_name
from tpext.traces.storage import is_url, unique_labels

if TYPE_CHECKING:
    from tpext.sources.inputs import Openable
    from tpext.traces.timeline import Timeline

# What file systems call the fact that changes with a file's content.
_VERSION_FACTS = ("ETag", "etag", "generation", "mtime", "last_modified", "LastModified", "created")


class Job(NamedTuple):
    trace: str
    source: str
    stamp: str
    dataset: str
    options: Options


# Runs `add_trace` on each job, and gives its result or why it gave none, in any order.
Runner = Callable[[Sequence[Job]], Generator[tuple[Job, str | None], None, None]]


@dataclass
class Summary:
    added: int = 0
    unchanged: int = 0
    skipped: int = 0


def ingest(
    patterns: Sequence[str], output: str, options: Options, runner: Runner, on_skip: Callable[[str], None]
) -> Summary:
    """Adds the files that are new or have changed. `on_skip` hears of each bad one at once."""
    folder = Folder(output)
    files = _find_files(patterns, address(folder.system, folder.root))
    folder.create()
    jobs = _plan(files, folder, options)
    summary = Summary(unchanged=len(files) - len(jobs))
    options.progress.start(f"ingesting {len(jobs):,} traces", len(jobs))
    try:
        with closing(runner(jobs)) as outcomes:
            for job, fault in outcomes:
                options.progress.done[0] += 1
                if fault:
                    summary.skipped += 1
                    on_skip(f"{job.trace}: skipped: {fault}")
    finally:
        folder.sweep(list(files))
    new = {(job.source, job.stamp) for job in jobs}
    summary.added = sum((entry.file_source, entry.stamp) in new for entry in folder.entries())
    return summary


class _File(NamedTuple):
    name: str  # as the user would write it
    facts: dict[str, Any]


def _find_files(patterns: Sequence[str], dataset: str) -> dict[str, _File]:
    """By absolute address. Hidden files under a folder, and the dataset's own, are not traces."""
    files: dict[str, _File] = {}
    for pattern in patterns:
        system, path = locate(pattern)
        found = dict(sorted(_expand(system, path)))
        if not found:
            raise InputError(pattern, "no such file, or no file in it")
        for inner in without_lesser_forms(found):
            source = address(system, inner)
            name = source if is_url(pattern) or os.path.isabs(pattern) else os.path.relpath(inner)
            if not source.startswith(f"{dataset}/"):
                files.setdefault(source, _File(name, found[inner]))
    return files


def _expand(system: fsspec.AbstractFileSystem, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for match in [path] if system.exists(path) else system.glob(path) if glob.has_magic(path) else []:
        for inner in system.find(match) if system.isdir(match) else [match]:
            if "/." not in inner.removeprefix(match) and system.isfile(inner):
                yield inner, system.info(inner)


def _plan(files: dict[str, _File], folder: Folder, options: Options) -> list[Job]:
    """A trace keeps the name that it came in with. Where that is taken, its whole path is its name."""
    known = {entry.source: entry for entry in folder.entries()}
    taken = {entry.trace for entry in known.values()}
    jobs = []
    for source, file in files.items():
        version = next((file.facts[fact] for fact in _VERSION_FACTS if fact in file.facts), None)
        stamp = digest(f"{file.facts['size']} {version} {options.align}")[:8]
        if source not in known:
            [name] = unique_labels([source if file.name in taken else file.name])
        elif known[source].stamp != stamp:
            # The traces of an archive are named ARCHIVE/MEMBER.
            name = file.name if f"{source}//2" in known else known[source].trace
        else:
            continue
        jobs.append(Job(name, source, stamp, address(folder.system, folder.root), options))
    return jobs


def add_trace(job: Job) -> str | None:
    """Gives what is wrong with the trace, if it cannot be read. A failure to write is raised."""
    from tpext.traces.loading import open_traces

    try:
        with closing(open_traces([_openable(job.source)], job.options)) as traces:
            if len(traces.timelines) == 1:
                _write(traces.timelines[0], job)
            elif traces.is_stored:
                return "holds several traces; ingest the files that it was saved from"
            else:
                _write_archive(traces.timelines, job)
            return "; ".join(traces.left_out) or None
    except InputError as error:
        return error.cause
    except QueryError as error:
        return str(error)
    except Error:
        raise
    except Exception as error:  # a fault of ours on one file should not stop the other thousand
        return f"{type(error).__name__}: {error}"


def _openable(source: str) -> "Openable":
    if not is_url(source):
        return source
    system, path = locate(source)
    try:
        content = io.BytesIO(system.cat_file(path))
    except OSError as error:
        raise InputError(source, cause_of(error)) from error
    content.name = source
    return content


def _write_archive(timelines: "Sequence[Timeline]", job: Job) -> None:
    """The first trace stands for the file when the next ingest looks for changes, so it is written last."""
    for number, timeline in reversed(list(enumerate(timelines, 1))):
        member = timeline.name.removeprefix(f"{job.source}/")
        source = job.source if number == 1 else f"{job.source}//{number}"
        _write(timeline, job._replace(trace=f"{job.trace}/{member}", source=source))
        timeline.close()


def _write(timeline: "Timeline", job: Job) -> None:
    from tpext.build import contract
    from tpext.sqltext import literal
    from tpext.traces.faults import write_errors

    tables = contract.public_tables()
    timeline.build(tables)
    folder = Folder(job.dataset)
    with closing(new_cursor(timeline.connection)) as cursor, write_errors(job.dataset):
        probes = ", ".join(f'EXISTS (FROM main."{name}")' for name in tables)
        [has_rows] = cursor.execute(f"SELECT {probes}").fetchall()
        filled = [table for table, is_filled in zip(tables.values(), has_rows, strict=True) if is_filled]
        for table in filled:
            with folder.writing(table.name, part_name(job.source, job.stamp)) as draft:
                rows = f'SELECT {literal(job.trace)} AS trace, * FROM main."{table.name}"'
                cursor.execute(f"COPY ({rows}) TO {literal(draft)} (FORMAT parquet, COMPRESSION zstd)")
    columns = {table.name: [column.name for column in table.columns] for table in filled}
    empty = [name for name in tables if name not in columns]
    folder.commit(Entry(job.trace, job.source, job.stamp, timeline.is_aligned, columns, timeline.counts(), empty))
