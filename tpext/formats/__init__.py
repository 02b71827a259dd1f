"""Results as text or bytes. Only `table` and `markdown` show units; the rest hold raw values."""

from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tpext.traces.result import Result

FORMATS = ("table", "csv", "json", "jsonl", "parquet", "arrow", "markdown")
BINARY_FORMATS = ("parquet", "arrow")
_SHORT_RESULT = 10_000


def write_text(result: "Result", form: str, out: IO[str], terminal_width: int | None = None) -> None:
    from tpext.formats import machine, table

    rows = result.rows()
    if form == "table":
        table.write_table(*for_people(result, rows), out, terminal_width)
    elif form == "markdown":
        table.write_markdown(*for_people(result, rows), out)
    elif form == "csv":
        machine.write_csv(result.names, rows, out, is_terminal=terminal_width is not None)
    else:
        machine.write_json(result.names, rows, out, as_lines=form == "jsonl")


def for_people(
    result: "Result", rows: Iterator[Sequence[Any]]
) -> tuple[list[str], list[str | None], Iterator[Sequence[Any]]]:
    """Names, units and rows, less the columns of an analysis that have nothing to say in a short result."""
    head = list(islice(rows, _SHORT_RESULT))
    shown = [
        name not in result.analysis.columns
        or len(head) in (0, _SHORT_RESULT)
        or any(row[index] is not None for row in head)
        for index, name in enumerate(result.names)
    ]
    return (
        list(compress(result.names, shown)),
        list(compress(result.units(), shown)),
        (list(compress(row, shown)) for row in chain(head, rows)),
    )


def write_binary(result: "Result", form: str, out: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = result.reader()
    with (pq.ParquetWriter if form == "parquet" else pa.ipc.new_file)(out, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
