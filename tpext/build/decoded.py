"""What a source makes of one file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tpext.decode import Frame

if TYPE_CHECKING:
    from tpext.build.namespace import Namespace


@dataclass
class Decoded:
    """The steps in `folders` turn `tables` into the staging tables."""

    name: str
    source: str
    # Under sql/sources/. Where two define one step, the earlier wins.
    folders: tuple[str, ...]
    # A function is called when its table is first needed.
    tables: "dict[str, Frame | Callable[[Namespace], Frame]]"
    # Rows for `stats` that no step gives.
    counts: dict[str, int] = field(default_factory=dict)
    # The Unix time of this file's zero, if it says.
    epoch_ns: int | None = None
    # False if all its times are a GPU's, which the model aligns.
    has_host_clock: bool = True
    # What to add to its times, where the format made the writer move them.
    shift_ns: int = 0
    # True for an export of tpext 0.1, which lacks the later tables.
    is_early: bool = False
    # More rows of `arg`, as `flatten` gives them, with each one's set as its `id`.
    args: "Callable[[Namespace], Iterable[Frame]] | None" = None
    # By machine and name of a system clock: this file's time at which that clock read 0.
    clock_zeros: dict[tuple[int, str], int] = field(default_factory=dict)
    # Moments that other files name too, beside those of its step `anchor`.
    anchors: dict[str, int] = field(default_factory=dict)


def mixins(*names: str) -> tuple[str, ...]:
    """The folders of steps that several producers share."""
    return tuple(f"mixins/{name}" for name in names)
