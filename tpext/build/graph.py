"""The graph of dependencies, which the native core builds once for a trace from the steps of sql/graph/inputs.sql."""

from collections.abc import Callable
from functools import partial

from tpext.build.namespace import Namespace
from tpext.decode import Frame, core, frame_of
from tpext.process.threads import Background, Once

# The graph reads each group while DuckDB makes the next.
_INPUTS = (
    ("queue", "clock", "stage", "part", "grid"),
    ("thread", "launch", "owner", "location", "link", "copy", "collective"),
    ("track", "slice", "role", "phase", "location"),
    ("submit", "link", "sync", "cost"),
)
_READ_TWICE = {"location", "link"}
_WITHOUT_EDGES = ("guessed_step", "call", "unlinked")
_WITH_EDGES = ("site", "stage", "span", "host_wait", "queue_wait", "pause", "step", "lane", "dependency", "fact")


class GraphTables(Namespace):
    """What a model's steps read as `native.NAME`. The graph is built as far as the first such table needs."""

    def __init__(self, model: Namespace) -> None:
        tables: dict[str, Callable[[Namespace], Frame]]
        tables = {name: partial(self._table, name) for name in (*_WITHOUT_EDGES, *_WITH_EDGES)}
        super().__init__(model.builder, "native", {}, frames=tables)
        self._model = model
        self._graph: Once[core.Graph] = Once()

    def _input(self, name: str) -> Frame:
        step = self._model.step(f"_graph_{name}")
        if step and step.native:
            return self._model.frame(step.name)
        return self.builder.gather(step.name, self._model.resolve(step.body)) if step else frame_of({})

    def _load(self) -> "core.Graph":
        graph, kept = core.graph(), dict[str, Frame]()
        loading: Background[None] | None = None
        for names in _INPUTS:
            new = [name for name in names if name not in kept]
            kept |= zip(new, self.builder.together(self._input, new), strict=True)
            if loading:
                loading.result()
            loading = Background(partial(graph.load, {name: kept[name] for name in names}))
            kept = {name: kept[name] for name in kept.keys() & _READ_TWICE}
        if loading:
            loading.result()
        return graph

    def _loaded(self) -> "core.Graph":
        return self._graph.get("loaded", self._load)

    def _link(self) -> "core.Graph":
        _, steps = self.builder.at_once(self._loaded, partial(self._input, "steps"))
        graph = self._loaded()
        try:
            graph.link(steps)
        except BaseException:
            self._graph.pop("loaded")  # one that fails to link is of no use afterwards
            raise
        return graph

    def graph(self) -> "core.Graph":
        """With its edges."""
        return self._graph.get("linked", self._link)

    def _table(self, name: str, _: Namespace) -> Frame:
        return (self._loaded() if name in _WITHOUT_EDGES else self.graph()).table(name)
