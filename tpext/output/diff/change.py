"""Whether a difference between two samples is real."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from tpext.output.diff import interval
from tpext.output.diff.measures import STATISTICS, Metric
from tpext.output.diff.side import Key, Sample

# Runs of one process agree better than two processes do, so less than this is not called worse or better.
SMALL = 0.10
_QUARTILES_PER_SIGMA = 1.349

REAL = ("worse", "better")


class Change(NamedTuple):
    metric: Metric
    key: Key
    base: float
    new: float
    base_spread: float | None  # None for a single run
    new_spread: float | None
    clock_margin: float | None  # how much of the difference the clocks could explain; None if any amount
    verdict: str  # same, clock, noise, small, worse or better
    interval: interval.Interval  # in which the true difference lies, clocks aside
    runs: int  # on the side with fewer

    @property
    def delta(self) -> float:
        return self.new - self.base

    @property
    def share(self) -> float:
        if not self.base:
            return math.copysign(math.inf, self.delta) if self.delta else 0
        return self.delta / abs(self.base)


def judge(metric: Metric, key: Key, base: Sample, new: Sample, least: float) -> Change:
    """A real difference under `least` is small, however large a share of the base it is."""
    before, after = (STATISTICS[metric.statistic](sample.values) for sample in (base, new))
    lower, upper = (base, new) if after >= before else (new, base)
    margin = _clock_margin(metric, lower, upper)
    distance, runs = abs(after - before), min(len(base.values), len(new.values))
    # Times vary, so one run says nothing of the next. Counts and bytes are taken not to.
    if runs == 1 and metric.unit != "ns":
        bounds = interval.Interval(after - before, after - before)
    else:
        bounds = interval.of_change(metric.statistic, base.values, new.values, after - before)
    if margin is None or 0 < distance <= margin:
        verdict = "clock"
    elif not distance:
        verdict = "same"
    elif bounds.low <= 0 <= bounds.high:
        verdict = "noise"
    elif distance < max(SMALL * abs(before), least):
        verdict = "small"
    else:
        verdict = "worse" if after > before else "better"
    return Change(metric, key, before, after, spread(base.values), spread(new.values), margin, verdict, bounds, runs)


def spread(values: Sequence[int]) -> float | None:
    """A standard deviation, taken from the quartiles so that one slow run does not hide a change."""
    if len(values) < 2:
        return None
    first, _, third = statistics.quantiles(values)
    return (third - first) / _QUARTILES_PER_SIGMA


def _clock_margin(metric: Metric, lower: Sample, upper: Sample) -> float | None:
    """How far the lower figure might truly rise, plus how far the upper one might fall."""
    highs = [high for high in lower.highs if high is not None]
    lows = [low for low in upper.lows if low is not None]
    if len(highs) < len(lower.highs) or len(lows) < len(upper.lows):
        return None
    figure = STATISTICS[metric.statistic]
    return figure(highs) - figure(lower.values) + figure(upper.values) - figure(lows)
