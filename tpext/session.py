"""Loaded traces and the library of analyses. The Python API, the shell and every command query through it."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from tpext.base import sqltext
from tpext.base.errors import Error, QueryError, UsageError
from tpext.base.options import Options
from tpext.perfettosql import Dialects
from tpext.query.arguments import plain
from tpext.query.library import Analysis, Library
from tpext.query.script import AnalysisScript, all_parameters, direct_bases
from tpext.sources.inputs import Openable
from tpext.traces.loading import open_traces

if TYPE_CHECKING:
    from tpext.traces.fleet import Fleet
    from tpext.traces.result import Record, Result
    from tpext.traces.timeline import Timeline


def open_session(
    files: Sequence[Openable], options: Options, folders: Iterable[str | os.PathLike[str]] = ()
) -> "Session":
    library = Library(folders)
    fleet = open_traces(files, options)
    if options.scheduler and not fleet.is_remote:
        fleet.close()
        raise UsageError("a scheduler works on one dataset; make one with `tpext ingest`")
    return Session(fleet, library, options)


class Session:
    def __init__(self, fleet: "Fleet", library: Library, options: Options) -> None:
        self.fleet, self.timelines, self.library, self.options = fleet, fleet.timelines, library, options
        self.dialects = Dialects(options, self.timelines, library)
        self._reads_files = not options.sandbox
        self._pending: list[str] = []
        self._lock = threading.Lock()

    def run(self, query: str | os.PathLike[str], arguments: Mapping[str, Any] | None = None) -> "Result":
        """Runs a .sql file, an analysis or SQL text on each trace, or on all at once."""
        if not self.timelines:
            raise Error("the trace is closed")
        analysis = self.library.find(query, self._reads_files)
        if not sqltext.statements(analysis.sql):
            raise QueryError(f"{analysis.name or 'the query'} holds no statement")
        arguments = self._plain(analysis, arguments or {})
        notes: list[str] = []
        script = None

        def start() -> "Result":
            nonlocal script
            notes.clear()
            script = self.dialects.script(analysis, arguments)
            return self.fleet.run(analysis, script, notes)

        try:
            result = self.fleet.steadily(start)
        except QueryError as error:
            is_named = str(error).startswith((analysis.name, analysis.file or analysis.name))
            raise QueryError(f"{'' if is_named else f'{analysis.name}: '}{error}") from error.__cause__
        finally:
            with self._lock:
                self._pending += notes
        result.start_of = self._start_of
        if isinstance(script, AnalysisScript) and not self.library.is_stock(analysis):
            result.inherit([self.library.get(name) for name in direct_bases(analysis, self.library)])
        return result

    def _plain(self, analysis: Analysis, arguments: Mapping[str, Any]) -> dict[str, Any]:
        declared = all_parameters(analysis, self.library) if arguments else {}
        return {name: plain(name, value, analysis.sql, name in declared) for name, value in arguments.items()}

    def _start_of(self, label: str | None) -> int:
        """When the trace of this name starts; or else the first."""
        member = next((timeline for timeline in self.timelines if timeline.name == label), self.timelines[0])
        with member.borrowed() as timeline:
            return int(timeline.rows("SELECT start_ts FROM trace_bounds")[0][0] or 0)

    def records(self, query: str, /, **arguments: Any) -> "list[Record]":
        return list(self.run(query, arguments).records())

    def check_window(self, window: Mapping[str, Any]) -> None:
        """Raises what is wrong with a phase or time range, before any slow work."""
        if window:
            self.records("_hull", **window)

    def only(self, timeline: "Timeline", folder: str | None = None) -> "Session":
        """A session on one trace, for a command's own queries. Those in sql/commands/`folder` join the analyses."""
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
