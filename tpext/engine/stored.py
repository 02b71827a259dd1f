"""A trace whose public tables were built earlier, and are read from where they are stored."""

from collections.abc import Callable, Collection

import duckdb

from tpext.engine import contract
from tpext.engine.builder import Builder
from tpext.engine.database import Database
from tpext.engine.model import Model
from tpext.engine.steps import Step, read_steps
from tpext.options import Options

# Where traces are stored together, the ids of number n start at n times this. It leaves room for the
# ids of a hundred merged files in each.
TRACE_ID_SPAN = 10**13


def select_list(table: contract.Table, present: Collection[str] | None = None, first_id: str = "") -> str:
    """A table's columns by the contract. One that is not `present` is NULL, and ids move up by `first_id`."""

    def value(column: contract.Column) -> str:
        if present is not None and column.name not in present:
            return f"NULL::{column.sql_type}"
        moved = f" + {first_id}" if first_id and column.kind == "id" else ""
        return f'"{column.name}"::{column.sql_type}{moved}'

    return ", ".join(f'{value(column)} AS "{column.name}"' for column in table.columns)


def no_rows(table: contract.Table) -> str:
    return f"SELECT {select_list(table, ())} WHERE false"


def recorded_counts(database: Database) -> dict[str, int]:
    """The counts in `stats`, by name."""
    return dict(database.rows("SELECT name, sum(value) FROM stats WHERE value <> 0 GROUP BY name ORDER BY name"))


def model_macros() -> list[Step]:
    return [step for step in read_steps("model") if step.kind == "MACRO"]


def stored_model(
    connection: duckdb.DuckDBPyConnection, options: Options, select: Callable[[contract.Table], str]
) -> Model:
    """A model whose public tables are the queries that `select` gives. This release's blocks read them."""
    tables = (Step(name, "VIEW", select(table)) for name, table in contract.public_tables().items())
    return Model(Builder(connection, options), options, [*tables, *model_macros(), *read_steps("blocks")])
