"""Works out a job's plan and predictions from all its ranks, and hands each trace its rows of them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from tpext.base.errors import QueryError
from tpext.base.sqltext import literal
from tpext.query.library import Library
from tpext.query.script import NO_ROWS, AnalysisScript, Script, all_parameters
from tpext.replay import job_rows
from tpext.replay.asked import COLUMNS as PREDICTION_COLUMNS
from tpext.replay.fixes import Fixes
from tpext.replay.job import LATE_RANK, JobFixes
from tpext.replay.plan import COLUMNS as PLAN_COLUMNS
from tpext.replay.ranks import Job, Rank, jobs_of
from tpext.replay.reader import Record
from tpext.traces.timeline import Timeline

A = TypeVar("A")
T = TypeVar("T")

# What every analysis of a job reads of each trace.
SHARED = ("_member", "_own_collective")

_PLAN, _PREDICTION, _PACE = "_plan", "_prediction", "_finding__pace"
_COLUMNS = {_PLAN: PLAN_COLUMNS, _PREDICTION: PREDICTION_COLUMNS}
_TYPES = {str: "VARCHAR", int: "BIGINT", float: "DOUBLE"}
_GPUS = """SELECT count(DISTINCT ugpu) FROM _unsorted_stage AS stage JOIN _queue AS queue ON queue.id = queue_id
WHERE name IN (SELECT name FROM _communication_name)"""


class Traces(Protocol):
    name: str
    timelines: list[Timeline]

    def records(self, library: Library, name: str, arguments: Mapping[str, Any]) -> list[Record]: ...

    def visit(self, work: Callable[[Timeline, A], T], visits: Sequence[tuple[Timeline, A]]) -> Iterator[T]: ...


def _outline(timeline: Timeline, wanted: tuple[int | None, bytes]) -> bytes:
    cost, seats = wanted
    return timeline.graph().outline(((), cost, False), seats)


def _as_query(columns: Mapping[str, type], rows: Sequence[Record]) -> str:
    """As JSON on one line, no text from a trace can pass for a directive."""
    shape = json.dumps([{name: _TYPES[kind] for name, kind in columns.items()}])
    listed = json.dumps([{name: row.get(name) for name in columns} for row in rows])
    return f"SELECT unnest(from_json({literal(listed)}, {literal(shape)}), recursive := true)"


class Jobs:
    """The jobs among a session's traces, found on first use."""

    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        self._members = {timeline.name: timeline for timeline in traces.timelines}
        self._jobs: list[Job] | None = None
        self._answers: dict[str, list[Record]] = {}
        self._untold: list[str] = []
        self._lacking: list[str] | None = None

    def _found(self, library: Library) -> list[Job]:
        if self._jobs is None:
            rows = self._traces.records(library, "_job_rank", {}) if self._may_be_any(library) else []
            ranks = [Rank.of(row) for row in rows]
            faults = dict.fromkeys(rank.fault for rank in ranks if rank.fault)
            self._untold += [f"each rank is priced on its own, as {fault}" for fault in faults]
            self._jobs = jobs_of(ranks)
            if rows:
                self.check(library)
        return self._jobs

    def _may_be_any(self, library: Library) -> bool:
        """A quick check that spares most traces the search for jobs. Traces of one name are one file, given twice."""
        if len(self._members) > 1:
            return bool(self._traces.records(library, "_communicator", {}))
        with self._traces.timelines[0].borrowed() as timeline:
            is_one = len(self._traces.timelines) == 1
            return is_one and timeline.has_rows("_communication_name") and timeline.rows(_GPUS)[0][0] > 1

    def check(self, library: Library) -> None:
        """Looks for missing ranks."""
        if self._lacking is None and len(self._members) > 1:
            rows = self._traces.records(library, "_job", {})
            self._lacking = list(dict.fromkeys(row["missing_ranks"] for row in rows if row["missing_ranks"]))
            self._untold += [
                f"no trace was given for {'rank' if ranks.isdecimal() else 'ranks'} {ranks} of the job, so no rank is "
                "blamed for waits that a missing one may have caused"
                for ranks in self._lacking
            ]

    def warnings(self) -> list[str]:
        untold, self._untold = self._untold, []
        return untold

    def _rows_for(self, job: Job, script: AnalysisScript, part: str, wanted: list[Rank]) -> list[Record]:
        arguments = script.arguments
        named = str(arguments.get("target") or "").split(";") if LATE_RANK in str(arguments.get("fix")) else []
        targets = [rank for name in named for rank in job.ranks if rank.is_called(name)]

        def outliner(traces: Sequence[str], cost: int | None) -> Iterator[bytes]:
            return self._traces.visit(_outline, [(self._members[one], (cost, job.seats[one])) for one in traces])

        with ExitStack() as stack:
            own = {}
            for trace in job.priced([*wanted, *targets]):
                timeline = stack.enter_context(self._members[trace].borrowed())
                own[trace] = Fixes(*stack.enter_context(timeline.pricing(script, part)))
            fixes = JobFixes(job, own, wanted)
            if part == _PREDICTION:
                return job_rows.predict(fixes, outliner)
            rows = job_rows.plan(fixes, outliner)
        window = {name: arguments[name] for name in arguments.keys() & {"phase", "from_ts", "to_ts"}}
        is_pipeline = any(rank.is_pipeline for rank in job.ranks)
        bubbles = self._traces.records(script.library, "bubbles", window) if is_pipeline else []
        return rows + job_rows.notes(fixes, bubbles)

    def rows(self, script: AnalysisScript, part: str) -> list[Record]:
        """Those of all jobs, each job's in their order."""
        taken = all_parameters(script.library.get(part), script.library).keys() & script.arguments.keys()
        key = ascii((part, sorted((name, script.arguments[name]) for name in taken)))
        if key not in self._answers:
            asked = script.arguments["rank"] if "rank" in taken else None
            jobs = {
                job: [rank for rank in job.ranks if asked is not None and rank.is_called(str(asked))]
                for job in self._found(script.library)
            }
            if asked is not None and not any(jobs.values()):
                raise QueryError(f"the traces hold no job with a rank {asked}; give the traces of all its ranks")
            if any(len(wanted) > 1 for wanted in jobs.values()):
                raise QueryError(f"several GPUs count as rank {asked}, as their traces state no ranks")
            self._answers[key] = [
                row for job, wanted in jobs.items() if wanted or asked is None
                for row in self._rows_for(job, script, part, wanted)
            ]  # fmt: skip
        return self._answers[key]

    def scripts(self, script: Script) -> list[Script]:
        """The script for each trace. For a rank of a job, the job's rows take the place of the trace's own."""
        parts = [part for part in _COLUMNS if isinstance(script, AnalysisScript) and script.reads(part)]
        if not parts or not isinstance(script, AnalysisScript):
            return [script] * len(self._traces.timelines)
        library, found = script.library, {part: self.rows(script, part) for part in parts}
        in_jobs = {trace for job in self._found(library) for trace in job.traces}
        has_rank = _PREDICTION in parts and script.arguments.get("rank") is not None
        leads = {row["trace"] for row in found.get(_PLAN, []) if row.get("position", 0) == 0}
        made: dict[tuple[tuple[str, str], ...], Script] = {(): script}

        def script_for(trace: str) -> Script:
            texts = {
                part: _as_query(_COLUMNS[part], [row for row in rows if row["trace"] == trace])
                for part, rows in found.items()
                if trace in in_jobs or (has_rank and part == _PREDICTION)
            }
            if _PLAN in texts and trace not in leads:  # what sets the pace is said once
                texts[_PACE] = f"SELECT NULL::VARCHAR AS finding FROM ({NO_ROWS})"
            if (key := tuple(texts.items())) not in made:
                replaced = (
                    replace(one, sql=texts[one.name], native=(), parameters=all_parameters(one, library))
                    for one in map(library.get, texts)
                )
                made[key] = AnalysisScript(script.analysis, library.replacing(replaced), script.arguments)
            return made[key]

        return [script_for(timeline.name) for timeline in self._traces.timelines]

    def order(self, script: Script) -> str | None:
        """How to sort the rows of all traces, where they are a job's plan or its predictions."""
        if not isinstance(script, AnalysisScript) or not script.library.is_stock(script.analysis):
            return None
        name = script.analysis.name
        if name not in ("diagnose", "what_if") or len(self._members) < 2 or not self._found(script.library):
            return None
        if name == "what_if":
            return "saving_dur DESC, rowid"
        listed = literal(json.dumps([row.get("evidence") for row in self.rows(script, _PLAN)]))
        kinds = "['fault', 'concrete', 'hypothetical', 'note']"
        return f"list_position({kinds}, kind), list_position({listed}::JSON::VARCHAR[], evidence) NULLS LAST, rowid"
