"""What can be compared, and the statistics that sum a measure up over runs."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Measure(NamedTuple):
    unit: str
    needs: tuple[str, ...] = ()  # rows of `capability`
    # A run with none of it counts as 0. Otherwise such a run is left out.
    is_amount: bool = True
    statistic: str = "p50"  # the one that its bare name means


_LATENCY = Measure("ns", ("stages", "launches"), is_amount=False)

MEASURES = {
    "step": Measure("ns"),
    "gpu_time": Measure("ns", ("stages",)),
    "stages": Measure("count", ("stages",)),
    "idle": Measure("ns", ("stages",)),
    "host_time": Measure("ns"),
    "syncs": Measure("count", ("host_waits",)),
    "blocked": Measure("ns", ("host_waits",)),
    "stall": Measure("ns", ("stages", "gpu_waits")),
    "latency.p50": _LATENCY,
    "latency.p95": _LATENCY,
    "latency.p99": _LATENCY,
    "latency.max": _LATENCY,
    "frame": Measure("ns", ("frames",), is_amount=False),
    "hitches": Measure("count", ("frames",), is_amount=False, statistic="mean"),
    "late_pipelines": Measure("count", ("pipelines",), is_amount=False),
    "leaked": Measure("bytes", ("buffers",), is_amount=False),
    "allocated": Measure("bytes", ("buffers",)),
    "memory.peak": Measure("bytes", ("buffers",), is_amount=False),
}


def _percentile(share: float) -> Callable[[Sequence[int]], float]:
    return lambda values: sorted(values)[math.ceil(share * len(values)) - 1]


STATISTICS: dict[str, Callable[[Sequence[int]], float]] = {
    "p50": statistics.median,
    "mean": statistics.mean,
    "p95": _percentile(0.95),
    "p99": _percentile(0.99),
    "min": min,
    "max": max,
}


class Metric(NamedTuple):
    """A measure, and the statistic of its runs."""

    measure: str
    statistic: str = "p50"

    @property
    def name(self) -> str:
        return self.measure if "." in self.measure else f"{self.measure}.{self.statistic}"

    @property
    def unit(self) -> str:
        return MEASURES[self.measure].unit


def _all_metrics() -> dict[str, Metric]:
    metrics = {name: Metric(name, measure.statistic) for name, measure in MEASURES.items()}
    for measure in [measure for measure in MEASURES if "." not in measure]:
        metrics |= {f"{measure}.{statistic}": Metric(measure, statistic) for statistic in STATISTICS}
    return metrics | {name.replace("step", "run"): metrics[name] for name in metrics if name.startswith("step")}


METRICS = _all_metrics()
