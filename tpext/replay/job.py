"""Prices fixes for a job: each is made on one rank or on all, and the ranks are replayed together."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from statistics import median_high, median_low

from tpext.base.errors import QueryError
from tpext.decode import core, rows_of
from tpext.replay import ranks
from tpext.replay.advice import Advice
from tpext.replay.fixes import Fix, Fixes
from tpext.replay.price import Pricer, Scenario, Witness
from tpext.replay.ranks import Job, Load, Loads, Rank
from tpext.replay.reader import Record

LATE_RANK = "late_rank"

# Gives the outline of each of these traces, with this cost of the profiler taken off.
Outliner = Callable[[Sequence[str], int | None], Iterable[bytes]]


@dataclass(eq=False)
class JobEdit:
    edits: dict[str, object]  # by trace
    is_everywhere: bool  # then the ranks that are not priced are taken to gain as the others do
    excused: Rank | None = None  # no other rank waits for it


@dataclass(eq=False, kw_only=True)
class JobFix(Fix):
    """A fix for a job. Its summary and evidence come from the trace in which it changes most."""

    trace: str
    parts: dict[str, tuple[Fixes, Fix]] = field(default_factory=dict)
    rank: Rank | None = None  # the only one that it is made on
    edit: JobEdit
    words: Record = field(default_factory=dict)

    @property
    def is_late_rank(self) -> bool:
        return self.advice.fix == LATE_RANK

    @property
    def finding(self) -> str:
        """Each late rank is a finding of its own, as a job can have several."""
        return f"{self.advice.finding} {self.trace} {self.target}" if self.is_late_rank else self.advice.finding


class JobFixes(Fixes):
    """Makes fixes on the ranks that are priced, or on the `wanted` ones. Its own trace has the longest step."""

    def __init__(self, job: Job, own: Mapping[str, Fixes], wanted: Sequence[Rank]) -> None:
        self.job, self.own, self.wanted = job, own, wanted
        units = [fixes.setting["unit"] for fixes in own.values()]
        unit = max(units, key=units.count)
        self.trace = max(own, key=lambda one: (own[one].setting["unit"] == unit, own[one].setting["step_dur"] or 0))
        self.reader, self.steps = own[self.trace].reader, own[self.trace].steps
        self.setting = own[self.trace].setting | {"has_collectives": False}
        self.ranks = [rank for trace in own for rank in job.traces[trace]]

    def _on(self, rank: Rank, **setting: object) -> Fixes:
        return self.own[rank.trace].limited(rank.device if len(self.job.traces[rank.trace]) > 1 else None, setting)

    def _places(self, rank: Rank | None) -> Mapping[str, Fixes]:
        return {rank.trace: self._on(rank)} if rank else self.own

    def _joined(self, parts: dict[str, tuple[Fixes, Fix]], rank: Rank | None, is_everywhere: bool) -> JobFix:
        trace = max(parts, key=lambda one: parts[one][1].changes["dur"])
        lead = parts[trace][1]
        if not is_everywhere and len(parts) == len(self.job.traces[trace]) == 1:
            rank = self.job.traces[trace][0]
        edit = JobEdit({name: fix.edit for name, (_, fix) in parts.items()}, is_everywhere)
        fields: Record = vars(lead) | {"edit": edit}
        return JobFix(**fields, trace=trace, parts=parts, rank=rank)

    @cached_property
    def _loads(self) -> dict[Rank, Loads]:
        found: dict[tuple[str, int], dict[tuple[str, str | None], Load]] = {}
        for trace, fixes in self.own.items():
            rows = rows_of(fixes.reader.frame("FROM _own_load"), "device", "part", "name", "count", "dur")
            for device, part, name, count, dur in rows:
                found.setdefault((trace, device), {})[part, name] = Load(count, dur)
        return {rank: found.get((rank.trace, rank.device), {}) for rank in self.ranks}

    def _compared(self, rank: Rank) -> tuple[Loads, list[Loads]]:
        return self._loads[rank], [loads for other, loads in self._loads.items() if other is not rank]

    def keeping_up(self, advice: Advice, rank: Rank) -> JobFix:
        """A pipeline needs each stage's work, so there a rank can only become as fast as the others."""
        paces = ranks.paces(*self._compared(rank)) if rank.is_pipeline else {"gpu_pace": 0.0, "host_pace": 0.0}
        fixes = self._on(rank, **paces)
        fix = self._joined({rank.trace: (fixes, fixes.asked(advice, None, None))}, rank, is_everywhere=False)
        fix.target, fix.edit.excused = rank.name, None if rank.is_pipeline else rank
        fix.words = {"target": rank.name, "lateness": ranks.lateness(rank, self.job), "location": None}
        if rank.worst and not rank.is_pipeline:
            fix.words |= {"ts": rank.worst[0], "end_ts": rank.worst[1]}
        return fix

    def explain(self, fix: JobFix, saving: int) -> None:
        if fix.rank:
            fix.words["cause"] = ranks.cause(*self._compared(fix.rank), saving, self.setting["a_unit"])

    def asked(self, advice: Advice, target: str | None, scale: float | None) -> JobFix:
        """A target need not be on every rank, as the stages of a pipeline differ."""
        if advice.fix == LATE_RANK:
            return self.keeping_up(advice, self._late_rank(target))
        rank = self.wanted[0] if self.wanted else None
        parts, errors = {}, []
        for trace, fixes in self._places(rank).items():
            try:
                parts[trace] = fixes, fixes.asked(advice, target, scale)
            except QueryError as error:
                errors.append(error)
        if not parts:
            is_all = rank or len(self.own) == len(self.job.traces)
            raise errors[0] if is_all else QueryError(f"{errors[0]}; {len(self.own)} ranks were tried, so give `rank`")
        return self._joined(parts, rank, is_everywhere=not rank and 2 * len(parts) > len(self.own))

    def _late_rank(self, target: str | None) -> Rank:
        if target is None:
            return self.wanted[0] if self.wanted else max(self.ranks, key=lambda one: (one.skew_dur, -one.wait_share))
        for rank in self.ranks:
            if rank.is_called(target):
                return rank
        raise QueryError(f"the job has no rank called {target}; write it as in `rank 5`")

    def likely(self, advice: Iterable[Advice]) -> Sequence[JobFix]:
        return [fix for one in advice for fix in self._likely(one)]

    def _likely(self, advice: Advice) -> Iterator[JobFix]:
        rank = self.wanted[0] if self.wanted else None
        if advice.fix == LATE_RANK:
            suspects = [] if self.job.missing_ranks else [rank] if rank else self.ranks
            yield from (self.keeping_up(advice, one) for one in suspects if one.came_last or one.is_pipeline)
            return
        found: dict[str | None, dict[str, tuple[Fixes, Fix]]] = {}
        for trace, fixes in self._places(rank).items():
            for fix in fixes.likely([advice]):
                found.setdefault(fix.target, {})[trace] = fixes, fix
        for parts in found.values():
            is_everywhere = not rank and 2 * len(parts) > len(self.own)
            if is_everywhere or rank or not self.job.missing_ranks:
                yield self._joined(parts, rank, is_everywhere)

    def narrowed(self, fix: JobFix, rank: Rank) -> JobFix | None:
        """The same fix on one rank, if it changes anything there."""
        if rank.trace not in fix.parts:
            return None
        fixes, part = fix.parts[rank.trace]
        if len(self.job.traces[rank.trace]) > 1:
            part = (fixes := self._on(rank)).again(part)
        return self._joined({rank.trace: (fixes, part)}, rank, is_everywhere=False) if part.changes["count"] else None

    def at_ends(self, fix: Fix) -> dict[str, object]:
        assert isinstance(fix, JobFix)
        ends = {trace: fixes.at_ends(part) for trace, (fixes, part) in fix.parts.items()}
        return {
            end: JobEdit({trace: found[end] for trace, found in ends.items()}, fix.edit.is_everywhere, fix.edit.excused)
            for end in ends[fix.trace]
        }

    def known(self, fix: Fix) -> Record:
        assert isinstance(fix, JobFix)
        fixes, part = fix.parts[fix.trace]
        return fixes.known(part) | fix.words

    def facts(self, fix: Fix) -> Record | None:
        assert isinstance(fix, JobFix)
        fixes, part = fix.parts[fix.trace]
        return (facts := fixes.facts(part)) and facts | fix.words

    def scope(self, fix: JobFix) -> str:
        """On which ranks the fix is made, in words."""
        if fix.rank:
            return fix.rank.name
        if not fix.edit.is_everywhere:
            return ", ".join(rank.name for trace in fix.parts for rank in self.job.traces[trace])
        priced = f", as priced on {len(self.ranks):,} of {len(self.job.ranks):,}"
        return "all ranks" + priced * (len(self.ranks) < len(self.job.ranks))


