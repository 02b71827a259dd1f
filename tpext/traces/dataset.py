"""Opens a dataset. Its files hold each trace's own ids, which are moved apart as they are read."""

import glob
import operator
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial

import duckdb
import fsspec

from tpext.base.errors import Error, InputError
from tpext.base.options import Options
from tpext.base.sqltext import literal
from tpext.build import contract
from tpext.build.builder import Builder, connect
from tpext.build.model import Model, stored_model
from tpext.build.notices import describe
from tpext.build.steps import read_steps
from tpext.process import spill
from tpext.process.cluster import client_of
from tpext.query.library import Analysis
from tpext.query.script import AnalysisScript, Script
from tpext.traces.database import Cursor, Database
from tpext.traces.faults import LOST_PART
from tpext.traces.fleet import A, Fleet, T
from tpext.traces.layout import Entry, Folder, storage_errors
from tpext.traces.result import Result
from tpext.traces.storage import unique_labels
from tpext.traces.timeline import Timeline

_MOST_TRIES = 5


def open_dataset(name: str, options: Options) -> Fleet:
    folder = Folder(name)
    with storage_errors(folder.name):
        entries = folder.entries()
    if not entries:
        raise InputError(folder.name, "the dataset holds no trace yet")
    if type(folder.system).modified is fsspec.AbstractFileSystem.modified:
        raise InputError(folder.name, "DuckDB cannot read this kind of file system; copy the dataset to a disk")
    labels = unique_labels(entry.trace for entry in entries)
    traces = [
        _DatasetTrace(label, folder, entry, number * contract.TRACE_ID_SPAN, options)
        for number, (label, entry) in enumerate(zip(labels, entries, strict=True))
    ]
    return _Dataset(folder, traces, options)


def _for_duckdb(folder: Folder, *names: str) -> str:
    """DuckDB hands a URL to the file system that it was given, which knows the host."""
    return folder.path(*names) if folder.is_local else str(folder.system.unstrip_protocol(folder.path(*names)))


def _connect(folder: Folder, options: Options) -> duckdb.DuckDBPyConnection:
    connection = connect(options)
    if not folder.is_local:
        connection.register_filesystem(folder.system)
    if options.sandbox:
        connection.execute(f"SET allowed_directories = [{literal(_for_duckdb(folder))}]")
    return connection


def _scan(folder: Folder, table: str, entries: Iterable[Entry]) -> str:
    paths = (_for_duckdb(folder, table, entry.file_name) for entry in entries)
    listed = ", ".join(literal(glob.escape(path)) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false)"


class _DatasetTrace(Timeline):
    def __init__(self, name: str, folder: Folder, entry: Entry, first_id: int, options: Options) -> None:
        super().__init__(name, options)
        self._folder, self.entry = folder, entry
        self.is_aligned, self.first_id = entry.is_aligned, first_id
        self.is_early = entry.is_early
        self._is_warned = False

    def _open(self) -> Model:
        return self._model_on(Builder(_connect(self._folder, self._options), self._options))

    def _model_on(self, builder: Builder) -> Model:
        return stored_model(builder, self._options, self._select)

    def replace(self, entry: Entry) -> None:
        with self._lock:
            self.entry, self.is_aligned, self._is_warned = entry, entry.is_aligned, False
            self.is_early = entry.is_early
            self._renew(self._model_on)

    def _select(self, table: contract.Table) -> str | None:
        if (present := self.entry.columns.get(table.name)) is None:
            return contract.no_rows(table) if table.name in self.entry.empty else None
        values = contract.select_list(table, present, str(self.first_id))
        return f"SELECT {values} FROM {_scan(self._folder, table.name, [self.entry])}"

    def borrowed(self) -> AbstractContextManager[Timeline]:
        if self._opened:
            return nullcontext(self)
        visit = _DatasetTrace(self.name, self._folder, self.entry, self.first_id, self._options)
        visit._told_gaps = self._told_gaps
        return closing(visit)

    def warnings(self) -> list[str]:
        with self._lock:
            line, self._is_warned = "" if self._is_warned else describe(self.entry.counts), True
        return [f"{self.name}: {line}"] if line else []


def _visit(
    work: Callable[[Timeline, A], T],
    argument: A,
    name: str,
    dataset: str,
    entry: Entry,
    first_id: int,
    options: Options,
) -> T:
    with (
        closing(spill.Limit(options.memory_limit)),
        closing(_DatasetTrace(name, Folder(dataset), entry, first_id, options)) as timeline,
    ):
        return work(timeline, argument)


