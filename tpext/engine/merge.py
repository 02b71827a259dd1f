"""Where each file of a merged trace lies on the common timeline."""

from collections.abc import Iterable, Sequence
from typing import TypeGuard

from tpext.decode.frame import LARGEST_TIME
from tpext.engine.scope import Scope
from tpext.options import Options
from tpext.sources import Part


def place(
    parts: Sequence[Part],
    scopes: Sequence[Scope],
    options: Options,
    linked: Iterable[tuple[int, str, int]] = (),
) -> list[int]:
    """What to add to each file's times.

    A file with an offset is placed by that, on top of its epoch. The first other file stays where it is.
    The rest follow a placed file that shares an anchor with them, or else an epoch. One that does neither
    stays where it is too, and is counted. `linked` holds more anchors, as (file, key, time).
    """
    timeline = _Timeline(parts, scopes)
    for index, key, ts in linked:
        timeline.anchors[index][key] = ts
    for index, part in enumerate(parts):
        if part.name in options.offsets:
            timeline.shifts[index] = timeline.by_first_epoch(index) + options.offsets[part.name]
    waiting = [index for index, part in enumerate(parts) if part.has_host_clock and index not in timeline.shifts]
    if waiting:
        timeline.put(waiting[0], timeline.by_first_epoch(waiting[0]))
    while waiting := [index for index in waiting if index not in timeline.shifts]:
        rules = (timeline.by_anchor, timeline.by_epoch)
        found = ((index, shift) for rule in rules for index in waiting if _is_usable(shift := rule(index)))
        if placement := next(found, None):
            timeline.put(*placement)
        else:
            timeline.put(waiting[0], 0)
            parts[waiting[0]].counts["tpext_no_shared_clock"] = 1
    return [timeline.shifts.get(index, 0) for index in range(len(parts))]


def _is_usable(shift: int | None) -> TypeGuard[int]:
    return shift is not None and abs(shift) <= LARGEST_TIME


class _Timeline:
    def __init__(self, parts: Sequence[Part], scopes: Sequence[Scope]) -> None:
        self.shifts: dict[int, int] = {}
        self._epochs = [part.epoch_ns if 0 <= (part.epoch_ns or 0) <= LARGEST_TIME else None for part in parts]
        self.anchors = [_anchors(scope) if len(scopes) > 1 else {} for scope in scopes]
        self._zero: int | None = None  # the Unix time of the timeline's zero

    def put(self, index: int, shift: int) -> None:
        self.shifts[index] = shift
        if self._zero is None and (epoch := self._epochs[index]) is not None:
            self._zero = epoch - shift

    def by_first_epoch(self, index: int) -> int:
        epoch = self._epochs[index]
        return 0 if epoch is None else epoch - next(known for known in self._epochs if known is not None)

    def by_epoch(self, index: int) -> int | None:
        epoch = self._epochs[index]
        return None if epoch is None or self._zero is None else epoch - self._zero

    def by_anchor(self, index: int) -> int | None:
        """The median of what the anchors shared with placed files ask for."""
        own = self.anchors[index]
        shifts = sorted(
            self.anchors[other][key] + shift - own[key]
            for other, shift in self.shifts.items()
            for key in own.keys() & self.anchors[other].keys()
        )
        return shifts[len(shifts) // 2] if shifts else None


def _anchors(scope: Scope) -> dict[str, int]:
    query = "SELECT key, ts::BIGINT FROM anchor WHERE key IS NOT NULL AND ts IS NOT NULL"
    return dict(scope.rows(query)) if scope.active_parts("anchor") else {}
