"""Where each file of a merged trace lies on the common timeline."""

from collections.abc import Iterable, Sequence
from typing import TypeGuard

from tpext.base.options import Options
from tpext.build.decoded import Decoded
from tpext.build.namespace import Namespace
from tpext.decode.frame import LARGEST_TIME

_SAME_BOOT_NS = 1_000_000


def place(
    files: Sequence[Decoded],
    namespaces: Sequence[Namespace],
    options: Options,
    linked: Iterable[tuple[int, str, int]] = (),
) -> list[int]:
    """What to add to each file's times.

    A file with an offset is placed by that, on top of its epoch. The first other file stays where it is.
    The rest follow a placed file that shares an anchor with them, or else an epoch. One that does neither
    stays where it is too, and is counted. `linked` holds more anchors, as (file, key, time).
    """
    placement = _Placement(files, namespaces)
    for index, key, ts in linked:
        placement.anchors[index][key] = ts
    for index, file in enumerate(files):
        if file.name in options.offsets:
            placement.shifts[index] = placement.by_first_epoch(index) + options.offsets[file.name]
    waiting = [index for index, file in enumerate(files) if file.has_host_clock and index not in placement.shifts]
    if waiting:
        placement.put(waiting[0], placement.by_first_epoch(waiting[0]))
    while waiting := [index for index in waiting if index not in placement.shifts]:
        rules = (placement.by_anchor, placement.by_epoch)
        found = ((index, shift) for rule in rules for index in waiting if _is_usable(shift := rule(index)))
        if chosen := next(found, None):
            placement.put(*chosen)
        else:
            placement.put(waiting[0], 0)
            files[waiting[0]].counts["tpext_no_shared_clock"] = 1
    return [placement.shifts.get(index, 0) for index in range(len(files))]


def _is_usable(shift: int | None) -> TypeGuard[int]:
    return shift is not None and abs(shift) <= LARGEST_TIME


class _Placement:
    def __init__(self, files: Sequence[Decoded], namespaces: Sequence[Namespace]) -> None:
        self.shifts: dict[int, int] = {}
        self._epochs = _epochs(files)
        self.anchors = [
            _anchors(namespace) | file.anchors if len(files) > 1 else {}
            for file, namespace in zip(files, namespaces, strict=True)
        ]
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


def _epochs(files: Sequence[Decoded]) -> list[int | None]:
    """Files that read the system's clocks in one boot get one epoch, so that the jitter of a reading moves none."""
    boots: list[int] = []
    epochs = [file.epoch_ns if 0 <= (file.epoch_ns or 0) <= LARGEST_TIME else None for file in files]
    for index, epoch in enumerate(epochs):
        if epoch is not None and files[index].clock_zeros:
            boots.append(next((boot for boot in boots if abs(boot - epoch) < _SAME_BOOT_NS), epoch))
            epochs[index] = boots[-1]
    return epochs


def _anchors(namespace: Namespace) -> dict[str, int]:
    query = "SELECT key, ts::BIGINT FROM anchor WHERE key IS NOT NULL AND ts IS NOT NULL"
    return dict(namespace.rows(query)) if namespace.active_parts("anchor") else {}
