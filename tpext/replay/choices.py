"""The sets of a plan's steps that a report lets its reader tick, each replayed ahead and with a timeline to draw."""

from array import array
from collections.abc import Mapping, Sequence
from itertools import combinations, groupby, pairwise
from operator import sub

from tpext.replay.fixes import Fix
from tpext.replay.price import Pricer, Scenario, Witness
from tpext.replay.reader import Record, records

# So many of the first steps can be ticked in any combination. A later one needs all above it.
_MOST_FREE, _MOST_FREE_IF_LARGE = 4, 3
_LARGE_EDGES = 1_000_000
# A step with more stages is not drawn.
_MOST_STAGES = 300_000
# Below this share of a step, the profiler's cost is not worth a timeline of its own.
_SLIGHT_COST = 0.01


def choices(setting: Record, pricer: Pricer, steps: Sequence[Fix], after: Mapping[Fix, Fix]) -> Record:
    """Steps go by their numbers, from 1. `after` has their prerequisites."""
    free = min(len(steps), _MOST_FREE if setting["edges"] < _LARGE_EDGES else _MOST_FREE_IF_LARGE)
    numbers = {fix: number for number, fix in enumerate(steps, 1)}
    needs = [
        list(range(1, number)) if number > free else [numbers[after[fix]]] if after.get(fix) in numbers else []
        for fix, number in numbers.items()
    ]
    sets = [one for size in range(1, free + 1) for one in combinations(range(1, free + 1), size)]
    sets = [one for one in sets if all(need in one for number in one for need in needs[number - 1])]
    sets += [tuple(range(1, last + 1)) for last in range(free + 1, len(steps) + 1)]
    groups = [[steps[number - 1] for number in one] for one in sets]
    pricer.run(map(pricer.scenario, groups))
    uneven = {fix for fix in steps if pricer.price([fix]).is_uneven}
    drawing = _Drawing(pricer, steps, bool(uneven), setting["most_drawn"])

    def priced(ticked: Sequence[int], group: Sequence[Fix]) -> Record:
        price = pricer.price(group)
        return {
            "steps": ticked,
            "planned_dur": price.predicted_dur,
            "mean_saving_dur": price.total_saving // price.steps if uneven.intersection(group) else None,
            "times": drawing.predicted(group),
        }

    return {"needs": needs, "free": free, "sets": list(map(priced, sets, groups)), "drawing": drawing.shared()}


def _shown_step(witness: Witness, plain: Scenario, planned: Scenario, is_uneven: bool) -> int:
    """The median one; or, for a plan that helps in only a few, the one that gains most."""
    before, after = witness.lengths(plain), witness.lengths(planned)
    if is_uneven:
        return max(witness.steps, key=lambda step: before[step] - after[step])
    return sorted(witness.steps, key=before.__getitem__)[(len(witness.steps) - 1) // 2]


class _Drawing:
    """The stages of one step, and its host's outermost slices and waits. Of too many stages, neighbours are joined."""

    def __init__(self, pricer: Pricer, steps: Sequence[Fix], is_uneven: bool, most: int) -> None:
        self._pricer, self._witness = pricer, pricer.witness(steps)
        self._step = _shown_step(self._witness, pricer.scenario([]), pricer.scenario(steps), is_uneven)
        reader, number = self._witness.reader, self._step + 1
        [self._about] = records(reader.frame("FROM sketch_step", number=number))
        self._is_drawn = self._about["stages"] <= _MOST_STAGES
        parts = records(reader.frame("FROM sketch_part", most=most, number=number)) if self._is_drawn else []
        self._parts = sorted(parts, key=lambda part: (part["count"] == 0, part["row"], part["ts"], part["end_ts"]))
        self._stages, self._moments = array("q"), array("q")
        for part in self._parts:
            if part["count"]:
                self._stages.extend(map(int, part["ids"].split(",")))
            else:
                self._moments.extend((part["ts"], part["end_ts"]))

    def _times(self, scenario: Scenario, ends: bytes, factor: float) -> Record:
        """Each part's start, as the distance from the one before, its length, and how much of that is filled."""
        asked = self._step, self._stages.tobytes(), self._moments.tobytes(), ends
        times, at = array("q", self._witness.reader.graph.sketch(scenario, *asked)), 1
        starts, lengths, shares = [], [], []
        for part in self._parts:
            own = times[at : (at := at + 2 * (part["count"] or 1))]
            start, length = min(own[::2]), max(max(own[1::2]) - min(own[::2]), 0)
            starts.append(round(start * factor))
            lengths.append(round(length * factor))
            if part["count"] > 1:
                shares.append(round(min(sum(map(sub, own[1::2], own[::2])) / (length or 1), 1), 2))
        gaps = [later - earlier for earlier, later in pairwise([0, *starts])]
        return {"length": round(times[0] * factor), "step": gaps, "dur": lengths, "share": shares}

    def predicted(self, fixes: Sequence[Fix]) -> Record | None:
        if not self._is_drawn:
            return None
        return self._times(*self._witness.own(self._pricer.scenario(fixes)), self._pricer.scaled(10**9) / 10**9)

    def shared(self) -> Record | None:
        """What is drawn, its real times, and those without the profiler if they differ."""
        if (plain := self.predicted([])) is None:
            return None
        real = self._times(((), None, False), b"", 1)
        is_costly = self._pricer.is_removed and abs(real["length"] - plain["length"]) >= _SLIGHT_COST * real["length"]
        return {
            "step": self._about["name"],
            "rank": self._witness.name,
            "steps": len(self._witness.steps),
            "rows": [
                {
                    "name": name,
                    "is_host": is_host,
                    "parts": [[one["name"], one["count"], one["is_wait"]] for one in own],
                }
                for (name, is_host), own in groupby(self._parts, lambda part: (part["row"], not part["count"]))
            ],
            "real": real,
            "plain": plain if is_costly else None,
        }
