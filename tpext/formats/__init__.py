"""Results as text or bytes. Only `table` and `markdown` show units; the rest hold raw values."""

from itertools import chain, islice
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from tpext.engine.result import Result

FORMATS = ("table", "csv", "json", "jsonl", "parquet", "arrow", "markdown")
BINARY_FORMATS = ("parquet", "arrow")


def write_text(result: "Result", form: str, out: IO[str], terminal_width: int | None = None) -> None:
    from tpext.formats import machine, table

    rest = result.rows()
    rows = chain(list(islice(rest, 1)), rest)  # a query that fails at once leaves no header behind
    if form == "table":
        table.write_table(result.names, result.units(), rows, out, terminal_width)
    elif form == "markdown":
        table.write_markdown(result.names, result.units(), rows, out)
    elif form == "csv":
        machine.write_csv(result.names, rows, out, is_terminal=terminal_width is not None)
    else:
        machine.write_json(result.names, rows, out, as_lines=form == "jsonl")


def write_binary(result: "Result", form: str, out: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    reader = result.reader()
    with (pq.ParquetWriter if form == "parquet" else pa.ipc.new_file)(out, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)
