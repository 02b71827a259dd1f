"""The tables of a running `perfetto.trace_processor.TraceProcessor`.

Its client makes a Python object of every cell. So the processor is asked for a few large cells instead,
each a JSON object with an array for every column, and DuckDB parses those.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from http.client import HTTPException
from typing import TYPE_CHECKING, Any

from tpext.base import sqltext
from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build import contract
from tpext.build.decoded import Decoded, mixins
from tpext.decode import Frame, frame_of
from tpext.sources.inputs import PROCESSOR_NAME, Processor

if TYPE_CHECKING:
    from tpext.build.namespace import Namespace

# The tables to copy, and their columns where not all are needed.
_TABLES: dict[str, Sequence[str]] = {
    "slice": (),
    "track": (),
    "thread_track": ("id", "utid"),
    "process_track": ("id", "upid"),
    "gpu_track": ("id", "description"),
    "counter_track": ("id", "unit", "description"),
    "thread_counter_track": ("id", "utid"),
    "process_counter_track": ("id", "upid"),
    "gpu_slice": (),
    "thread": (),
    "process": (),
    "args": ("id", "arg_set_id", "flat_key", "key", "int_value", "string_value", "real_value", "value_type"),
    "flow": (),
    "counter": (),
    "gpu": (),
    "gpu_counter_group": (),
    "gpu_context": (),
    "clock_snapshot": (),
    "metadata": (),
}
_ALIASES = ("cat", "slice_id")
_PIECE_ROWS = 200_000


def read(processor: Processor, options: Options) -> Decoded:
    """Copies everything now, so that the processor may be closed afterwards."""
    from perfetto.trace_processor import TraceProcessorException

    remote = _Remote(processor, TraceProcessorException)
    remote.optional("INCLUDE PERFETTO MODULE std.gpu.context")
    tables: dict[str, Frame | Callable[[Namespace], Frame]] = {}
    for name, wanted in _TABLES.items():
        options.progress.start(f"copying {name}")
        columns = [
            column
            for column in contract.public_tables()[name].columns
            if column.name in wanted or not (wanted or column.name in _ALIASES)
        ]
        tables[f"pieces_{name}"] = frame_of({"text": str}, remote.pieces(name, columns))
        tables[f"their_{name}"] = _parser(name, columns)
    bounds = remote.rows("SELECT start_ts FROM trace_bounds UNION ALL SELECT end_ts FROM trace_bounds")
    counts = remote.rows("SELECT name, severity, value FROM stats WHERE value <> 0")
    tables["extent"] = frame_of({"ts": int}, bounds)
    tables["counted"] = frame_of({"name": str, "key": str, "value": int}, _counts(counts))
    return Decoded(PROCESSOR_NAME, "trace_processor", ("bridge", *mixins("api_names")), tables)


def _counts(rows: list[tuple[Any, ...]]) -> Iterator[tuple[str, str | None, int]]:
    """A count keeps its name if tpext knows it. Other faults are put under one name."""
    for name, severity, value in rows:
        if name in contract.stats():
            yield name, None, value
        elif severity != "info":
            yield "tpext_processor_fault", name, value


def _parser(name: str, columns: Sequence[contract.Column]) -> "Callable[[Namespace], Frame]":
    shape = sqltext.literal(json.dumps({column.name: [column.sql_type] for column in columns}))
    query = f"SELECT unnest(COLUMNS(*)) FROM (SELECT unnest(from_json(text, {shape})) FROM pieces_{name})"
    return lambda namespace: namespace.gather(name, query)


class _Remote:
    def __init__(self, processor: Processor, refusal: type[Exception]) -> None:
        self._processor, self._refusal = processor, refusal

    def optional(self, sql: str) -> Any:
        """The result, or None if this release of trace_processor lacks what the query names."""
        try:
            return self._processor.query(sql)
        except self._refusal as error:
            if any(words in str(error) for words in ("no such table", "unknown module")):
                return None
            raise InputError(PROCESSOR_NAME, f"refuses a query: {str(error).splitlines()[-1]}") from error
        except (OSError, HTTPException) as error:
            raise InputError(PROCESSOR_NAME, f"does not answer: {error}") from error

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(vars(row).values()) for row in self.optional(sql) or ()]

    def pieces(self, table: str, columns: Sequence[contract.Column]) -> Iterator[tuple[Any, ...]]:
        """A column that this release lacks is left out, and so becomes NULL."""
        if (shape := self.optional(f"SELECT * FROM {table} LIMIT 0")) is None:
            return
        arrays = ", ".join(
            f"'{column.name}', json_group_array({_cell(column)})"
            for column in columns
            if column.name in shape.column_names
        )
        [(last_id,)] = self.rows(f"SELECT ifnull(max(id), -1) AS last_id FROM {table}")
        for first in range(0, last_id + 1, _PIECE_ROWS):
            piece = f"FROM {table} WHERE id >= {first} AND id < {first + _PIECE_ROWS}"
            yield from self.rows(f"SELECT json_object({arrays}) AS piece {piece}")


def _cell(column: contract.Column) -> str:
    """SQLite's JSON rounds a real to 15 digits, so it goes as text."""
    name = sqltext.identifier(column.name)
    return f"CASE WHEN {name} NOT NULL THEN printf('%!.17g', {name}) END" if column.kind == "real" else name
