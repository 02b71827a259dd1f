"""The traces of a session: each on its own, or all at once in tables with a leading `trace` column."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import duckdb

from tpext.base import sqltext
from tpext.base.errors import QueryError, UsageError
from tpext.base.options import Options
from tpext.build import contract
from tpext.build.builder import Builder, connect
from tpext.build.model import Model
from tpext.build.steps import Step
from tpext.process import spill
from tpext.process.interrupts import new_cursor
from tpext.query.library import Analysis
from tpext.query.script import AnalysisScript, Script, all_parameters, bases, direct_bases
from tpext.traces import ranks
from tpext.traces.database import Cursor, Database
from tpext.traces.faults import query_errors
from tpext.traces.result import Result
from tpext.traces.timeline import Timeline
from tpext.traces.transfer import append_rows, columns_of, create_table

T = TypeVar("T")

_MOST_LACKS = 3


def _raise_with_name(timeline: Timeline, error: QueryError) -> None:
    raise error if timeline.name in str(error) else QueryError(f"{timeline.name}: {error}")


def _with_ids_moved(rows: duckdb.DuckDBPyRelation, shift: int) -> duckdb.DuckDBPyRelation:
    """A column is an id if one of the tables calls an id by its name."""
    ids = {c.name for table in contract.public_tables().values() for c in table.columns if c.kind == "id"}
    moved = [f'"{name}" + {shift} AS "{name}"' for name, kind in columns_of(rows) if name in ids and kind == "BIGINT"]
    return rows.project(f"* REPLACE ({', '.join(moved)})") if shift and moved else rows


class Fleet:
    """Traces that were given one by one. A saved database and a dataset are kinds of it."""

    is_stored = False

    def __init__(self, name: str, timelines: Sequence[Timeline], options: Options) -> None:
        self.name, self.timelines, self._options = name, list(timelines), options
        self.combined = _Combined(name, options, self._connect, self._union)
        self._kept: list[Cursor | None] = [None] * len(self.timelines)
        self.left_out: list[str] = []  # what was wrong with some files of a folder or an archive
        self.limit: spill.Limit | None = None  # on the process's memory, while these are open
        self._arrivals: dict[str, str] | None = None
        self._is_told = False
        self._lock = threading.Lock()

    def run(self, analysis: Analysis, script: Script, notes: list[str]) -> Result:
        """Runs a script on all traces at once, or on each. What some of them lack for it goes into `notes`."""
        if isinstance(script, AnalysisScript) and self._sees_all(script):
            return Result(analysis, [self.run_on_all(script, notes)])
        return self._run_on_each(analysis, script, notes)

    def steadily(self, work: Callable[[], T]) -> T:
        """Does work that reads the traces, again if it fails because one has been replaced."""
        return work()

    def _sees_all(self, script: AnalysisScript) -> bool:
        if script.compares_traces:
            return True
        if len(self.timelines) < 2 or script.library.is_stock(script.analysis):
            return False
        with self.timelines[0].borrowed() as timeline:
            return script.reads_column(new_cursor(timeline.connection), "trace")

    def _scripts(self, script: Script) -> list[Script]:
        """The script for each trace. One that reads `_own_arrival` gets what the other ranks say about its trace."""
        if len(self.timelines) < 2 or not isinstance(script, AnalysisScript) or not script.reads(ranks.OWN):
            return [script] * len(self.timelines)
        if self._arrivals is None:
            rows = self.run_on_all(AnalysisScript(script.library.get(ranks.OF_ALL), script.library, {}), [])
            with query_errors():
                self._arrivals = ranks.by_trace(rows)
        return [ranks.informed(script, self._arrivals.get(timeline.name)) for timeline in self.timelines]

    def _run_on_each(self, analysis: Analysis, script: Script, notes: list[str]) -> Result:
        # This may build a table, after which DuckDB would bind the script's query again.
        lacks = [line for timeline in self.timelines for line in timeline.lacks(script.needs)]
        each = zip(self.timelines, self._scripts(script), self._kept, strict=True)
        relations = [timeline.execute(own, cursor) for timeline, own, cursor in each]
        notes += lacks + [line for timeline in self.timelines for line in timeline.gaps()]
        labels = [timeline.name for timeline in self.timelines]
        return Result(analysis, relations, labels if len(labels) > 1 else ())

    def run_on_all(self, script: AnalysisScript, notes: list[str]) -> duckdb.DuckDBPyRelation:
        """An analysis about one trace, which the script reads, runs on each."""
        cursor, library = new_cursor(self.combined.connection), script.library
        gathered = []
        for base in _single_trace_bases(script):
            parameters = all_parameters(base, library)
            taken = {name: script.arguments[name] for name in parameters.keys() & script.arguments.keys()}
            table = f"temp.{sqltext.identifier(f'each {base.name}')}"
            notes += self.gather(cursor, table, AnalysisScript(base, library, taken), apart=not self.is_stored)
            gathered.append(replace(base, sql=f"SELECT * FROM {table}", parameters=parameters))
        over_all = AnalysisScript(script.analysis, library.replacing(gathered), script.arguments)
        return self.combined.execute(over_all, cursor)

    def gather(
        self,
        cursor: Cursor,
        table: str,
        script: Script,
        on_error: Callable[[Timeline, QueryError], None] = _raise_with_name,
        apart: bool = False,
    ) -> list[str]:
        """Creates `table` from each trace's rows. Gives what the traces lack for the script.

        With `apart`, each trace's ids are its own, as in a dataset.
        """
        lacks: list[str] = []
        shape = None
        for done, (member, own) in enumerate(zip(self.timelines, self._scripts(script), strict=True)):
            self._options.progress.start(f"querying {member.name}", len(self.timelines))
            self._options.progress.done[0] = done
            with member.borrowed() as timeline, query_errors():
                try:
                    relation = timeline.execute(own)
                    if shape is None:
                        shape = columns_of(relation)
                        create_table(cursor, table, [("trace", "VARCHAR"), *shape])
                    elif columns_of(relation) != shape:
                        raise QueryError("the query gives different columns for different traces")
                    moved = _with_ids_moved(relation, done * contract.TRACE_ID_SPAN - timeline.first_id if apart else 0)
                    append_rows(cursor, table, moved, member.name)
                except QueryError as error:
                    on_error(timeline, error)
                lacks += timeline.lacks(script.needs) + timeline.gaps()
        if len(lacks) > _MOST_LACKS:
            lacks[1:] = [f"{self.name}: {len(lacks) - 1:,} more traces lack what this analysis needs"]
        return lacks

    def open_at_once(self) -> int:
        """How many of its timelines hold memory at one time."""
        return len(self.timelines)

    def keep_cursors(self) -> None:
        """Lets temporary tables and settings last from query to query. Each then ends the one before."""
        self._kept = [new_cursor(timeline.connection) for timeline in self.timelines]

    def home(self) -> tuple[Database, Cursor | None]:
        """Where the user's own tables are, or those of the first of several traces."""
        return self.timelines[0], self._kept[0]

    def whole(self) -> Database:
        """The one database that holds every trace with ids of its own."""
        if len(self.timelines) > 1:
            raise UsageError("each of several traces has its own database; load one, or pass merge=True")
        return self.timelines[0]

    def _forget(self) -> None:
        """What was worked out from all traces, as one has changed."""
        self._arrivals = None
        self.combined.renew()

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return connect(self._options)

    def _union(self, table: contract.Table, cursor: Cursor) -> str:
        """Gives the SQL that stands for a table of all traces after FROM."""
        name = f"private.all_{table.name}"
        self.gather(cursor, name, Script(f'FROM "{table.name}"'), apart=not self.is_stored)
        return name

    def warnings(self) -> list[str]:
        with self._lock:
            raw = [one.name for one in self.timelines if self._options.align and not one.is_aligned]
            notes = [f"{raw[0]}: was stored with --no-align"] if raw and not self._is_told else []
            notes += [] if self._is_told else self.left_out
            self._is_told = True
        return notes + self._losses()

    def _losses(self) -> list[str]:
        return [line for timeline in self.timelines for line in timeline.warnings()]

    def close(self) -> None:
        for database in (self.combined, *self.timelines):
            database.close()
        if self.limit:
            self.limit.close()


