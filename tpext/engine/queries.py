"""The queries of one surface, kept in a folder under sql/. They read each other, and analyses, by name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tpext.engine.database import Database, query_errors
from tpext.engine.library import Library
from tpext.engine.statement import prepare
from tpext.errors import Error
from tpext.resources import SQL

Record = dict[str, Any]


class Queries:
    def __init__(self, database: Database, folder: str, libraries: Sequence[str] = ()) -> None:
        self.database = database
        self.library = Library([*libraries, SQL / folder])

    def stream(self, query: str, **arguments: Any) -> Iterator[Record]:
        """The rows of a query of that name, or of SQL text."""
        analysis = self.library.get(query) if query in self.library.paths else self.library.find(query)
        relation = self.database.execute(prepare(analysis, self.library, arguments))
        columns = relation.columns
        with query_errors():
            yield from (dict(zip(columns, row, strict=True)) for row in relation.iter_rows())

    def records(self, query: str, **arguments: Any) -> list[Record]:
        return list(self.stream(query, **arguments))

    def check_window(self, window: Mapping[str, Any]) -> None:
        """Refuses a phase or time range that holds nothing of the trace."""
        overlap = (
            "SELECT 1 FROM _hull JOIN trace_bounds ON ts <= trace_bounds.end_ts AND _hull.end_ts > start_ts"
        )
        if window and not self.records(overlap, **window):
            raise Error(
                f"{self.database.name}: no part of the trace lies in that time; "
                "--from and --to take timestamps, or times after the trace's start like +1.5ms"
            )
