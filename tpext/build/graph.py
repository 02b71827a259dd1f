"""The graph of dependencies, which the native core builds once for a trace from the steps of sql/graph/inputs.sql."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial

from tpext.build.namespace import Namespace
from tpext.decode import Frame, core, frame_of

# The graph reads each group while DuckDB makes the next.
_INPUTS = (
    ("queue", "clock", "stage", "part", "grid"),
    ("thread", "launch", "owner", "location", "link", "copy", "collective"),
    ("track", "slice", "role", "phase", "location"),
    ("submit", "link", "sync", "cost"),
)
_WITHOUT_EDGES = ("guessed_step", "call", "unlinked")
_WITH_EDGES = ("site", "stage", "span", "host_wait", "queue_wait", "pause", "step", "lane", "dependency", "fact")


class GraphTables(Namespace):
    """What a model's steps read as `native.NAME`. The graph is built as far as the first such table needs."""

    def __init__(self, model: Namespace) -> None:
        tables: dict[str, Callable[[Namespace], Frame]]
        tables = {name: partial(self._table, name) for name in (*_WITHOUT_EDGES, *_WITH_EDGES)}
        super().__init__(model.builder, "native", {}, frames=tables)
        self._model = model
        self._graph: core.Graph | None = None
        self._is_linked = False

    def _input(self, name: str) -> Frame:
        step = self._model.step(f"_graph_{name}")
        if step and step.native:
            return self._model.frame(step.name)
        return self.builder.gather(step.name, self._model.resolve(step.body)) if step else frame_of({})

    def _loaded(self) -> "core.Graph":
        if self._graph is None:
            graph, made = core.graph(), lru_cache(maxsize=8)(self._input)
            with ThreadPoolExecutor(1) as pool:
                parts = [pool.submit(graph.load, {name: made(name) for name in names}) for names in _INPUTS]
            for part in parts:
                part.result()
            self._graph = graph
        return self._graph

    def graph(self) -> "core.Graph":
        """With its edges."""
        if not self._is_linked:
            steps = self._input("steps")
            graph, self._graph = self._loaded(), None  # one that fails to link is of no use afterwards
            graph.link(steps)
            self._graph, self._is_linked = graph, True
        return self._loaded()

    def _table(self, name: str, _: Namespace) -> Frame:
        return (self._loaded() if name in _WITHOUT_EDGES else self.graph()).table(name)
