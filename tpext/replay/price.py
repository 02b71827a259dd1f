"""What fixes save: steps replayed with and without them, and without the profiler's cost."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from statistics import median_low
from typing import NamedTuple

from tpext.base.errors import QueryError
from tpext.decode import rows_of
from tpext.process.threads import side_by_side
from tpext.replay.fixes import Fix, Fixes
from tpext.replay.reader import Reader
from tpext.replay.words import duration

# A saving below this share of a step is no finding.
LEAST_SHARE = 0.03

_COSTS = range(0, 10_001, 250)  # what a profiler may add to each event, in ns
_MOST_ESTIMATED_COST = 6000
_COST_DOUBT = 1.5  # by what factor an estimate may be too low or too high
_MANY_EDGES = 200_000  # from here on a replay is worth a thread
_MOST_THREADS = 4

# The edits, the profiler's cost for each event, and whether to take the other reading of what the trace leaves open.
Scenario = tuple[tuple[object, ...], int | None, bool]


class Price(NamedTuple):
    step_dur: int
    predicted_dur: int
    total_dur: int  # of all steps that count
    total_saving: int
    steps: int
    steps_helped: int

    @property
    def is_uneven(self) -> bool:
        """Whether it saves little in the median step, but much in a few. Such a fix is judged by the mean."""
        is_slight = self.step_dur - self.predicted_dur < LEAST_SHARE * self.step_dur
        return is_slight and self.steps_helped >= 2 and self.total_saving >= 0.1 * self.total_dur

    @property
    def saving(self) -> int:
        return self.total_saving // self.steps if self.is_uneven else self.step_dur - self.predicted_dur


class Witness(NamedTuple):
    """The trace whose steps show what fixes do."""

    reader: Reader
    name: str | None  # in a job, its rank
    steps: list[int]  # those that count, from 0
    lengths: Callable[[Scenario], list[int]]  # of all steps
    # A scenario for its own graph, and the ends that other ranks give its stages, as `Sketch` in native/graph/edit.h.
    own: Callable[[Scenario], tuple[Scenario, bytes]]


class Pricer:
    def __init__(self, fixes: Fixes) -> None:
        self._fixes, self._graph, setting = fixes, fixes.reader.graph, fixes.setting
        self._counted = sorted(rows_of(fixes.steps, "number", "part_dur"))
        self._traced = self._graph.table("step").values("dur")
        self._lengths: dict[Scenario, list[int]] = {((), None, False): self._traced}
        if not setting["has_stated_cost"]:
            self._lengths[(), 0, False] = self._traced
        self.real_step = self._real_step()
        self.is_removed = self.real_step is not None or setting["profiler"] == "remove"
        self.cost = self._fitted_cost(self.real_step) if self.real_step else self._estimated_cost() * self.is_removed

    def as_traced(self) -> "Pricer":
        """The same for the program under its profiler, as a second trace would show it."""
        other = copy(self)
        other.real_step, other.is_removed, other.cost = None, False, 0
        return other

    def _real_step(self) -> int | None:
        """Refuses a step that cannot be real: a profiler does not speed a program up, and hardly slows the GPU."""
        setting = self._fixes.setting
        given, timed, step, busy = (setting[name] for name in ("real_step", "timed_step", "step_dur", "busy_dur"))
        if given is not None and given <= 0:
            raise QueryError("real_step must be a length of time, such as 4.6ms")
        if max(busy // 2, step // 20, 1) <= (given or timed or 0) <= step + step // 2:
            return int(given or timed)
        if given:
            raise QueryError(
                f"real_step={duration(given)} cannot be this program's step: the trace's takes "
                f"{duration(step)}, and keeps the GPU busy for {duration(busy)}"
            )
        return None

    def _estimated_cost(self) -> int:
        """On the machines that were measured, PyTorch's profiler adds about half of a launch call's length to each
        event. No figure is known for other profilers."""
        setting = self._fixes.setting
        return min((setting["launch_dur"] or 0) // 2, _MOST_ESTIMATED_COST) if setting["is_pytorch"] else 0

    def _fitted_cost(self, real_step: int) -> int:
        """The least cost at which the median step is that long, or comes as near to it as any.

        Where the GPU sets the pace, the step says nothing of the cost, so the estimate stands if it fits too.
        """

        def step_at(cost: int) -> int:
            return median_low(self._counted_lengths(((), cost, False)))

        aim = max(real_step, 1.005 * step_at(_COSTS[-1]))
        if 0.99 * real_step <= step_at(estimate := self._estimated_cost()) <= aim:
            return estimate
        if not (place := bisect_left(_COSTS, True, key=lambda cost: step_at(cost) <= aim)):
            return 0
        low, high = _COSTS[place - 1], _COSTS[place]
        return round(low + (high - low) * (step_at(low) - aim) / (step_at(low) - step_at(high)))

    def run(self, scenarios: Iterable[Scenario]) -> None:
        """Replays those that are new, side by side on a large graph."""
        new = [one for one in dict.fromkeys(scenarios) if one not in self._lengths]
        threads = min(len(new), os.cpu_count() or 1, _MOST_THREADS if self._fixes.setting["edges"] > _MANY_EDGES else 1)
        shares = [new[first::threads] for first in range(threads)]
        results = side_by_side(lambda share: self._graph.run(*share), shares, threads)
        for share, result in zip(shares, results, strict=True):
            lengths, steps = result.values("dur"), len(self._traced)
            self._lengths |= {one: lengths[i * steps : (i + 1) * steps] for i, one in enumerate(share)}

    def _all_lengths(self, scenario: Scenario) -> list[int]:
        if scenario not in self._lengths:
            self.run([scenario])
        return self._lengths[scenario]

    def _counted_lengths(self, scenario: Scenario) -> list[int]:
        lengths = self._all_lengths(scenario)
        return [lengths[number - 1] for number, _ in self._counted]

    def witness(self, fixes: Sequence[Fix]) -> Witness:
        steps = [number - 1 for number, _ in self._counted]
        return Witness(self._fixes.reader, None, steps, self._all_lengths, lambda scenario: (scenario, b""))

    def scenario(self, fixes: Iterable[Fix]) -> Scenario:
        return tuple(sorted((fix.edit for fix in fixes), key=id)), self.cost, False

    def _savings(self, scenario: Scenario, may_lengthen: bool) -> tuple[list[int], list[int]]:
        """Each step's length and its saving, which is worked out without the profiler's cost."""
        plain, fixed = self._counted_lengths(((), *scenario[1:])), self._counted_lengths(scenario)
        shown = plain if self.is_removed else self._counted_lengths(((), None, False))
        steps = [whole if part is None else part for (_, part), whole in zip(self._counted, shown, strict=True)]
        gains = (min(before - after, step) for before, after, step in zip(plain, fixed, steps, strict=True))
        return steps, [gain if may_lengthen else max(gain, 0) for gain in gains]

    def scaled(self, ns: int) -> int:
        """Scales the steps to the real one, where the cost for each event does not explain all of the difference."""
        step = median_low(self._savings(self.scenario([]), False)[0]) if self.real_step else 0
        return max(min(round(ns * self.real_step / step) if self.real_step and step else ns, 2**62), -(2**62))

    def price(self, fixes: Sequence[Fix]) -> Price:
        steps, savings = self._savings(self.scenario(fixes), _may_lengthen(fixes))
        pairs = list(zip(steps, savings, strict=True))
        lengths = median_low(steps), median_low(step - saving for step, saving in pairs), sum(steps), sum(savings)
        step, predicted, total, total_saving = map(self.scaled, lengths)
        helped = sum(saving >= LEAST_SHARE * step for step, saving in pairs)
        return Price(step, predicted, total, total_saving, len(steps), helped)

    def ranges(self, groups: Sequence[Sequence[Fix]]) -> list[tuple[int, int]]:
        """Each group's least and greatest saving: over steps, readings, assumptions and an estimated cost."""
        setting, every = self._fixes.setting, []
        for fixes in groups:
            ends = [self._fixes.at_ends(fix) for fix in fixes]
            scenarios = [self.scenario(fixes)]
            for end in {end for found in ends for end in found}:
                edits = tuple(found.get(end, fix.edit) for fix, found in zip(fixes, ends, strict=True))
                scenarios.append((edits, self.cost, False))
            if self.cost and not self.real_step:
                costs = round(self.cost / _COST_DOUBT), round(self.cost * _COST_DOUBT)
                scenarios += [(scenarios[0][0], cost, False) for cost in costs]
            if setting["may_be_later"] or setting["may_overlap"]:
                scenarios.append((scenarios[0][0], self.cost, True))
            every.append(scenarios)
        self.run(one for scenarios in every for edits, *rest in scenarios for one in ((edits, *rest), ((), *rest)))  # type: ignore[misc]
        ranges = []
        for fixes, scenarios in zip(groups, every, strict=True):
            savings = [saving for one in scenarios for saving in self._savings(one, _may_lengthen(fixes))[1]]
            price, most = self.price(fixes), self.scaled(max(savings))
            most = min(most, price.step_dur) if self.cost else most  # at a lower cost the step itself is longer
            ranges.append((min(self.scaled(min(savings)), price.saving), max(most, price.saving)))
        return ranges


def _may_lengthen(fixes: Iterable[Fix]) -> bool:
    return any((fix.scale or 0) > 1 for fix in fixes)