_Union = Callable[[contract.Table, Cursor], str]


class _Combined(Database):
    """Costs nothing until a query needs all traces at once; then it takes in the tables that this reads."""

    def __init__(
        self, name: str, options: Options, new_connection: Callable[[], duckdb.DuckDBPyConnection], union: _Union
    ) -> None:
        super().__init__(name, options)
        self._new_connection, self._union = new_connection, union

    def _open(self) -> Model:
        return _CombinedModel(Builder(self._new_connection(), self._options), self._options, self._union)

    def renew(self) -> None:
        self._renew(lambda builder: _CombinedModel(builder, self._options, self._union))


class _CombinedModel(Model):
    """It has no blocks, which would mix the traces up."""

    def __init__(self, builder: Builder, options: Options, union: _Union) -> None:
        super().__init__(builder, options, [Step(name, "VIEW", "") for name in contract.public_tables()], {})
        self._union = union

    def build(self, step: Step) -> str:
        return self._union(contract.public_tables()[step.name], self.builder.cursor)


def _single_trace_bases(script: AnalysisScript) -> list[Analysis]:
    """The analyses about one trace that are read by the script, or by one under it that compares traces."""
    used = bases(script.analysis, script.library)
    readers = [script.analysis, *(base for base in used.values() if base.compares_traces)]
    read = {name for reader in readers for name in direct_bases(reader, script.library)}
    return [base for name, base in used.items() if name in read and not base.compares_traces]
