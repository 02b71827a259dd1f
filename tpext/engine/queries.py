"""The queries of one surface, kept in a folder under sql/. They read each other, and analyses, by name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tpext.engine.database import Database
from tpext.engine.library import Library, parse
from tpext.engine.result import Result
from tpext.engine.statement import prepare
from tpext.resources import SQL

if TYPE_CHECKING:
    import pyarrow as pa

Record = dict[str, Any]


class Queries:
    def __init__(self, database: Database, folder: str, libraries: Sequence[str] = ()) -> None:
        self.database = database
        self.library = Library([*libraries, SQL / folder])

    def _run(self, query: str, arguments: Mapping[str, Any]) -> Result:
        """`query` is a name in the library, or else SQL text."""
        analysis = self.library.get(query) if query in self.library.paths else parse("", query)
        return Result(analysis, [self.database.execute(prepare(analysis, self.library, arguments))])

    def batches(self, query: str, **arguments: Any) -> "pa.RecordBatchReader":
        return self._run(query, arguments).reader()

    def stream(self, query: str, **arguments: Any) -> Iterator[Record]:
        result = self._run(query, arguments)
        return (dict(zip(result.names, row, strict=True)) for row in result.rows())

    def records(self, query: str, **arguments: Any) -> list[Record]:
        return list(self.stream(query, **arguments))

    def check_window(self, window: Mapping[str, Any]) -> None:
        """Raises what is wrong with a phase or time range, before any slow work."""
        if window:
            self.records("_hull", **window)
