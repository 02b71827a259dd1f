"""Whether a difference between two samples is real."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from tpext.diff.measures import STATISTICS, Metric
from tpext.diff.side import Key, Sample

# Runs of one process agree better than two processes do, so less than this is not called worse or better.
SMALL = 0.10
_STANDARD_ERRORS = 3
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
    distance = abs(after - before)
    if margin is None or 0 < distance <= margin:
        verdict = "clock"
    elif not distance:
        verdict = "same"
    elif distance <= _noise(metric, base.values, new.values):
        verdict = "noise"
    elif distance < max(SMALL * abs(before), least):
        verdict = "small"
    else:
        verdict = "worse" if after > before else "better"
    return Change(metric, key, before, after, spread(base.values), spread(new.values), margin, verdict)


def spread(values: Sequence[int]) -> float | None:
    """A standard deviation, taken from the quartiles so that one slow run does not hide a change."""
    if len(values) < 2:
        return None
    first, _, third = statistics.quantiles(values)
    return (third - first) / _QUARTILES_PER_SIGMA


def _noise(metric: Metric, *sides: Sequence[int]) -> float:
    """More runs pin a centre down, but not an extreme."""
    is_centre = metric.statistic in ("p50", "mean")
    errors = ((spread(values) or 0) / (math.sqrt(len(values)) if is_centre else 1) for values in sides)
    return _STANDARD_ERRORS * math.hypot(*errors)


def _clock_margin(metric: Metric, lower: Sample, upper: Sample) -> float | None:
    """How far the lower figure might truly rise, plus how far the upper one might fall."""
    highs = [high for high in lower.highs if high is not None]
    lows = [low for low in upper.lows if low is not None]
    if len(highs) < len(lower.highs) or len(lows) < len(upper.lows):
        return None
    figure = STATISTICS[metric.statistic]
    return figure(highs) - figure(lower.values) + figure(upper.values) - figure(lows)
