"""The Python API."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from tpext.base.errors import QueryError, TraceWarning, UsageError
from tpext.process.interrupts import Task, Tasks

if TYPE_CHECKING:
    import duckdb
    import pyarrow as pa

    from tpext.session import Session
    from tpext.sources.inputs import Openable

T = TypeVar("T")

_SANDBOX_SECONDS = 60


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
    time_limit: float | None = None,
    scheduler: str | None = None,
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
        dialect: the SQL of your queries. `auto` is DuckDB's, unless a query has a `PERFETTO` statement.
        sandbox: for SQL from strangers. Queries may only read, and reach no file, extension or network.
        memory_limit: bytes that the process should stay under while this trace is open. The rest goes to disk.
        threads: how many to use; by default one for each core.
        time_limit: seconds that each query may take, before it raises `QueryError`; 60 in the sandbox.
        scheduler: the address of a Dask cluster, on which the work for each trace of a dataset then runs.
    """
    from tpext.base.options import Limits, Options
    from tpext.session import open_session

    if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit > 0):
        raise UsageError(f"time_limit takes a positive number of seconds, not {time_limit!r}")
    options = Options(
        align=align,
        merge=merge,
        sandbox=sandbox,
        offsets={os.fsdecode(path): offset for path, offset in (offsets or {}).items()},
        limits=Limits.with_changes(limits or {}),
        dialect=dialect,
        memory_limit=memory_limit or 0,
        threads=threads or 0,
        scheduler=scheduler or "",
    )
    files: Any = source if isinstance(source, list | tuple) else [source]
    session = open_session(files, options, [library] if isinstance(library, str | os.PathLike) else library)
    trace = Trace(session, time_limit or (_SANDBOX_SECONDS if sandbox else None))
    _warn(session.warnings())
    return trace


def _warn(lines: Iterable[str], depth: int = 3) -> None:
    for line in lines:
        warnings.warn(line, TraceWarning, stacklevel=depth)


class Trace:
    """A loaded trace, made by `load`. It may be queried from several threads."""

    def __init__(self, session: Session, time_limit: float | None = None) -> None:
        from tpext.process import spill

        self._session, self._time_limit = session, time_limit
        self._tasks = Tasks(may_fork=not spill.duckdb_bytes())

    def query(self, query: str | os.PathLike[str], /, **parameters: Any) -> pa.Table:
        """Runs a stock analysis, a .sql file or SQL text. `$name` in it takes the argument `name`.

        A time may be nanoseconds, a `timedelta` or text like "1.5ms".
        """
        return self._do(self._tasks.new(self._time_limit), lambda: self._reader(query, parameters).read_all())

    def stream(self, query: str | os.PathLike[str], /, **parameters: Any) -> pa.RecordBatchReader:
        """Like `query`, in batches that are computed as they are read."""
        import pyarrow as pa

        task = self._tasks.new(self._time_limit)
        reader = self._do(task, lambda: self._reader(query, parameters))
        return pa.RecordBatchReader.from_batches(reader.schema, task.in_turns(iter(reader)))

    def cancel(self, thread: threading.Thread | None = None) -> None:
        """Ends the running queries and open streams with `QueryError`: all, or those of one thread."""
        self._tasks.stop(lambda: QueryError("the query was cancelled"), thread)

    def table(self, name: str) -> pa.Table:
        """A whole table."""
        from tpext.base.text import did_you_mean
        from tpext.build import contract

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
        return self._do(self._tasks.new(), lambda: self._session.fleet.whole().lend_connection())

    def close(self) -> None:
        """Frees the trace's memory, and ends its queries with `Error`. Tables that queries returned stay valid."""
        self._tasks.close()
        if self._tasks.is_inherited:  # closing would wait for threads that only the parent has
            self._session.timelines = []
        else:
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
        from tpext.output.summary import html

        return self._do(self._tasks.new(), lambda: html(self._session)) if self._session.timelines else None

    def _reader(self, query: str | os.PathLike[str], parameters: Mapping[str, Any]) -> pa.RecordBatchReader:
        return self._session.run(query, parameters).reader()

    def _do(self, task: Task, work: Callable[[], T]) -> T:
        with task.running():
            result, lines = self._session.fleet.steadily(work), self._session.warnings()
        _warn(lines, 4)
        return result
