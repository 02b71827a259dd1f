"""How pricing reads one trace."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tpext.base import sqltext
from tpext.decode import Frame, core
from tpext.query.library import Analysis, Library
from tpext.query.script import AnalysisScript, all_parameters

Record = dict[str, Any]

# Of the running query's arguments, only these reach what pricing reads. Advice has its own `$target` and `$scale`.
_SHARED = {"phase", "from_ts", "to_ts"}


def records(frame: Frame) -> list[Record]:
    names = [name for name, _, _ in frame.describe()]
    return [dict(zip(names, row, strict=True)) for row in zip(*map(frame.values, names), strict=True)]


@dataclass
class Reader:
    graph: "core.Graph"
    library: Library
    arguments: Mapping[str, Any]
    gather: Callable[[AnalysisScript], Frame]
    has_rows: Callable[[str], bool]  # of a table of the model
    together: Callable[..., list[Any]]  # a `map` for work that runs queries

    def frame(self, sql: str, file: str = "", is_ours: bool = True, **arguments: sqltext.Value) -> Frame:
        """A query's rows in no order, with booleans as 0 and 1."""
        analysis = Analysis("", sql, file, is_ours=is_ours)
        shared = all_parameters(analysis, self.library).keys() & self.arguments.keys() & _SHARED
        given = {name: self.arguments[name] for name in shared} | arguments
        return self.gather(AnalysisScript(analysis, self.library, given))
