"""Where each file of a merged trace lies on the first file's timeline."""

from collections.abc import Sequence

from tpext.engine.scope import Scope
from tpext.options import Options
from tpext.sources import Part


def place(parts: Sequence[Part], scopes: Sequence[Scope], options: Options) -> list[int]:
    """What to add to each file's times."""
    zero = next((part.epoch_ns for part in parts if part.epoch_ns is not None), 0)
    return [
        options.offsets.get(part.name, 0 if part.epoch_ns is None else part.epoch_ns - zero) for part in parts
    ]
