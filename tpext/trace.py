"""The Python API."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

from tpext.errors import Error, QueryError, TraceWarning

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    from tpext.session import Session
    from tpext.sources.inputs import Openable


def load(
    source: Openable | Sequence[Openable],
    *,
    align: bool = True,
    merge: bool = False,
    offsets: Mapping[str | os.PathLike[str], int] | None = None,
    library: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    limits: Mapping[str, int] | None = None,
    dialect: Literal["auto", "duckdb", "perfetto"] = "auto",
    sandbox: bool = False,
    memory_limit: int | None = None,
    threads: int | None = None,
) -> Trace:
    """Opens a trace: a path, bytes, a file object or Perfetto's `TraceProcessor`, or a list of them.

    Several traces give results with a leading `trace` column, unless `merge` puts them on one timeline.
    An archive, a folder, a pattern, a saved database or a dataset opens like the traces in it.

    Args:
        align: shift GPU times onto the host's clock where the source leaves that open.
        merge: treat the files as parts of one run.
        offsets: nanoseconds to add to the times of a file, by its path.
        library: folders of .sql files that join the stock analyses.
        limits: other bounds on hostile input, by name.
        dialect: the SQL of your queries. `auto` takes PerfettoSQL for those that need it.
        sandbox: for SQL from strangers. Queries may only read, and reach no file, extension or network.
        memory_limit: bytes that the process should stay under, until the next load. The rest goes to disk.
        threads: how many to use; by default one for each core.
    """
    from tpext.options import Limits, Options
    from tpext.session import open_session

    options = Options(
        align=align,
        merge=merge,
        sandbox=sandbox,
        offsets={os.fsdecode(path): offset for path, offset in (offsets or {}).items()},
        limits=Limits.with_changes(limits or {}),
        dialect=dialect,
        memory_limit=memory_limit or 0,
        threads=threads or 0,
    )
    files: Any = source if isinstance(source, list | tuple) else [source]
    trace = Trace(open_session(files, options, [library] if isinstance(library, str | os.PathLike) else library))
    trace._warn()
    return trace


class Trace:
    """A loaded trace, made by `load`. It may be queried from several threads."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def query(self, query: str | os.PathLike[str], /, **parameters: Any) -> pa.Table:
        """Runs a stock analysis, a .sql file or SQL text. `$name` in it takes the argument `name`.

        A time may be nanoseconds, a `timedelta` or text like "1.5ms".
        """
        table = self._session.run(query, parameters).reader().read_all()
        self._warn()
        return table

    def stream(self, query: str | os.PathLike[str], /, **parameters: Any) -> pa.RecordBatchReader:
        """Like `query`, in batches that are computed as they are read."""
        reader = self._session.run(query, parameters).reader()
        self._warn()
        return reader

    def table(self, name: str) -> pa.Table:
        """A whole table."""
        from tpext.build import contract
        from tpext.text import did_you_mean

        if name not in contract.public_tables():
            raise QueryError(f"there is no table {name}{did_you_mean(name, contract.public_tables())}")
        return self.query(f'SELECT * FROM "{name}"')

    def tables(self) -> dict[str, str]:
        """The names of the tables, each with what it holds."""
        from tpext.build import contract

        return {name: table.meaning for name, table in contract.public_tables().items()}

    def analyses(self) -> dict[str, str]:
        """The names of the analyses, each with the question that it answers."""
        library = self._session.library
        return {name: library.get(name).question for name in library.names()}

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """The DuckDB connection, with every table built. A thread should use a `cursor()` of its own."""
        if not self._session.timelines:
            raise Error("the trace is closed")
        connection = self._session.fleet.whole().lend_connection()
        self._warn()
        return connection

    def close(self) -> None:
        """Frees the trace's memory. Tables that queries returned stay valid."""
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        names = [timeline.name for timeline in self._session.timelines]
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        return f"<tpext.Trace {names[0]!r}{more}>" if names else "<tpext.Trace, closed>"

    def _repr_html_(self) -> str | None:
        """What a notebook shows."""
        from tpext.summary import html

        return html(self._session) if self._session.timelines else None

    def _warn(self) -> None:
        for line in self._session.warnings():
            warnings.warn(line, TraceWarning, stacklevel=3)
