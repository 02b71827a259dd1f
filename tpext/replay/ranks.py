"""Who is in a job, which of its ranks are worth pricing, and why one is late."""

import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

from tpext.replay.reader import Record
from tpext.replay.words import duration, worded

# Advice costs each trace about a second, and most ranks of a large job are alike.
MOST_PRICED = 8
_SEAT_FIELDS = 7  # of `Seat` in native/graph/job.h

_LOADER = re.compile(r"(?i)loader|load_?batch|next_?batch|get_?batch|dataset|__next__|fetch")
_COLLECTOR = re.compile(r"(?i)\bgc\b|garbage|built-in function collect")


@dataclass(eq=False)
class Rank:
    """A row of sql/parts/_job_rank.sql."""

    trace: str
    member: int
    number: int | None
    device: int
    missing_ranks: str | None
    fault: str | None
    seats: bytes
    partners: list[int]
    clock: int
    ts: int
    end_ts: int
    wait_share: float
    lead_dur: int
    collectives: int
    came_last: int
    skew_dur: int
    worst: list[int] | None
    is_pipeline: bool
    is_guessed: bool

    @staticmethod
    def of(row: Record) -> "Rank":
        packed: Record = row | {"seats": array("q", row["seats"]).tobytes()}
        return Rank(**packed)

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.trace)[-1] if self.number is None else f"rank {self.number}"

    def is_called(self, pattern: str) -> bool:
        """By its number or its name, in which * and ? are wild."""
        wild = re.escape(pattern.strip()).replace(r"\*", ".*").replace(r"\?", ".")
        return bool(re.fullmatch(f"(rank )?{wild}", self.name))


class Job:
    """Traces whose ranks wait for each other, directly or through others."""

    def __init__(self, ranks: Sequence[Rank]) -> None:
        self.ranks, self.missing_ranks = ranks, ranks[0].missing_ranks
        self.traces: dict[str, list[Rank]] = {}
        for rank in ranks:
            self.traces.setdefault(rank.trace, []).append(rank)
        self.seats = {trace: b"".join(rank.seats for rank in own) for trace, own in self.traces.items()}
        # Of the traces that are not priced, by the profiler's cost that is taken off.
        self.outlines: dict[tuple[str, int | None], bytes] = {}

    def seated(self, trace: str) -> "array[int]":
        """The stage of each of its seats."""
        return array("q", self.seats[trace])[::_SEAT_FIELDS]

    def priced(self, wanted: Iterable[Rank]) -> list[str]:
        """The traces that advice runs on: those wanted, those that others wait for most, and those that wait least."""
        leading = sorted((rank for rank in self.ranks if rank.lead_dur), key=lambda rank: -rank.lead_dur)
        ranked = [*wanted, *leading[: MOST_PRICED // 2], *sorted(self.ranks, key=lambda rank: rank.wait_share)]
        chosen = list(dict.fromkeys(rank.trace for rank in ranked))[:MOST_PRICED]
        return [trace for trace in self.traces if trace in chosen]

    def common_time(self, trace: str) -> tuple[int, int]:
        """From when all ranks were recording until the first stopped, on this trace's clock."""
        clock = self.traces[trace][0].clock
        ts, end_ts = max(one.ts - one.clock for one in self.ranks), min(one.end_ts - one.clock for one in self.ranks)
        return ts + clock, end_ts + clock


def jobs_of(ranks: Sequence[Rank]) -> list[Job]:
    """The ranks of one trace share a graph, and so a job."""
    parent = {rank.trace: rank.trace for rank in ranks}
    trace_of = {rank.member: rank.trace for rank in ranks}

    def root(trace: str) -> str:
        while parent[trace] != trace:
            parent[trace] = parent[parent[trace]]
            trace = parent[trace]
        return trace

    for rank in ranks:
        for partner in rank.partners:
            parent[root(rank.trace)] = root(trace_of[partner])
    together: dict[str, list[Rank]] = {}
    for rank in ranks:
        together.setdefault(root(rank.trace), []).append(rank)
    return [Job(own) for own in together.values() if any(rank.partners for rank in own)]


class Load(NamedTuple):
    times: float = 0
    dur: float = 0


# A rank's rows of sql/parts/_own_load.sql, by their part and name.
Loads = Mapping[tuple[str, str | None], Load]


def _usual(others: Sequence[Loads], key: tuple[str, str | None]) -> Load:
    return median_low([other.get(key, Load()) for other in others]) if others else Load()


def paces(own: Loads, others: Sequence[Loads]) -> Record:
    """What makes its work on the GPU, and its pauses, as long as the median rank's."""

    def pace(*parts: str) -> float:
        mine, *theirs = (sum(load.dur for key, load in one.items() if key[0] in parts) for one in (own, *others))
        return min(sorted(theirs)[len(theirs) // 2] / mine, 1.0) if mine and theirs else 1.0

    return {"gpu_pace": pace("kernels", "copies") or 1.0, "host_pace": pace("pauses")}


def cause(own: Loads, others: Sequence[Loads], saving: int, unit: str) -> str:
    """What it has most of beyond the median rank, if that explains a third of what the job loses."""
    excess = {key: load.dur - _usual(others, key).dur for key, load in own.items()}
    key = max(excess, key=excess.__getitem__, default=None)
    if key is None or excess[key] < saving / 3:
        return "it has about the others' work and pauses, so it began later, or its host is slower throughout"
    (part, name), load, usual = key, own[key], _usual(others, key)
    taken = f"{duration(load.dur)} in {unit}, against {duration(usual.dur)} on the median rank"
    if part == "kernels" and load.times >= max(1.05 * usual.times, usual.times + 0.5):
        return f"it has more work: {load.times:,.0f} kernels instead of {usual.times:,.0f} take {taken}"
    if part == "kernels":
        return f"it has slower kernels, as from a slower GPU or larger inputs: they take {taken}"
    if part == "copies":
        return f"its copies take {taken}"
    if name is None:
        return f"its host pauses between calls for {taken}"
    place = worded(name, "name", None, None)
    subject = "data loader" if _LOADER.search(name) else "garbage collector" if _COLLECTOR.search(name) else "host"
    return f"its {subject} pauses in {place} for {taken}"


def lateness(rank: Rank, job: Job) -> str:
    if rank.is_pipeline or not rank.came_last:
        said = f"{rank.name} spends {rank.wait_share:.0%} of its time communicating or waiting, and the median rank "
        said += f"{median_low(one.wait_share for one in job.ranks if one is not rank):.0%}"
    else:
        said = f"{rank.name} comes last to {rank.came_last:,} of {worded(rank.collectives, '', 'collective', None)}, "
        said += f"and so causes {duration(rank.skew_dur)} of the {duration(sum(one.skew_dur for one in job.ranks))} "
        said += "by which arrivals differ"
    return said + " (matched by their ends)" * rank.is_guessed
