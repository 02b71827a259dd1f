"""A `Frame` that is a list of dicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from tpext.decode.frame import ArrowStream, ColumnType

Row = dict[str, Any]

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def clamp(value: int) -> int:
    return min(max(value, INT64_MIN), INT64_MAX)


class Table:
    """A missing key is a null."""

    def __init__(self, columns: Iterable[tuple[str, int]], rows: Iterable[Row] = ()) -> None:
        self.columns = dict(columns)
        self.rows = list(rows)

    @staticmethod
    def read(stream: ArrowStream) -> "Table":
        if isinstance(stream, Table):
            return stream
        import pyarrow as pa

        def kind(field: Any) -> ColumnType:
            if pa.types.is_floating(field.type):
                return ColumnType.REAL
            return ColumnType.TEXT if "string" in str(field.type) else ColumnType.INT

        table = pa.RecordBatchReader.from_stream(stream).read_all()
        signed = (field.with_type(pa.int64()) if field.type == pa.uint64() else field for field in table.schema)
        table = table.cast(pa.schema(signed), safe=False)
        rows = (
            {name: int(cell) if isinstance(cell, bool) else cell for name, cell in row.items() if cell is not None}
            for row in table.to_pylist()
        )
        return Table(((field.name, kind(field)) for field in table.schema), rows)

    def tracks(self, tie: str) -> Iterator[list[Row]]:
        """The rows of each `track`, sorted by `ts`, then `tie`, then `id`."""
        tracks = defaultdict(list)
        for row in self.rows:
            tracks[row.get("track", 0)].append(row)
        for rows in tracks.values():
            yield sorted(rows, key=lambda row: (row.get("ts", 0), row.get(tie, 0), row.get("id", 0)))

    def __len__(self) -> int:
        return len(self.rows)

    def describe(self) -> list[tuple[str, int, bool]]:
        return [(name, kind, any(name in row for row in self.rows)) for name, kind in self.columns.items()]

    def count(self, column: str, /) -> int:
        return sum(column in row for row in self.rows)

    def repeats(self, column: str, /) -> bool:
        return len({row[column] for row in self.rows if column in row}) < self.count(column)

    def values(self, column: str, /) -> list[Any]:
        return [row.get(column) for row in self.rows]

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        import pyarrow as pa

        types = (pa.int64(), pa.float64(), pa.large_string(), pa.large_binary())
        columns = {name: pa.array(self.values(name), types[kind]) for name, kind in self.columns.items()}
        return pa.table(columns).__arrow_c_stream__()


def frame(columns: list[tuple[str, int, list[Any]]], /) -> Table:
    names = [name for name, _, _ in columns]
    cells = zip(*(values for _, _, values in columns), strict=True)
    rows = (
        {
            name: int(cell) if isinstance(cell, bool) else cell
            for name, cell in zip(names, row, strict=True)
            if cell is not None
        }
        for row in cells
    )
    return Table(((name, kind) for name, kind, _ in columns), rows)
