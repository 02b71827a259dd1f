"""Which findings of `diagnose` went, and what was predicted for them beside what happened."""

import json
import statistics
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from tpext.base.errors import Error
from tpext.output.plan import plans
from tpext.process.interrupts import Task
from tpext.replay.plan import is_among
from tpext.session import Session

if TYPE_CHECKING:
    from tpext.traces.result import Record


class Diagnosis(NamedTuple):
    """Of one side: of its job, or else of its first trace."""

    findings: "list[Record]"  # the concrete ones
    unit: str | None
    is_guessed: bool
    traced_dur: int | None  # the median step, as the replay measures it
    timed_dur: int | None  # the same without the profiler, if that was timed
    # For the base: what each finding was predicted to save, and under None, all that went together.
    predicted: dict[str | None, int]

    @property
    def subjects(self) -> list[tuple[str, str | None]]:
        return [(row["finding"], row["target"]) for row in self.findings]


class Failure(NamedTuple):
    reason: str


def diagnosed(session: Session, new: Diagnosis | Failure | None, limit_s: float | None = None) -> Diagnosis | Failure:
    """The new side comes first, as the base's fixes are priced by which of them went."""
    if isinstance(new, Failure):
        return new
    task = Task(limit_s)
    try:
        with task.running() if limit_s else nullcontext():
            return _diagnosis(session, new)
    except Exception as error:  # whatever stops it, the comparison stands
        is_late = error is task.reason
        return Failure(
            f"diagnose took over {limit_s} s, which is all that it gets here" if is_late else str(error) or repr(error)
        )


def _diagnosis(session: Session, new: Diagnosis | None) -> Diagnosis:
    is_job = len(session.timelines) > 1 and bool(session.records("_job_rank"))
    library = session.library.including("proof") if new else session.library
    arguments = {"remaining": json.dumps(new.subjects), "is_timed": new.timed_dur is not None} if new else {}
    with nullcontext() if is_job else session.timelines[0].borrowed() as first:
        own = Session((session.only(first) if first else session).fleet, library, session.options)
        plan, *others = plans(own, arguments)
        if others:
            raise Error(f"the ranks of {plan.traces[0]} and {others[0].traces[0]} are not one job")
        priced = own.records("SELECT evidence, proof_dur FROM _plan", **arguments) if new else []
    traced, timed = [plan.outlook["traced_dur"]], [plan.outlook["step_dur"] if plan.outlook["is_timed"] else None]
    if len(session.timelines) > 1 and not is_job:
        settings = session.records("_setting")
        traced = [row["step_dur"] for row in settings]
        timed = [row["timed_step"] for row in settings] if timed[0] else timed
    return Diagnosis(
        [row for rows in plan.sections().values() for row in rows if row["kind"] == "concrete"],
        plan.outlook["unit"],
        bool(plan.outlook["is_guessed"]),
        _median(traced),
        _median(timed),
        {row["evidence"]: row["proof_dur"] for row in priced if row["proof_dur"] is not None},
    )


def _median(lengths: list[int | None]) -> int | None:
    return round(statistics.median(filter(None, lengths))) if all(lengths) else None


class Proof(NamedTuple):
    base: Diagnosis
    new: Diagnosis

    @property
    def is_timed(self) -> bool:
        return bool(self.base.timed_dur and self.new.timed_dur)

    @property
    def steps(self) -> tuple[int, int] | None:
        """The step before and after, measured as the predictions are. None if the two are not comparable."""
        before, after = (side.timed_dur if self.is_timed else side.traced_dur for side in self)
        is_alike = (self.base.unit, self.base.is_guessed) == (self.new.unit, self.new.is_guessed)
        return (before, after) if before and after and is_alike else None

    @property
    def real_dur(self) -> int | None:
        return self.steps[0] - self.steps[1] if self.steps else None

    @property
    def predicted_dur(self) -> int | None:
        """For all findings that went, together."""
        return self.base.predicted.get(None)

    def rows(self) -> "list[Record]":
        """Each finding that went, that is new, and that stays."""

        def record(row: "Record", status: str) -> "Record":
            predicted = self.base.predicted.get(row["evidence"]) if row["fix"] and status != "new" else None
            told = {name: row[name] for name in ("finding", "target", "location", "summary")}
            return told | {"status": status, "predicted_dur": predicted}

        def is_in(row: "Record", side: Diagnosis) -> bool:
            return is_among(row["finding"], row["target"], side.subjects)

        rows = [record(row, "stays" if is_in(row, self.new) else "gone") for row in self.base.findings]
        rows += [record(row, "new") for row in self.new.findings if not is_in(row, self.base)]
        distinct = {(row["finding"], row["target"], row["location"], row["status"]): row for row in rows}
        return sorted(distinct.values(), key=lambda row: ("gone", "new", "stays").index(row["status"]))


def proof_of(base: Diagnosis | Failure, new: Diagnosis | Failure) -> Proof | Failure:
    return new if isinstance(new, Failure) else base if isinstance(base, Failure) else Proof(base, new)
