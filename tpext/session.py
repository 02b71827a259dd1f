"""Loaded traces and the library of analyses: what the Python API and every command run queries on."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tpext.decode import IS_NATIVE
from tpext.dialect import Dialects
from tpext.engine.library import Analysis, Library
from tpext.errors import Error, QueryError
from tpext.loading import open_databases
from tpext.options import Options
from tpext.sources.inputs import Openable

if TYPE_CHECKING:
    from tpext.engine.result import Result

_SLOW_PATH = (
    "the native core is not built, so the slow Python reference reads the trace; "
    "install a C compiler and reinstall tpext"
)


class Session:
    def __init__(
        self, files: Sequence[Openable], options: Options, folders: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        self.library = Library(folders)
        self.options = options
        self.databases = open_databases(files, options)
        self.dialects = Dialects(options.dialect, self.databases, self.library)
        self._pending = [] if IS_NATIVE else [_SLOW_PATH]

    def run(
        self, query: str | os.PathLike[str] | Analysis, arguments: Mapping[str, Any] | None = None
    ) -> "Result":
        """Runs a .sql file, an analysis or SQL text on each trace."""
        from tpext.engine.result import Result

        if not self.databases:
            raise Error("the trace is closed")
        analysis = query if isinstance(query, Analysis) else self.library.find(query)
        try:
            statement = self.dialects.prepare(analysis, arguments or {}, self._pending)
            relations = [database.execute(statement) for database in self.databases]
        except QueryError as error:
            is_named = str(error).startswith(analysis.name)
            raise QueryError(str(error) if is_named else f"{analysis.name}: {error}") from error.__cause__
        for database in self.databases:
            self._pending += database.lacks(statement.needs)
        labels = [database.name for database in self.databases]
        return Result(analysis, relations, labels if len(labels) > 1 else ())

    def warnings(self) -> list[str]:
        """What the user should be told, and has not been yet."""
        pending, self._pending = self._pending, []
        return [line for database in self.databases for line in database.warnings()] + pending

    def close(self) -> None:
        databases, self.databases = self.databases, []
        for database in databases:
            database.close()
