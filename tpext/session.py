"""Loaded traces and the library of analyses. The Python API, the shell and every command query through it."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tpext import sqltext
from tpext.decode import IS_NATIVE
from tpext.dialect import Dialects
from tpext.errors import Error, QueryError
from tpext.options import Options
from tpext.query.library import Library
from tpext.sources.inputs import Openable
from tpext.traces.loading import open_traces

if TYPE_CHECKING:
    from tpext.traces.fleet import Fleet
    from tpext.traces.result import Record, Result
    from tpext.traces.timeline import Timeline

_SLOW_PATH = (
    "the native core is not built, so the slow Python reference reads the trace; "
    "install a C compiler and reinstall tpext"
)


def open_session(
    files: Sequence[Openable], options: Options, folders: Iterable[str | os.PathLike[str]] = ()
) -> "Session":
    library = Library(folders)
    fleet = open_traces(files, options)
    return Session(fleet, library, options, [] if IS_NATIVE or fleet.is_stored else [_SLOW_PATH])


class Session:
    def __init__(self, fleet: "Fleet", library: Library, options: Options, notes: Iterable[str] = ()) -> None:
        self.fleet, self.timelines, self.library, self.options = fleet, fleet.timelines, library, options
        self.dialects = Dialects(options, self.timelines, library)
        self._reads_files = not options.sandbox
        self._pending = list(notes)
        self._lock = threading.Lock()

    def run(self, query: str | os.PathLike[str], arguments: Mapping[str, Any] | None = None) -> "Result":
        """Runs a .sql file, an analysis or SQL text on each trace, or on all at once."""
        if not self.timelines:
            raise Error("the trace is closed")
        analysis = self.library.find(query, self._reads_files)
        if not sqltext.statements(analysis.sql):
            raise QueryError(f"{analysis.name or 'the query'} holds no statement")
        notes: list[str] = []
        try:
            return self.fleet.run(analysis, self.dialects.script(analysis, arguments or {}, notes), notes)
        except QueryError as error:
            is_named = str(error).startswith((analysis.name, analysis.file or analysis.name))
            raise QueryError(str(error) if is_named else f"{analysis.name}: {error}") from error.__cause__
        finally:
            with self._lock:
                self._pending += notes

    def records(self, query: str, /, **arguments: Any) -> "list[Record]":
        return list(self.run(query, arguments).records())

    def check_window(self, window: Mapping[str, Any]) -> None:
        """Raises what is wrong with a phase or time range, before any slow work."""
        if window:
            self.records("_hull", **window)

    def only(self, timeline: "Timeline", folder: str | None = None) -> "Session":
        """A session on one trace, for a command's own queries. Those in `folder`, under sql/, join the analyses."""
        from tpext.traces.fleet import Fleet

        options = replace(self.options, dialect="duckdb")
        one = Session(Fleet(timeline.name, [timeline], options), self.library.including(folder), options)
        one._reads_files = False
        return one

    def each(self, folder: str | None = None) -> Iterator["Session"]:
        """`only` for each trace in turn. It lasts until the next, so a dataset has one trace open at a time."""
        for member in self.timelines:
            with member.borrowed() as timeline:
                yield self.only(timeline, folder)

    def warnings(self) -> list[str]:
        """What the user should be told, and has not been yet."""
        with self._lock:
            pending, self._pending = self._pending, []
        return (self.fleet.warnings() if self.timelines else []) + pending

    def close(self) -> None:
        self.timelines = []
        self.fleet.close()