class _Dataset(Fleet):
    """SQL sees all its traces at once. An analysis visits them one by one, so that few are open."""

    is_stored = True

    def __init__(self, folder: Folder, traces: list[_DatasetTrace], options: Options) -> None:
        super().__init__(folder.name, traces, options)
        self._folder, self._traces, self.is_remote = folder, traces, bool(options.scheduler)
        self._renewals, self._renewing = 0, threading.Lock()

    def steadily(self, work: Callable[[], T]) -> T:
        for _ in range(_MOST_TRIES - 1):
            renewals = self._renewals
            try:
                result = work()
            except Error as error:
                if LOST_PART not in str(error) or not self._catch_up(renewals):
                    raise
            else:
                with self._renewing:
                    if renewals == self._renewals:  # else it may have read both versions of a trace
                        return result
        return work()

    def _catch_up(self, renewals: int) -> bool:
        """Takes in the traces that an ingest has replaced. Gives whether there were any since `renewals`."""
        with self._renewing, storage_errors(self.name):
            if renewals == self._renewals:
                now = {entry.source: entry for entry in self._folder.entries()}
                known = (trace for trace in self._traces if trace.entry.source in now)
                if replaced := [trace for trace in known if now[trace.entry.source].stamp != trace.entry.stamp]:
                    self._renewals += 1
                    for trace in replaced:
                        trace.replace(now[trace.entry.source])
                    self._forget()
            return renewals != self._renewals

    def _sees_all(self, script: AnalysisScript) -> bool:
        return script.compares_traces or not script.library.holds(script.analysis)

    def _run_on_each(self, analysis: Analysis, script: Script, notes: list[str]) -> Result:
        return self._run_in_order(analysis, script, notes)

    def visit(self, work: Callable[[Timeline, A], T], visits: Sequence[tuple[Timeline, A]]) -> Generator[T, None, None]:
        """With a scheduler, each trace is opened on a worker, and only what the work gives comes back."""
        if not (scheduler := self._options.scheduler):
            yield from super().visit(work, visits)
            return
        address, traces = self._folder.place.address(self._folder.root), {one.name: one for one in self._traces}
        tasks = [
            partial(
                _visit, work, argument, member.name, address, traces[member.name].entry, member.first_id, self._options
            )
            for member, argument in visits
        ]
        self._options.progress.start(f"querying {len(visits):,} traces", len(visits))
        with client_of(scheduler) as client:
            from distributed import KilledWorker

            futures = deque(client.map(operator.call, tasks, pure=False))
            for member, _ in visits:
                try:
                    result = futures.popleft().result()
                except KilledWorker:
                    raise InputError(member.name, "each worker that read it died, as for want of memory") from None
                except (CancelledError, OSError):
                    raise Error(f"{scheduler}: the scheduler was lost") from None
                self._options.progress.done[0] += 1
                yield result

    def open_at_once(self) -> int:
        return 1

    def keep_cursors(self) -> None:
        """Its timelines stay closed."""

    def home(self) -> tuple[Database, Cursor | None]:
        return self.combined, None

    def whole(self) -> Database:
        return self.combined

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return _connect(self._folder, self._options)

    def _union(self, table: contract.Table, cursor: Cursor) -> str:
        """One scan for each set of columns, since traces may have been written by different releases."""
        is_stored = all(table.name in (*trace.entry.columns, *trace.entry.empty) for trace in self._traces)
        if not is_stored and any(step.name == table.name for step in read_steps("upgrade")):
            return super()._union(table, cursor)
        alike: dict[tuple[str, ...], list[_DatasetTrace]] = {}
        for trace in self._traces:
            if table.name in trace.entry.columns:
                alike.setdefault(tuple(trace.entry.columns[table.name]), []).append(trace)
        scans = [self._select(table, present, traces) for present, traces in alike.items()]
        return f"({' UNION ALL '.join(scans) or f'SELECT NULL::VARCHAR AS trace, * FROM ({contract.no_rows(table)})'})"

    def _select(self, table: contract.Table, present: tuple[str, ...], traces: list[_DatasetTrace]) -> str:
        labels = ", ".join(literal(trace.name) for trace in traces)
        first_ids = ", ".join(str(trace.first_id) for trace in traces)
        values = contract.select_list(table, present, f"[{first_ids}][file_index::BIGINT + 1]")
        scan = _scan(self._folder, table.name, (trace.entry for trace in traces))
        return f"SELECT [{labels}][file_index::BIGINT + 1] AS trace, {values} FROM {scan}"

    def _losses(self) -> list[str]:
        """One line, however many traces have something to report."""
        lines = super()._losses()
        if len(lines) <= 1:
            return lines
        total: Counter[str] = Counter()
        for trace in self._traces:
            for name, count in trace.entry.counts.items():
                is_extreme = name in contract.stats() and contract.stats()[name].description.endswith("(ns)")
                total[name] = max(total[name], count) if is_extreme else total[name] + count
        return [f"{self.name}: in {len(lines):,} of {len(self._traces):,} traces: {describe(total)}"]
