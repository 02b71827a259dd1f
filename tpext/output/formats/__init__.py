"""Results as text or bytes. Only `table` and `markdown` show units and shorten names."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, compress, islice
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tpext.traces.result import Result

FORMATS = ("table", "csv", "json", "jsonl", "parquet", "arrow", "markdown")
BINARY_FORMATS = ("parquet", "arrow")
_SHORT_RESULT = 10_000
_TIMESTAMP = re.compile(r"(\w+_)?ts")


def write_text(result: "Result", form: str, out: IO[str], width: int | None = None, is_terminal: bool = False) -> None:
    from tpext.output.formats import machine, table

    rows = result.rows()
    if form == "table":
        table.write_table(*for_people(result, rows), out, width, minor_columns(result))
    elif form == "markdown":
        table.write_markdown(*for_people(result, rows), out)
    elif form == "csv":
        machine.write_csv(result.names, rows, out, is_terminal)
    else:
        machine.write_json(result.names, rows, out, as_lines=form == "jsonl")


def minor_columns(result: "Result") -> list[str]:
    """What a narrow table may leave out: first what the analysis lists, then its other columns from the right."""
    return [name for name in (*result.minor, *reversed(result.names[1:])) if name in result.optional]


def for_people(
    result: "Result", rows: Iterator[Sequence[Any]]
) -> tuple[list[str], list[str | None], Iterator[Sequence[Any]]]:
    """Names, units and rows, less the columns of an analysis that have nothing to say in a short result.

    An analysis's timestamps count from the start of their trace, and long paths keep the part that differs.
    """
    from tpext.output.formats.fit import distinct_parts

    head = list(islice(rows, _SHORT_RESULT))
    is_short = 0 < len(head) < _SHORT_RESULT
    shown = [
        not is_short or name not in result.optional or any(row[index] is not None for row in head)
        for index, name in enumerate(result.names)
    ]
    times = [index for index, name in enumerate(result.names) if name in result.columns and _TIMESTAMP.fullmatch(name)]
    units = ["ts" if index in times else unit for index, unit in enumerate(result.units())]
    trace = (
        result.names.index("trace") if ("trace", "VARCHAR") in zip(result.names, result.types, strict=True) else None
    )
    paths = distinct_parts(sorted({row[trace] or "" for row in head})) if trace is not None and is_short else {}
    if trace is not None:
        units[trace] = "name" if paths else "path"
    start_of = cache(result.start_of)

    def cells(row: Sequence[Any]) -> list[Any]:
        own, label = list(row), None if trace is None else row[trace]
        for index in times:
            own[index] = own[index] - start_of(label) if isinstance(own[index], int) else own[index]
        if trace is not None:
            own[trace] = paths.get(label or "", label)
        return list(compress(own, shown))

    return list(compress(result.names, shown)), list(compress(units, shown)), map(cells, chain(head, rows))


def write_binary(result: "Result", form: str, out: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = result.reader()
    with (pq.ParquetWriter if form == "parquet" else pa.ipc.new_file)(out, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
