"""Prices advice on the graph of dependencies. These are the routines that a part names in `-- native:`."""

from collections.abc import Callable

from tpext.decode import Frame
from tpext.replay.asked import move, predict
from tpext.replay.plan import plan
from tpext.replay.reader import Reader

__all__ = ["ROUTINES", "Reader"]

ROUTINES: dict[str, Callable[[Reader, Frame], Frame]] = {
    "plan": plan,
    "predict": predict,
    "move": move,
    "path": lambda reader, ends: reader.graph.path(ends),
    "chain": lambda reader, asked: reader.graph.chain(asked),
}
