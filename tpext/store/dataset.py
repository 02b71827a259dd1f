"""Opens a dataset. Its files hold each trace's own ids, which are moved apart as they are read."""

import glob
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, closing, nullcontext

import duckdb

from tpext.engine import contract
from tpext.engine.builder import connect
from tpext.engine.database import Database
from tpext.engine.fleet import Fleet
from tpext.engine.model import Model
from tpext.engine.notices import describe
from tpext.engine.sqltext import literal
from tpext.engine.stored import TRACE_ID_SPAN, no_rows, select_list, stored_model
from tpext.errors import InputError
from tpext.files import cause_of
from tpext.options import Options
from tpext.store import unique_labels
from tpext.store.layout import Entry, Folder, address


def open_dataset(name: str, options: Options) -> Fleet:
    try:
        folder = Folder(name)
        entries = folder.entries()
    except OSError as error:
        raise InputError(name, cause_of(error)) from error
    if not entries:
        raise InputError(name, "the dataset holds no trace yet")
    labels = unique_labels(entry.trace for entry in entries)
    traces = [
        _DatasetTrace(label, folder, entry, number * TRACE_ID_SPAN, options)
        for number, (label, entry) in enumerate(zip(labels, entries, strict=True))
    ]
    return _Dataset(folder, traces, options)


def _connect(folder: Folder, options: Options) -> duckdb.DuckDBPyConnection:
    connection = connect(options)
    if not folder.is_local:
        connection.register_filesystem(folder.system)
    if options.sandbox:
        connection.execute(f"SET allowed_directories = [{literal(address(folder.system, folder.root))}]")
    return connection


def _scan(folder: Folder, table: str, entries: Iterable[Entry]) -> str:
    paths = (address(folder.system, folder.path(table, entry.file_name)) for entry in entries)
    listed = ", ".join(literal(glob.escape(path)) for path in paths)
    return f"read_parquet([{listed}], hive_partitioning = false)"


class _DatasetTrace(Database):
    def __init__(self, name: str, folder: Folder, entry: Entry, first_id: int, options: Options) -> None:
        super().__init__(name, options)
        self._folder, self.entry = folder, entry
        self.is_aligned, self.first_id = entry.is_aligned, first_id
        self._is_warned = False

    def _open(self) -> Model:
        return stored_model(_connect(self._folder, self._options), self._options, self._select)

    def _select(self, table: contract.Table) -> str:
        if (present := self.entry.columns.get(table.name)) is None:
            return no_rows(table)
        values = select_list(table, present, str(self.first_id))
        return f"SELECT {values} FROM {_scan(self._folder, table.name, [self.entry])}"

    def borrowed(self) -> AbstractContextManager[Database]:
        if self._opened:
            return nullcontext(self)
        return closing(_DatasetTrace(self.name, self._folder, self.entry, self.first_id, self._options))

    def warnings(self) -> list[str]:
        with self._lock:
            line, self._is_warned = "" if self._is_warned else describe(self.entry.counts), True
        return [f"{self.name}: {line}"] if line else []


class _Dataset(Fleet):
    is_dataset = is_stored = has_distinct_ids = True

    def __init__(self, folder: Folder, traces: list[_DatasetTrace], options: Options) -> None:
        super().__init__(folder.name, traces, options)
        self._folder, self._traces = folder, traces

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return _connect(self._folder, self._options)

    def _union(self, table: contract.Table) -> str:
        """One scan for each set of columns, since traces may have been written by different releases."""
        alike: dict[tuple[str, ...], list[_DatasetTrace]] = {}
        for trace in self._traces:
            if table.name in trace.entry.columns:
                alike.setdefault(tuple(trace.entry.columns[table.name]), []).append(trace)
        scans = [self._select(table, present, traces) for present, traces in alike.items()]
        return f"({' UNION ALL '.join(scans) or f'SELECT NULL::VARCHAR AS trace, * FROM ({no_rows(table)})'})"

    def _select(self, table: contract.Table, present: tuple[str, ...], traces: list[_DatasetTrace]) -> str:
        labels = ", ".join(literal(trace.name) for trace in traces)
        first_ids = ", ".join(str(trace.first_id) for trace in traces)
        values = select_list(table, present, f"[{first_ids}][file_index::BIGINT + 1]")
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
