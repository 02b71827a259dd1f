"""The contracts in schemas/: the public tables, the staging tables, and the names in `stats`."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tpext.base.resources import SCHEMAS

SQL_TYPES = {
    "id": "BIGINT",
    "timestamp": "BIGINT",
    "duration": "BIGINT",
    "bytes": "BIGINT",
    "integer": "BIGINT",
    "real": "DOUBLE",
    "text": "VARCHAR",
    "boolean": "BOOLEAN",
}
# Where traces are stored together, the ids of number n start at n times this. It leaves room for the
# ids of a hundred merged files in each.
TRACE_ID_SPAN = 10**13
# Their rows are slices. Version 0.1 stored them without `arg_set_id`, which follows from their ids.
SLICE_TABLES = ("gpu_render_stage", "host_launch")
_UNITS = {"duration": "ns", "bytes": "bytes"}


class Column(NamedTuple):
    name: str
    kind: str
    meaning: str

    @property
    def sql_type(self) -> str:
        return SQL_TYPES[self.kind]


class Table(NamedTuple):
    name: str
    meaning: str
    columns: list[Column]


class Stat(NamedTuple):
    name: str
    severity: str
    description: str


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").splitlines() if line and not line.startswith("#")]


def _read_tables(*paths: Path) -> dict[str, Table]:
    tables: list[Table] = []
    for path in paths:
        for line in _lines(path):
            if line.startswith("table "):
                name, meaning = line.removeprefix("table ").split(": ", 1)
                tables.append(Table(name, meaning, []))
            else:
                tables[-1].columns.append(Column(*line.split(None, 2)))
    return {table.name: table for table in tables}


@cache
def public_tables() -> dict[str, Table]:
    return _read_tables(*sorted((SCHEMAS / "tables").glob("*.schema")))


@cache
def staging_tables() -> dict[str, Table]:
    return _read_tables(SCHEMAS / "staging.schema")


@cache
def stats() -> dict[str, Stat]:
    lines = (line for path in sorted((SCHEMAS / "stats").glob("*.schema")) for line in _lines(path))
    return {stat.name: stat for stat in (Stat(*line.split(None, 2)) for line in lines)}


@cache
def units() -> dict[str, str]:
    """The unit of each column name that has the same one in every public table."""
    kinds: dict[str, set[str]] = {}
    for table in public_tables().values():
        for column in table.columns:
            kinds.setdefault(column.name, set()).add(column.kind)
    return {name: _UNITS[kind] for name, (kind, *others) in kinds.items() if kind in _UNITS and not others}


def select_list(table: Table, present: Collection[str] | None = None, first_id: str = "") -> str:
    """A table's columns by the contract. One that is not `present` is NULL, and ids move up by `first_id`."""

    def value(column: Column) -> str:
        moved = f" + {first_id}" if first_id and column.kind == "id" else ""
        if present is not None and column.name not in present:
            if column.name == "arg_set_id" and table.name in SLICE_TABLES and "id" in present:
                return f"id + 7 * (id % {TRACE_ID_SPAN}){moved}"  # 8 times the id that it has within its trace
            return f"NULL::{column.sql_type}"
        return f'"{column.name}"::{column.sql_type}{moved}'

    return ", ".join(f'{value(column)} AS "{column.name}"' for column in table.columns)


def no_rows(table: Table) -> str:
    return f"SELECT {select_list(table, ())} WHERE false"
