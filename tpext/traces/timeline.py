"""One trace: a file, or several merged, on one clock."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import duckdb

from tpext.base.options import Options
from tpext.build.builder import Builder
from tpext.build.decoded import Decoded
from tpext.build.model import Model, decoded_model
from tpext.build.notices import Notices
from tpext.traces.database import Database

# The tables that tpext 0.1 did not store and that cannot be worked out, with what they hold.
_LATER_TABLES = {
    "call_site": "lines of code",
    "gpu_collective": "process groups",
    "gpu_command": "draws and dispatches",
    "gpu_error": "errors",
    "gpu_grid": "kernels' grids",
    "gpu_pipeline": "pipelines",
    "gpu_upload": "uploads",
}


class Timeline(Database):
    def __init__(self, name: str, options: Options) -> None:
        super().__init__(name, options)
        self.is_aligned = options.align
        self.first_id = 0  # what was added to its ids, if it is stored with other traces
        self.is_early = False  # whether tpext 0.1 stored it
        self._told_gaps: set[str] = set()

    @abstractmethod
    def warnings(self) -> list[str]:
        """What has been lost, repaired or shifted, of all that is not yet reported."""

    def borrowed(self) -> "AbstractContextManager[Timeline]":
        """This trace for one visit, as in a loop over very many. What the visit opens, it closes."""
        return nullcontext(self)

    def lacks(self, needs: Sequence[str]) -> list[str]:
        """Why this trace cannot feed an analysis with these needs, and how to capture one that can."""
        with self._building():
            rows = self._model.rows("SELECT name, note FROM capability WHERE NOT recorded") if needs else []
        notes = dict(rows)
        return [f"{self.name}: no {need.replace('_', ' ')}: {notes[need]}" for need in needs if need in notes][:1]

    def gaps(self) -> list[str]:
        """What the queries so far have looked for that was not stored, of all that is not yet reported."""
        with self._building():
            asked = [name for name in _LATER_TABLES if self.is_early and self._model.is_built(name)]
            new = [_LATER_TABLES[name] for name in asked if name not in self._told_gaps]
            self._told_gaps.update(asked)
        remedy = "if the original has any, store that again"
        return [f"{self.name}: tpext 0.1 stored it without {', '.join(new)}; {remedy}"] if new else []

    def counts(self) -> dict[str, int]:
        """The counts in `stats`, by name."""
        return dict(self.rows("SELECT name, sum(value) FROM stats WHERE value <> 0 GROUP BY name ORDER BY name"))


class DecodedTimeline(Timeline):
    """Its tables are built from the files' frames."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, files: Sequence[Decoded], options: Options) -> None:
        super().__init__(" + ".join(file.name for file in files), options)
        self._connection, self._files = connection, files
        self.is_early = any(file.is_early for file in files)
        self._notices: Notices | None = Notices(files, self._model)

    def _open(self) -> Model:
        return decoded_model(Builder(self._connection, self._options), self._options, self._files)

    def _count_faults(self) -> None:
        with self._building():
            if self._notices:
                self._notices.count()

    def warnings(self) -> list[str]:
        with self._building():
            return self._notices.take() if self._notices else []

    def close(self) -> None:
        with self._lock:
            self._files, self._notices = (), None  # they hold the frames
            super().close()
