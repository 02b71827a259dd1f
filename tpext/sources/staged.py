"""Holds a package's Arrow tables to the staging schema, so that a mistake is an error and not a wrong answer."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tpext.base.text import did_you_mean
from tpext.build import contract
from tpext.decode import Frame, core
from tpext.decode.frame import LARGEST_TIME

_TYPES = {"real": pa.float64(), "text": pa.string(), "boolean": pa.bool_()}
_RANGES = {"id": (0, 10**10 - 1), "timestamp": (-LARGEST_TIME, LARGEST_TIME), "duration": (-(10**16), 10**16)}
# The tables that sql/sources/package/ reads, and their columns that cannot be null.
_NEEDED = {
    "queue": ("id",),
    "stage": ("id", "raw_ts", "dur", "queue_id"),
    "launch": ("id", "ts", "dur"),
    "submit": ("id", "ts", "dur"),
    "link": ("launch_id", "stage_id", "is_primary"),
    "wait": ("wait_id", "direction"),
    "phase": ("id", "ts", "dur"),
    "buffer": ("id", "size"),
}
_REFERENCES = [("stage", "queue_id", "queue"), ("link", "stage_id", "stage"), ("link", "launch_id", "launch")]


def frames(given: Mapping[str, Any]) -> dict[str, Frame]:
    tables = {name: _typed(name, pa.table(given.get(name, {}))) for name in {*_NEEDED, *given}}
    for names in (("stage", "launch"), ("queue",), ("submit",), ("phase",), ("buffer",)):
        ids = pa.concat_tables(tables[name].select(["id"]) for name in names)["id"]
        if pc.count_distinct(ids).as_py() < len(ids):
            raise ValueError(f"an id repeats in {' and '.join(names)}")
    for name, column, other in _REFERENCES:
        if pc.any(pc.invert(pc.is_in(tables[name][column], tables[other]["id"]))).as_py():
            raise ValueError(f"{name}.{column} has an id that is not in {other}")
    return {name: core.gather(table) for name, table in tables.items()}


def _typed(name: str, table: pa.Table) -> pa.Table:
    """With every column of the schema."""
    known = contract.staging_tables()
    if name not in known:
        raise ValueError(f"there is no staging table {name}{did_you_mean(name, known)}")
    kinds = {column.name: column.kind for column in known[name].columns}
    for unknown in sorted(set(table.column_names) - kinds.keys()):
        raise ValueError(f"the staging table {name} has no column {unknown}{did_you_mean(unknown, kinds)}")
    columns = {}
    for column, kind in kinds.items():
        values = table[column] if column in table.column_names else pa.nulls(len(table))
        columns[column] = values = values.cast(_TYPES.get(kind, pa.int64()))
        if values.null_count and column in _NEEDED.get(name, ()):
            raise ValueError(f"{name}.{column} needs a value in every row")
        if kind in _RANGES and values.null_count < len(values):
            least, most = _RANGES[kind]
            if pc.min(values).as_py() < least or pc.max(values).as_py() > most:
                raise ValueError(f"{name}.{column} has a value outside {least:,} to {most:,}")
    return pa.table(columns)
