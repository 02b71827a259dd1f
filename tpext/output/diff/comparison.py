"""Two sides compared: as a whole, by name, and down to a likely cause."""

from functools import cached_property

from tpext.base.errors import Error
from tpext.output.diff.change import REAL, SMALL, Change, judge
from tpext.output.diff.gate import Limit, Outcome
from tpext.output.diff.measures import MEASURES, Metric
from tpext.output.diff.path import Gain, gains
from tpext.output.diff.side import Damage, Key, Side

# Two traces ran the same work if this share of each one's stages have a name or operator that the other has.
_LEAST_COMMON = 0.5
# A part is named as the cause only if it explains this much of the change in run time.
_LEAST_EXPLAINED = 0.2
_LEAST_OF_A_RUN = 0.01
_TOTALS = {"stage": ("gpu_time", "stage"), "wait": ("blocked", "call")}
_SHOWN = [Metric("step"), Metric("step", "p95")] + [
    Metric(name, "p95" if name == "frame" else measure.statistic)
    for name, measure in MEASURES.items()
    if name not in ("step", "latency.p99", "latency.max")
]


class Comparison:
    def __init__(self, base: Side, new: Side) -> None:
        self.base, self.new = base, new

    @property
    def damage(self) -> list[Damage]:
        return list(dict.fromkeys(self.base.damage + self.new.damage))

    def outcome(self, limit: Limit, allows_loss: bool = False) -> Outcome:
        has_loss = not allows_loss and any(one.is_loss for one in self.damage)
        return Outcome(limit, self.gated(limit.metric), has_loss)

    def check(self, any_work: bool) -> None:
        """Refuses sides whose figures would not mean the same."""
        base, new = self.base, self.new
        if (base.kind == "trace") != (new.kind == "trace"):
            raise self._refusal(f"only {(new if base.kind == 'trace' else base).label} marks runs or steps")
        if all(side.kind == "trace" and side.lacks("stages") and side.lacks("allocated") for side in (base, new)):
            raise self._refusal("they hold no runs, GPU work or buffers")
        if any_work:
            return
        for measure, what in (("stages", "GPU work"), ("allocated", "buffers")):
            if bool(base.lacks(measure)) != bool(new.lacks(measure)):
                only = new if base.lacks(measure) else base
                raise self._refusal(f"only {only.label} records {what}; --any-work compares the rest")
            if not base.lacks(measure):
                break
        if max(self._common("stage"), self._common("operator")) < _LEAST_COMMON and not base.lacks("stages"):
            raise self._refusal("they ran different GPU work; --any-work compares them all the same")

    def _common(self, subject: str) -> float:
        base, new = self.base.stage_counts(subject), self.new.stage_counts(subject)
        names = base.keys() & new.keys()
        return min(sum(side[name] for name in names) / (sum(side.values()) or 1) for side in (base, new))

    def _refusal(self, reason: str) -> Error:
        return Error(f"{self.base.label} and {self.new.label} cannot be compared: {reason}")

    def change(self, metric: Metric, key: Key | None = None) -> Change | None:
        """None if either side does not know it."""
        key = key or Key(metric.measure)
        base, new = self.base.sample(key), self.new.sample(key)
        return judge(metric, key, base, new, self._least(metric)) if base and new else None

    def _least(self, metric: Metric) -> float:
        """Time matters by its share of a run. Idle time is the rest of the run, so it has all its noise."""
        if metric.unit != "ns" or metric.measure == "step":
            return 0
        return self.step.base * (SMALL if metric.measure == "idle" else _LEAST_OF_A_RUN)

    @cached_property
    def step(self) -> Change:
        change = self.change(Metric("step"))
        assert change, "every side has a run"
        return change

    def gated(self, metric: Metric) -> Change:
        """A change that a limit is set on. One that cannot be judged is an error, never a pass."""
        for side in (self.base, self.new):
            if not side.sample(Key(metric.measure)):
                missing = (side.lacks(metric.measure) or "values for it").replace("_", " ")
                raise self._refusal(f"{metric.name} is unknown, as {side.label} has no {missing}")
        change = self.change(metric)
        if not change or change.clock_margin is None:
            raise self._refusal(f"their clocks set no bound on {metric.name}; see the table clock_alignment")
        return change

    def totals(self) -> list[Change]:
        return [change for metric in _SHOWN if (change := self.change(metric))]

    @cached_property
    def parts(self) -> list[Change]:
        """The real changes by name. Time comes first, and in each group the largest effect."""
        keys = self.base.parts() | self.new.parts()
        changes = (self.change(Metric(key.measure), key) for key in keys)
        return sorted((change for change in changes if change and change.verdict in REAL), key=_rank)

    @cached_property
    def gains(self) -> list[Gain]:
        """The parts of a real change in run time."""
        return gains(self.base, self.new) if self.step.verdict in REAL else []

    def cause(self) -> Gain | None:
        return next((gain for gain in self.gains[:1] if gain.delta / self.step.delta >= _LEAST_EXPLAINED), None)

    def total_of(self, gain: Gain) -> Change | None:
        """The change of all of a part's time, on the path or not."""
        measure, subject = _TOTALS.get(gain.link.kind, ("host_time", "call"))
        key = Key(measure, subject, gain.link.name)
        return self.change(Metric(measure), key) if key in self.base.parts() | self.new.parts() else None


def _rank(change: Change) -> tuple[int, float, str]:
    """Latencies overlap, so they are no time lost and do not rank with it."""
    group = "latency" if change.key.measure.startswith("latency") else change.metric.unit
    return ("ns", "count", "bytes", "latency").index(group), -abs(change.delta), str(change.key)
