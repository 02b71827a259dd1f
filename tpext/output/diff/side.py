"""One side of a comparison: the runs of its traces, pooled."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from tpext.base.errors import Error
from tpext.output.diff.measures import MEASURES

if TYPE_CHECKING:
    from tpext.session import Session


class Key(NamedTuple):
    """A measure as a whole, or its part for one stage name, operator, call or buffer."""

    measure: str
    subject: str | None = None
    name: str | None = None


@dataclass
class Sample:
    """A value for each run, and the least and most that the clocks allow it to be."""

    values: list[int] = field(default_factory=list)
    lows: list[int | None] = field(default_factory=list)
    highs: list[int | None] = field(default_factory=list)


class Link(NamedTuple):
    """A part of the critical path. sql/commands/diff/path.sql lists the kinds."""

    kind: str
    name: str


class Damage(NamedTuple):
    trace: str
    detail: str
    is_loss: bool  # whether part of what happened is missing


@dataclass
class _Run:
    dur: int
    path: dict[Link, int] = field(default_factory=dict)
    counts: dict[Link, int] = field(default_factory=dict)


class Side:
    def __init__(self, session: "Session", warmup: int) -> None:
        self.traces = [timeline.name for timeline in session.timelines]
        self.label = self.traces[0] + (f" and {len(self.traces) - 1} more" if len(self.traces) > 1 else "")
        self.runs = self.warmups = 0
        self._kinds: set[str] = set()
        self._recorded: list[set[str]] = []
        self._samples: dict[Key, Sample] = defaultdict(Sample)
        self._runs: list[_Run] = []
        self.locations: dict[Link, str] = {}
        self.damage: list[Damage] = []
        for one in session.each("diff"):
            self._add(one, warmup)
        if "trace" in self._kinds and len(self._kinds) > 1:
            raise Error(f"{self.label}: these cannot be pooled, as only some mark their {self.kind}s")

    def _add(self, session: "Session", warmup: int) -> None:
        [shape] = session.records("shape", warmup=warmup)
        self._kinds.add(shape["kind"])
        self._recorded.append(set(shape["recorded"] or ()))
        self.damage += [Damage(session.fleet.name, **row) for row in session.records("damage")]
        self.runs += shape["runs"]
        self.warmups += shape["warmups"]
        for row in session.run("samples", {"warmup": warmup}).records():
            sample = self._samples[Key(row["measure"], row["subject"], row["name"])]
            sample.values += row["values"]
            sample.lows += row["lows"]
            sample.highs += row["highs"]
        if "stages" in self._recorded[-1]:
            self._add_paths(session, warmup, None if shape["kind"] == "trace" else shape["kind"])

    def _add_paths(self, session: "Session", warmup: int, phase: str | None) -> None:
        runs: dict[int, _Run] = {}
        for row in session.records("path", warmup=warmup, phase=phase, until_done=True):
            run, link = runs.setdefault(row["run_id"], _Run(row["run_dur"])), Link(row["kind"], row["name"])
            if row["dur"]:
                run.path[link] = row["dur"]
            if row["count"]:
                run.counts[link] = row["count"]
            if row["location"]:
                self.locations[link] = row["location"]
        self._runs += runs.values()

    def path(self) -> dict[Link, float]:
        """The mean path of the middle half of the runs, scaled to the median run."""
        runs = sorted(self._runs, key=lambda run: run.dur)
        totals: dict[Link, float] = defaultdict(float)
        for run in runs[len(runs) // 4 : len(runs) - len(runs) // 4]:
            for link, dur in run.path.items():
                totals[link] += dur
        factor = self.typical(Key("step")) / (sum(totals.values()) or 1)
        return {link: dur * factor for link, dur in totals.items()}

    def counted(self) -> set[Link]:
        return {link for run in self._runs for link in run.counts}

    def count(self, link: Link) -> float:
        """How often it comes in the median run."""
        return statistics.median(run.counts.get(link, 0) for run in self._runs)

    def typical(self, key: Key) -> float:
        sample = self.sample(key)
        return statistics.median(sample.values) if sample else 0

    @property
    def kind(self) -> str:
        """run, step or frame; `trace` where none are marked."""
        return min(self._kinds)

    def parts(self) -> set[Key]:
        return {key for key in self._samples if key.subject}

    def lacks(self, measure: str) -> str | None:
        """What one of the traces would have to record, for this measure to be known."""
        needs = MEASURES[measure].needs
        return next((need for need in needs if any(need not in found for found in self._recorded)), None)

    def sample(self, key: Key) -> Sample | None:
        """None where the measure is unknown, which is not the same as 0."""
        if self.lacks(key.measure):
            return None
        found = self._samples.get(key, Sample())
        zeros = [0] * (self.runs - len(found.values)) if MEASURES[key.measure].is_amount else []
        padded = Sample(found.values + zeros, [*found.lows, *zeros], [*found.highs, *zeros])
        return padded if padded.values else None

    def stage_counts(self, subject: str) -> dict[str | None, int]:
        """How many stages ran, by their name or by their operator."""
        samples = self._samples.items()
        return {key.name: sum(found.values) for key, found in samples if key[:2] == ("stages", subject)}
