"""The traces of a session: each on its own, or all at once in tables with a leading `trace` column."""

import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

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
from tpext.query.library import Analysis, Library
from tpext.query.script import AnalysisScript, Script, all_parameters, bases, direct_bases
from tpext.replay.reader import Record
from tpext.traces import ranks
from tpext.traces.answers import Questions, answer
from tpext.traces.database import Cursor, Database
from tpext.traces.faults import query_errors
from tpext.traces.result import Result
from tpext.traces.timeline import Timeline
from tpext.traces.transfer import append_rows, create_table

A = TypeVar("A")
T = TypeVar("T")

_MOST_LACKS = 3


def _raise_with_name(timeline: Timeline, error: QueryError) -> None:
    raise error if timeline.name in str(error) else QueryError(f"{timeline.name}: {error}")


class Fleet:
    """Traces that were given one by one. A saved database and a dataset are kinds of it."""

    is_stored = False
    is_remote = False  # whether its traces are visited on other machines

    def __init__(self, name: str, timelines: Sequence[Timeline], options: Options) -> None:
        self.name, self.timelines, self._options = name, list(timelines), options
        self.combined = _Combined(name, options, self._connect, self._union)
        self._kept: list[Cursor | None] = [None] * len(self.timelines)
        self.left_out: list[str] = []  # what was wrong with some files of a folder or an archive
        self.limit: spill.Limit | None = None  # on the process's memory, while these are open
        self._jobs = ranks.Jobs(self)
        self._shared: dict[str, list[str]] = {}  # the parts that stay gathered, with what the traces lack for them
        self._of_all = threading.RLock()
        self._is_told = False
        self._lock = threading.Lock()

    def run(self, analysis: Analysis, script: Script, notes: list[str]) -> Result:
        """Runs a script on all traces at once, or on each. What some of them lack for it goes into `notes`."""
        if isinstance(script, AnalysisScript) and self._sees_all(script):
            return Result(analysis, [self.run_on_all(script, notes)])
        with self._of_all:
            order = self._jobs.order(script)
        return (
            self._run_in_order(analysis, script, notes, order) if order else self._run_on_each(analysis, script, notes)
        )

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
        with self._of_all:
            return self._jobs.scripts(script)

    def _run_in_order(self, analysis: Analysis, script: Script, notes: list[str], order: str = "rowid") -> Result:
        cursor = new_cursor(self.combined.connection)
        notes += self.gather(cursor, "temp.result", script)
        return Result(analysis, [cursor.sql(f"FROM temp.result ORDER BY {order}")])

    def _run_on_each(self, analysis: Analysis, script: Script, notes: list[str]) -> Result:
        each = zip(self.timelines, self._scripts(script), self._kept, strict=True)
        relations = [timeline.execute(own, cursor) for timeline, own, cursor in each]
        notes += [line for timeline in self.timelines for line in timeline.lacks(script.needs)]
        notes += [line for timeline in self.timelines for line in timeline.gaps()]
        labels = [timeline.name for timeline in self.timelines]
        return Result(analysis, relations, labels if len(labels) > 1 else ())

    def run_on_all(self, script: AnalysisScript, notes: list[str]) -> duckdb.DuckDBPyRelation:
        """An analysis about one trace, which the script reads, runs on each."""
        cursor, library = new_cursor(self.combined.connection), script.library
        gathered, wanted = [], {}
        with self._of_all:
            for base in _single_trace_bases(script):
                parameters = all_parameters(base, library)
                taken = {name: script.arguments[name] for name in parameters.keys() & script.arguments.keys()}
                schema = "private" if base.name in ranks.SHARED and not taken else "temp"
                table = f"{schema}.{sqltext.identifier(f'each {base.name}')}"
                if table not in self._shared:
                    wanted[table] = AnalysisScript(base, library, taken)
                notes += self._shared.get(table, [])
                gathered.append(replace(base, sql=f"SELECT * FROM {table}", parameters=parameters))
            for table, lacks in self._gather(cursor, wanted, apart=not self.is_stored).items():
                notes += lacks
                self._shared |= {table: lacks} if table.startswith("private.") else {}
            if script.reads("_meeting"):
                self._jobs.check(library)
        over_all = AnalysisScript(script.analysis, library.replacing(gathered), script.arguments)
        return self.combined.execute(over_all, cursor)

    def records(self, library: Library, name: str, arguments: Mapping[str, Any]) -> list[Record]:
        """The rows of an analysis about all traces."""
        with query_errors():
            rows = self.run_on_all(AnalysisScript(library.get(name), library, arguments), [])
            return [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()]

    def visit(self, work: Callable[[Timeline, A], T], visits: Sequence[tuple[Timeline, A]]) -> Generator[T, None, None]:
        """Does work on each of these traces, in their order. A trace stays open until the next result is asked for."""
        for done, (member, argument) in enumerate(visits):
            self._options.progress.start(f"querying {member.name}", len(visits))
            self._options.progress.done[0] = done
            with member.borrowed() as timeline:
                yield work(timeline, argument)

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
        return self._gather(cursor, {table: script}, on_error, apart)[table]

    def _gather(
        self,
        cursor: Cursor,
        scripts: Mapping[str, Script],
        on_error: Callable[[Timeline, QueryError], None] = _raise_with_name,
        apart: bool = False,
    ) -> dict[str, list[str]]:
        """The same for several tables, with one visit to each trace."""
        lacks: dict[str, list[str]] = {table: [] for table in scripts}
        shapes: dict[str, list[tuple[str, str]]] = {}
        if not scripts:
            return lacks
        visits = [
            (member, Questions(own, number * contract.TRACE_ID_SPAN if apart else None, self.is_remote))
            for number, (member, *own) in enumerate(
                zip(self.timelines, *map(self._scripts, scripts.values()), strict=True)
            )
        ]
        with closing(self.visit(answer, visits)) as answers:
            for member, found in zip(self.timelines, answers, strict=True):
                for table, (columns, rows, lines) in zip(scripts, found, strict=True):
                    lacks[table] += lines
                    try:
                        if isinstance(rows, QueryError):
                            raise rows
                        if table not in shapes:
                            create_table(cursor, table, [("trace", "VARCHAR"), *columns])
                        if shapes.setdefault(table, columns) != columns:
                            raise QueryError("the query gives different columns for different traces")
                        append_rows(cursor, table, rows, member.name)
                    except QueryError as error:
                        on_error(member, error)
        for lines in lacks.values():
            if len(lines) > _MOST_LACKS:
                lines[1:] = [f"{self.name}: {len(lines) - 1:,} more traces lack what this analysis needs"]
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
        self._jobs, self._shared = ranks.Jobs(self), {}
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
        return notes + self._jobs.warnings() + self._losses()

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
        # A union visits every trace under the fleet's locks, which the calling thread may hold already.
        builder = Builder(self._new_connection(), replace(self._options, threads=1))
        return _CombinedModel(builder, self._options, self._union)

    def renew(self) -> None:
        self._renew(lambda builder: _CombinedModel(builder, self._options, self._union))


class _CombinedModel(Model):
    """It has no blocks, which would mix the traces up."""

    def __init__(self, builder: Builder, options: Options, union: _Union) -> None:
        super().__init__(builder, options, [Step(name, "VIEW", "") for name in contract.public_tables()], {})
        self._union = union

    def build(self, step: Step) -> str:
        with closing(new_cursor(self.builder.connection)) as cursor:
            return self._union(contract.public_tables()[step.name], cursor)


def _single_trace_bases(script: AnalysisScript) -> list[Analysis]:
    """The analyses about one trace that are read by the script, or by one under it that compares traces."""
    used = bases(script.analysis, script.library)
    readers = [script.analysis, *(base for base in used.values() if base.compares_traces)]
    read = {name for reader in readers for name in direct_bases(reader, script.library)}
    return [base for name, base in used.items() if name in read and not base.compares_traces]
