"""The traces of a session: each on its own, or all at once in tables with a leading `trace` column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import duckdb

from tpext.engine import contract, sqltext
from tpext.engine.builder import Builder, connect
from tpext.engine.database import Database, query_errors
from tpext.engine.library import Analysis, Library
from tpext.engine.model import Model
from tpext.engine.statement import Statement, all_parameters, bases, prepare
from tpext.engine.steps import Step
from tpext.engine.stored import model_macros
from tpext.engine.transfer import append_rows, columns_of, create_table
from tpext.errors import QueryError
from tpext.interrupts import new_cursor
from tpext.options import Options

_MOST_LACKS = 3


def _raise_with_name(database: Database, error: QueryError) -> None:
    raise error if database.name in str(error) else QueryError(f"{database.name}: {error}")


class Fleet(Database):
    """Costs nothing until a query needs all traces at once; then it copies the tables that this reads."""

    # Whether SQL that is not an analysis sees all traces at once.
    is_dataset = False
    # Whether no two traces share an id, so that a join across them needs no `trace`.
    has_distinct_ids = False
    is_stored = False

    def __init__(self, name: str, members: Sequence[Database], options: Options) -> None:
        super().__init__(name, options)
        self.members = list(members)
        self._is_told = False

    def _open(self) -> Model:
        return _FleetModel(Builder(self._connect(), self._options), self._options, self._union)

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return connect(self._options)

    def _union(self, table: contract.Table) -> str:
        """Gives the SQL that stands for a table of all traces after FROM."""
        name = f"private.all_{table.name}"
        self.gather(self._builder.cursor, name, Statement(f'FROM "{table.name}"', {}, []))
        return name

    def warnings(self) -> list[str]:
        with self._lock:
            raw = [member.name for member in self.members if self._options.align and not member.is_aligned]
            notes = [f"{raw[0]}: was stored with --no-align"] if raw and not self._is_told else []
            self._is_told = True
        return notes + self._losses()

    def _losses(self) -> list[str]:
        return [line for member in self.members for line in member.warnings()]

    def close(self) -> None:
        super().close()
        for member in self.members:
            member.close()

    def run_on_each(self, statement: Statement, notes: list[str]) -> duckdb.DuckDBPyRelation:
        """The rows of all traces as one relation. What some of them lack for it goes into `notes`."""
        cursor = new_cursor(self.connection)
        notes += self.gather(cursor, "temp.result", statement)
        return cursor.sql("FROM temp.result")

    def run_on_all(
        self, analysis: Analysis, library: Library, arguments: Mapping[str, Any], notes: list[str]
    ) -> duckdb.DuckDBPyRelation:
        """Runs a query that sees every trace. An analysis about one trace, which it reads, runs on each."""
        cursor = new_cursor(self.connection)
        gathered = []
        for base in _single_trace_bases(analysis, library):
            parameters = all_parameters(base, library)
            taken = {name: arguments[name] for name in parameters.keys() & arguments.keys()}
            table = f"temp.{sqltext.identifier(f'each {base.name}')}"
            notes += self.gather(cursor, table, prepare(base, library, taken))
            gathered.append(replace(base, sql=f"SELECT * FROM {table}", parameters=parameters))
        return self.execute(prepare(analysis, library.replacing(gathered), arguments), cursor)

    def gather(
        self,
        cursor: duckdb.DuckDBPyConnection,
        table: str,
        statement: Statement,
        on_error: Callable[[Database, QueryError], None] = _raise_with_name,
    ) -> list[str]:
        """Creates `table` from each trace's rows. Gives what the traces lack for the statement."""
        lacks: list[str] = []
        shape = None
        for done, member in enumerate(self.members):
            self._options.progress.start(f"querying {member.name}", len(self.members))
            self._options.progress.done[0] = done
            with member.borrowed() as database, query_errors():
                try:
                    relation = database.execute(statement)
                    if shape is None:
                        shape = columns_of(relation)
                        create_table(cursor, table, [("trace", "VARCHAR"), *shape])
                    elif columns_of(relation) != shape:
                        raise QueryError("the query gives different columns for different traces")
                    append_rows(cursor, table, relation, member.name)
                except QueryError as error:
                    on_error(database, error)
                lacks += database.lacks(statement.needs)
        if len(lacks) > _MOST_LACKS:
            lacks[1:] = [f"{self.name}: {len(lacks) - 1:,} more traces lack what this analysis needs"]
        return lacks


class _FleetModel(Model):
    """It has no blocks, which would mix the traces up."""

    def __init__(self, builder: Builder, options: Options, union: Callable[[contract.Table], str]) -> None:
        tables = [Step(name, "VIEW", "") for name in contract.public_tables()]
        super().__init__(builder, options, tables + model_macros())
        self._union = union

    def build(self, step: Step) -> str:
        return self._union(contract.public_tables()[step.name])


def _single_trace_bases(analysis: Analysis, library: Library) -> list[Analysis]:
    """The analyses about one trace that are read by this one, or by one under it that compares traces."""
    used = bases(analysis, library)
    readers = [analysis, *(base for base in used.values() if base.compares_traces)]
    read = {name for reader in readers for name in sqltext.table_names(reader.sql)}
    return [base for name, base in used.items() if name in read and not base.compares_traces]
