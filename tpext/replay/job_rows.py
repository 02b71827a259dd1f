"""The rows of `diagnose` and `what_if` for a job. Each names, as its `trace`, the one that its example lies in."""

import json
from collections.abc import Sequence
from statistics import median_low

from tpext.replay import asked
from tpext.replay.advice import all_advice
from tpext.replay.fixes import Fix
from tpext.replay.job import JobFix, JobFixes, JobPricer, Outliner
from tpext.replay.plan import has_nothing_to_plan, no_plan, planned
from tpext.replay.price import LEAST_SHARE
from tpext.replay.reader import Record
from tpext.replay.words import duration

# A fix is one rank's if it saves this share there of what it saves on all.
_OWN_SHARE = 0.8


def _candidates(fixes: JobFixes, pricer: JobPricer) -> list[JobFix]:
    found = list(fixes.likely(one for one in all_advice(fixes.reader.library) if "summary" in one.words))

    def saving(fix: Fix) -> int:
        return pricer.price([fix]).saving

    late = [fix for fix in found if fix.is_late_rank and saving(fix) > 0]
    for fix in late:
        fixes.explain(fix, saving(fix))

    def placed(fix: JobFix) -> JobFix:
        alone = (fixes.narrowed(fix, one.rank) for one in late if one.rank and not fix.rank and saving(fix) > 0)
        best = max(filter(None, alone), key=saving, default=None)
        return best if best and saving(best) >= _OWN_SHARE * saving(fix) else fix

    return [placed(fix) for fix in found if not fix.is_late_rank] + late


def plan(fixes: JobFixes, outliner: Outliner) -> list[Record]:
    whole = {"trace": fixes.trace, "ranks": len(fixes.job.ranks), "traces": json.dumps(list(fixes.job.traces))}
    if has_nothing_to_plan(fixes.setting):
        return [no_plan(fixes.setting) | whole]
    pricer, rows = JobPricer(fixes, outliner), []
    found, outlook = planned(fixes, pricer, _candidates(fixes, pricer))
    for fix, row in found:
        assert isinstance(fix, JobFix)
        own = fixes.job.traces[fix.trace]
        if not fix.is_late_rank:
            row["summary"] = f"On {fixes.scope(fix)}: {row['summary']}"
            row["evidence"] = f"on {(fix.rank or own[0]).name}, " * bool(fix.rank or len(own) == 1) + row["evidence"]
        rows.append(row | {"trace": fix.trace})
    return [*rows, outlook | whole]


def notes(fixes: JobFixes, bubbles: Sequence[Record]) -> list[Record]:
    """`bubbles` has the rows of that analysis."""
    job, rows = fixes.job, []
    own = sorted((row for row in bubbles if row["trace"] in job.traces and row["share"]), key=lambda row: row["share"])
    if own and (middle := own[(len(own) - 1) // 2])["share"] >= LEAST_SHARE:
        rows.append({
            "finding": "pipeline_bubble", "dur": middle["bubble_dur"] * middle["steps"], "next_query": "bubbles",
            "summary": "The stages of the pipeline stand idle while it fills and drains, or behind a slower one. Use "
            "more and smaller microbatches or an interleaved schedule, and give the stages equal work.",
            "evidence": f"bubbles take {middle['share']:.0%} of a step of "
            f"{duration(median_low(row['step_dur'] for row in own))} on the median rank, and from "
            f"{own[0]['share']:.0%} to {own[-1]['share']:.0%} on the others",
        })  # fmt: skip
    if job.missing_ranks:
        rows.append({
            "finding": "missing_ranks", "next_query": "collectives",
            "summary": "The job may be waiting for a rank whose trace is missing, so none is blamed. Give all ranks.",
            "evidence": f"of the ranks that the traces state, these are missing: {job.missing_ranks}",
        })  # fmt: skip
    return [row | {"trace": fixes.trace, "kind": "note"} for row in rows]


def predict(fixes: JobFixes, outliner: Outliner) -> list[Record]:
    groups: Sequence[Sequence[Fix]] = [asked.asked_fixes(fixes)] if asked.is_asked(fixes.setting) else []
    if not len(fixes.steps):
        return []
    pricer = JobPricer(fixes, outliner)
    groups = groups or [[fix] for fix in _candidates(fixes, pricer)]
    rows = asked.predicted(fixes, pricer, groups)
    for row, group in zip(rows, groups, strict=True):
        own = [fix for fix in group if isinstance(fix, JobFix)]
        said = [f"the job is replayed with the change on {' and '.join(dict.fromkeys(map(fixes.scope, own)))}"]
        if fixes.job.missing_ranks:
            gain = "gain as much" if any(fix.edit.is_everywhere for fix in own) else "may be the last to arrive"
            said.append(f"the missing ranks ({fixes.job.missing_ranks}) {gain}")
        row |= {"trace": own[0].trace, "assumes": "; ".join([row["assumes"], *said])}
    return rows