class JobPricer(Pricer):
    """A job gains what the rank that gains least does, in the steps that all ranks recorded."""

    def __init__(self, fixes: JobFixes, outliner: Outliner) -> None:
        self._job, self._own, self._trace, self._outliner = fixes.job, fixes.own, fixes.trace, outliner
        self._outlines: dict[tuple[str, Scenario], bytes] = {}
        self._replays: dict[tuple[Scenario, bool], dict[str, list[int]]] = {}
        self._steps = {trace: own.reader.graph.table("step") for trace, own in fixes.own.items()}
        unit, step = fixes.setting["unit"], fixes.setting["step_dur"] or 0
        self._witnesses = {
            trace: self._common_steps(trace)
            for trace, own in fixes.own.items()
            if own.setting["unit"] == unit and 4 * (own.setting["step_dur"] or 0) >= step and len(own.steps)
        }
        super().__init__(fixes)

    def _common_steps(self, trace: str) -> list[int]:
        (ts, end_ts), times = self._job.common_time(trace), rows_of(self._steps[trace], "end_ts", "dur")
        counted = sorted(number - 1 for number in self._own[trace].steps.values("number"))
        return [i for i in counted if times[i][0] > ts and times[i][0] - times[i][1] < end_ts] or counted

    def _own_part(self, trace: str, scenario: Scenario) -> Scenario:
        edits = tuple(one.edits[trace] for one in scenario[0] if isinstance(one, JobEdit) and trace in one.edits)
        return edits, scenario[1], scenario[2]

    def _outline(self, trace: str, scenario: Scenario) -> bytes:
        if (trace, own := self._own_part(trace, scenario)) not in self._outlines:
            self._outlines[trace, own] = self._own[trace].reader.graph.outline(own, self._job.seats[trace])
        return self._outlines[trace, own]

    def _others(self, cost: int | None) -> dict[str, bytes]:
        others, known = [trace for trace in self._job.traces if trace not in self._own], self._job.outlines
        if new := [trace for trace in others if (trace, cost) not in known]:
            known |= {(trace, cost): outline for trace, outline in zip(new, self._outliner(new, cost), strict=True)}
        return {trace: known[trace, cost] for trace in others}

    def _run(self, scenario: Scenario, is_whole: bool, gives_ends: bool) -> "array[int]":
        """The priced traces come first. Only in the whole job do the other ranks hold them up."""
        outlines = {trace: self._outline(trace, scenario) for trace in self._own}
        outlines |= self._others(scenario[1]) if is_whole else {}
        members = tuple((outline, self._job.seats[trace]) for trace, outline in outlines.items())
        excused = array("q", (rank.member for rank in _excused(scenario))).tobytes()
        return array("q", core.run_job(members, excused, is_whole, gives_ends))

    def replayed(self, scenario: Scenario, is_whole: bool) -> dict[str, list[int]]:
        """The length of each step of each priced trace."""
        is_whole &= bool(self._job.missing_ranks) or len(self._own) < len(self._job.traces)
        if (scenario, is_whole) not in self._replays:
            lengths = iter(self._run(scenario, is_whole, gives_ends=False))
            self._replays[scenario, is_whole] = {
                trace: [next(lengths) for _ in range(len(self._steps[trace]))] for trace in self._own
            }
        return self._replays[scenario, is_whole]

    def witness(self, fixes: Sequence[Fix]) -> Witness:
        """If it can be, a rank that the fixes leave waiting for others, and not a late one."""
        is_whole, late = _is_whole(planned := self.scenario(fixes)), {rank.trace for rank in _excused(planned)}
        trace = min(self._witnesses, key=lambda one: (one in late, one != self._trace))

        def own(scenario: Scenario) -> tuple[Scenario, bytes]:
            ends = iter(self._run(scenario, is_whole or _is_whole(scenario), gives_ends=True))
            pairs = {one: list(zip(self._job.seated(one), ends, strict=False)) for one in self._own}
            return self._own_part(trace, scenario), array("q", chain.from_iterable(pairs[trace])).tobytes()

        name = ", ".join(rank.name for rank in self._job.traces[trace])
        steps = self._witnesses[trace]
        return Witness(self._own[trace].reader, name, steps, lambda one: self.replayed(one, is_whole)[trace], own)

    def run(self, scenarios: Iterable[Scenario]) -> None:
        """Each is replayed when it is first read."""

    def _all_lengths(self, scenario: Scenario) -> list[int]:
        return self.replayed(scenario, is_whole=False)[self._trace]

    def _savings(self, scenario: Scenario, may_lengthen: bool) -> tuple[list[int], list[int]]:
        unfixed, is_whole = ((), scenario[1], scenario[2]), _is_whole(scenario)
        step = median_low(super()._savings(unfixed, may_lengthen)[0])
        plain, fixed = self.replayed(unfixed, is_whole), self.replayed(scenario, is_whole)
        excused = {rank.trace for rank in _excused(scenario)}
        witnesses = [trace for trace in self._witnesses if trace not in excused] or list(self._witnesses)
        each = ([plain[trace][i] - fixed[trace][i] for i in self._witnesses[trace]] for trace in witnesses)
        gains = min(each, key=lambda own: (median_high(own), sum(own) / len(own)))
        return [step] * len(gains), [min(gain if may_lengthen else max(gain, 0), step) for gain in gains]


def _is_whole(scenario: Scenario) -> bool:
    """Whether the ranks that are not priced stay as they were."""
    return bool(scenario[0]) and not any(one.is_everywhere for one in scenario[0] if isinstance(one, JobEdit))


def _excused(scenario: Scenario) -> list[Rank]:
    return [one.excused for one in scenario[0] if isinstance(one, JobEdit) and one.excused]
