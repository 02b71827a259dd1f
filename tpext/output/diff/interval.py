"""How far one sample may truly lie from another, for few and skewed runs. docs/share/diff.md says what holds."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

# Each of two tests may find a rise in this share of unchanged pairs, and so both together in twice that.
_RISK = 0.01
_NORMAL = statistics.NormalDist().inv_cdf(1 - _RISK)
_MOST_EXACT_PAIRS = 2500
_MANY_RUNS = 30
# Runs that are too few for a rank test are taken to vary by this many times their range.
_RANGES = 5
FEWEST_RUNS = 4  # with these on each side, a rank test can tell


class Interval(NamedTuple):
    low: float = -math.inf
    high: float = math.inf


def of_change(statistic: str, base: Sequence[int], new: Sequence[int], change: float) -> Interval:
    """An interval for the change of a statistic, which always holds the change that was seen."""
    base, new = sorted(base), sorted(new)
    low, high = _least_rise(statistic, base, new), -_least_rise(statistic, new, base)
    return Interval(min(low, change), max(high, change))


def _least_rise(statistic: str, base: Sequence[int], new: Sequence[int]) -> float:
    if min(len(base), len(new)) < 2:
        return _least_shift(base, new)
    if statistic == "mean" and min(len(base), len(new)) >= _MANY_RUNS:
        error = math.sqrt(sum(statistics.variance(side) / len(side) for side in (base, new)))
        return statistics.fmean(new) - statistics.fmean(base) - _NORMAL * error
    low = _least_shift(base, new)
    if low == -math.inf:
        return new[0] - base[-1] - _RANGES * max(base[-1] - base[0], new[-1] - new[0])
    if statistic in ("p95", "p99"):
        share = int(statistic[1:]) / 100
        return max(low, _quantile_range(new, share).low - _quantile_range(base, share).high)
    return low


def _least_shift(base: Sequence[int], new: Sequence[int]) -> float:
    """The greater of two bounds. Mann and Whitney's uses all pairs, and one slow run can spoil it for a few.

    The other asks only how many runs of the base were quicker than the quickest new one.
    """
    pairs, quickest = _critical_counts(len(base), len(new))
    by_pairs = _nth_difference(base, new, pairs) if pairs else -math.inf
    return max(by_pairs, new[0] - base[quickest - 1]) if quickest else by_pairs


@cache
def _critical_counts(base: int, new: int) -> tuple[int, int]:
    """Which difference of a pair is the bound, and how many of the base must be the quickest. 0 is none."""
    orders = math.comb(base + new, new)
    if 1 / orders > _RISK:
        # The two tests then ask the same, and one may take the risk of both.
        return int(1 / orders <= 2 * _RISK), 0
    chances = accumulate(((base - index) / (base + new - index) for index in range(base)), lambda a, b: a * b)
    quickest = next(count for count, chance in enumerate(chances, 1) if chance <= _RISK)
    if base * new > _MOST_EXACT_PAIRS:
        return max(int(base * new / 2 - _NORMAL * math.sqrt(base * new * (base + new + 1) / 12)), 1), quickest
    return bisect_right(list(accumulate(_orders_by_inversions(base, new))), _RISK * orders), quickest


def _orders_by_inversions(base: int, new: int) -> list[int]:
    """In how many orders of the runs each number of pairs has the new run first: a Gaussian binomial's coefficients."""
    counts = [1] + [0] * (base * new)
    few, many = sorted((base, new))
    for step in range(1, few + 1):
        for pairs in range(base * new, many + step - 1, -1):
            counts[pairs] -= counts[pairs - many - step]
        for pairs in range(step, base * new + 1):
            counts[pairs] += counts[pairs - step]
    return counts


def _nth_difference(base: Sequence[int], new: Sequence[int], nth: int) -> int:
    """The nth smallest of all differences of a new run and a base run, found without listing them."""
    if len(base) * len(new) <= _MOST_EXACT_PAIRS:
        return sorted(after - before for after in new for before in base)[nth - 1]
    differences = range(new[0] - base[-1], new[-1] - base[0] + 1)
    return differences[
        bisect_left(differences, nth, key=lambda most: sum(bisect_right(new, before + most) for before in base))
    ]


def _quantile_range(values: Sequence[int], share: float) -> Interval:
    """The runs between which a quantile lies, by how many of them may fall below it."""
    reach = _NORMAL * math.sqrt(len(values) * share * (1 - share))
    low, high = math.floor(len(values) * share - reach), math.ceil(len(values) * share + reach)
    return Interval(values[low - 1] if low > 0 else -math.inf, values[high] if high < len(values) else math.inf)
