"""Limits like `step.p50>+15%`."""

import math
import re
from typing import NamedTuple

from tpext.base.errors import UsageError
from tpext.base.text import did_you_mean, parse_bytes, parse_duration
from tpext.output.diff.change import Change
from tpext.output.diff.interval import FEWEST_RUNS
from tpext.output.diff.measures import MEASURES, METRICS, Metric

_LIMIT = re.compile(r"\s*([\w.]+)\s*([<>]=?)\s*([+-]?)\s*((?:\d+\.?\d*|\.\d+)\s*([^\d\s.]*))\s*")


class Limit(NamedTuple):
    text: str
    metric: Metric
    comparison: str  # <, <=, > or >=
    amount: float
    is_share: bool

    def is_passed_by(self, moved: float, base: float) -> bool:
        if self.is_share:
            moved = moved / abs(base) if base else math.copysign(math.inf, moved) if moved else 0
        if moved == self.amount:
            return self.comparison.endswith("=")
        return (moved > self.amount) == self.comparison.startswith(">")


class Outcome(NamedTuple):
    limit: Limit
    change: Change
    has_loss: bool = False  # whether a trace lacks part of what happened, where a regression could hide

    @property
    def _ends(self) -> tuple[float, float]:
        """The ends of the interval, widened by the clocks: first the one that is farther from passing the limit."""
        margin = self.change.clock_margin or 0
        low, high = self.change.interval.low - margin, self.change.interval.high + margin
        return (low, high) if self.limit.comparison.startswith(">") else (high, low)

    @property
    def is_past(self) -> bool:
        """Whether the change that was seen is past the limit, be it real or noise."""
        return self.limit.is_passed_by(self.change.delta, self.change.base)

    @property
    def result(self) -> str:
        """failed: past the limit, and real. passed: the whole interval is within the limit. Else undecided."""
        limit, base = self.limit, self.change.base
        best, worst = self._ends
        if not limit.is_passed_by(worst, base):
            return "undecided" if self.has_loss else "passed"
        is_real = limit.is_passed_by(best, base) or (best > 0 if limit.comparison.startswith(">") else best < 0)
        return "failed" if is_real and self.is_past else "undecided"

    @property
    def more_runs(self) -> int | None:
        """For an undecided limit: about how many more runs a side would decide it. None if none would."""
        change, (best, worst), is_past = self.change, self._ends, self.is_past
        aim = 0 if is_past else self.limit.amount * (abs(change.base) if self.limit.is_share else 1)
        margin = change.clock_margin or 0
        room, reach = abs(change.delta - aim) - margin, abs(change.delta - (best if is_past else worst)) - margin
        if room <= 0 or not reach or self.has_loss:
            return None
        if change.runs < FEWEST_RUNS or reach == math.inf:
            return max(FEWEST_RUNS - change.runs, 1)
        # An interval narrows as the root of the number of runs.
        return math.ceil(change.runs * ((reach / room) ** 2 - 1)) if reach > room else change.runs


def parse_limit(text: str) -> Limit:
    match = _LIMIT.fullmatch(text)
    if not match:
        raise UsageError(f"--fail-on expects a quoted limit like 'step.p50>+15%', not {text!r}")
    name, comparison, sign, quantity, unit = match.groups()
    metric = METRICS.get(name.lower())
    if not metric:
        hint = did_you_mean(name.lower(), METRICS) or f"; there are {', '.join(MEASURES)}"
        raise UsageError(f"--fail-on: there is no metric {name}{hint}")
    if not sign and (unit != "%" or comparison.startswith("<")):
        raise UsageError(f"--fail-on limits a change, so it needs a sign, as in '{name}>+{quantity}'")
    amount = float(quantity.rstrip("% \t")) / 100 if unit == "%" else _amount(quantity, unit, metric)
    return Limit(text.strip(), metric, comparison, -amount if sign == "-" else amount, unit == "%")


def _amount(quantity: str, unit: str, metric: Metric) -> float:
    if metric.unit == "count":
        amount = None if unit else float(quantity)
    else:
        amount = parse_duration(quantity) if metric.unit == "ns" else parse_bytes(quantity)
    if amount is None:
        example = {"ns": "2ms", "bytes": "50MB", "count": "3"}[metric.unit]
        raise UsageError(f"--fail-on: {metric.name} changes by amounts like +{example} or +15%, not {quantity}")
    return amount
