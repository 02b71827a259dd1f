"""Limits like `step.p50>+15%`."""

import re
from typing import NamedTuple

from tpext.diff.change import Change
from tpext.diff.measures import MEASURES, METRICS, Metric
from tpext.errors import UsageError
from tpext.text import did_you_mean, parse_bytes, parse_duration

_LIMIT = re.compile(r"\s*([\w.]+)\s*([<>]=?)\s*([+-]?)\s*((?:\d+\.?\d*|\.\d+)\s*([^\d\s.]*))\s*")


class Limit(NamedTuple):
    text: str
    metric: Metric
    comparison: str  # <, <=, > or >=
    amount: float
    is_share: bool

    def is_passed_by(self, change: Change) -> bool:
        moved = change.share if self.is_share else change.delta
        if moved == self.amount:
            return self.comparison.endswith("=")
        return (moved > self.amount) == self.comparison.startswith(">")


class Outcome(NamedTuple):
    limit: Limit
    change: Change

    @property
    def is_excused(self) -> bool:
        """Past the limit, but by no more than noise or the clocks explain."""
        return self.limit.is_passed_by(self.change) and self.change.verdict in ("noise", "clock")

    @property
    def has_failed(self) -> bool:
        return self.limit.is_passed_by(self.change) and not self.is_excused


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
