"""What gained or lost time on the critical path, in parts that sum to the change of the median run."""

import math
from collections import defaultdict
from typing import NamedTuple

from tpext.output.diff.side import Key, Link, Side

_ON_THE_HOST = ("operator", "host")


class Gain(NamedTuple):
    link: Link
    base: float
    new: float
    location: str | None
    counts: tuple[float, float] | None = None  # how often it comes in a run, where the change is one of that

    @property
    def delta(self) -> float:
        return self.new - self.base


def gains(base: Side, new: Side) -> list[Gain]:
    """Largest first, in the direction of the whole change. Empty if a side has no path."""
    before, after = base.path(), new.path()
    if not before or not after:
        return []
    direction = math.copysign(1, sum(after.values()) - sum(before.values()))
    locations = base.locations | new.locations
    found = {link: Gain(link, before.get(link, 0), after.get(link, 0), locations.get(link)) for link in before | after}
    for causes, kinds in _changed_counts(base, new, direction):
        moved = [gain for gain in found.values() if gain.link.kind in kinds and not _changed_itself(gain, base, new)]
        if "wait" in kinds and "host" not in kinds:
            moved += [gain for gain in found.values() if _is_only_exposed(gain, base, new)]
        pooled = sum(gain.base for gain in moved), sum(gain.new for gain in moved)
        if (pooled[1] - pooled[0]) * direction <= 0:
            continue
        for gain in moved:
            del found[gain.link]
        weights = {link: abs(counts[1] - counts[0]) for link, counts in causes.items()}
        for link, weight in weights.items():
            share = weight / sum(weights.values())
            found[link] = Gain(link, pooled[0] * share, pooled[1] * share, locations.get(link), causes[link])
    return sorted(
        (gain for gain in found.values() if gain.delta), key=lambda gain: (-direction * gain.delta, gain.link)
    )


def _changed_itself(gain: Gain, base: Side, new: Side) -> bool:
    """A stage may come onto the path because it takes longer, or only because something now waits for it."""
    if gain.counts:
        return True
    if gain.link.kind != "stage" or not gain.delta:
        return False
    before, after = (side.typical(Key("gpu_time", "stage", gain.link.name)) for side in (base, new))
    return (after - before) / gain.delta >= 0.5


def _is_only_exposed(gain: Gain, base: Side, new: Side) -> bool:
    """Host work that both sides do in about the same time, and that one of them hides behind the GPU."""
    if gain.link.kind not in _ON_THE_HOST or min(gain.base, gain.new) >= 0.1 * max(gain.base, gain.new):
        return False
    before, after = (side.typical(Key("host_time", "call", gain.link.name)) for side in (base, new))
    return min(before, after) > 0 and (after - before) / gain.delta < 0.5


def _changed_counts(
    base: Side, new: Side, direction: float
) -> list[tuple[dict[Link, tuple[float, float]], tuple[str, ...]]]:
    """What the slower side does more often, each with the kinds of link whose gains that explains."""
    by_kind: dict[str, dict[Link, tuple[float, float]]] = defaultdict(dict)
    for link in sorted(base.counted() | new.counted()):
        counts = base.count(link), new.count(link)
        fewer, more = counts if direction > 0 else counts[::-1]
        if more >= fewer + (2 if link.kind == "held" else 1) and more >= (1 if link.kind == "wait" else 2) * fewer:
            by_kind[link.kind][link] = counts
    # The same waits may hold the host up more often, as when they are awaited one by one.
    waits = by_kind["wait"] or {Link("wait", link.name): counts for link, counts in by_kind["held"].items()}
    gpu, host, step = (
        (new.typical(Key(measure)) - base.typical(Key(measure))) * direction
        for measure in ("gpu_time", "host_time", "step")
    )
    # More work for the GPU explains longer waits, and then they explain nothing.
    ranked = [
        (waits if gpu < step / 2 else {}, ("stage", "gap", "wait", *(_ON_THE_HOST if host < step / 2 else ()))),
        (by_kind["pipeline"], ("pipeline", "gap")),
        (by_kind["calls"], ("gap", *_ON_THE_HOST)),
    ]
    return [(causes, kinds) for causes, kinds in ranked if causes]
