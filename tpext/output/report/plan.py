"""The plans of a report, in the terminal's words, with what each set of ticked steps would save."""

import json
from collections.abc import Mapping
from typing import Any

from tpext.output.plan import NO_GAIN, Entry, Plan, entries, name_of, outcome, plans
from tpext.output.report.commands import Given
from tpext.output.report.names import text_of
from tpext.replay.words import duration
from tpext.session import Session
from tpext.traces.result import Record

_MOST_DRAWN = 1500  # stages of a predicted timeline, for each of up to four traces
_MOST_OTHERS = 12  # findings under one heading, but for the steps
_LONGEST_WORDS = 1000


def gather(session: Session, starts: Mapping[str, int], given: Given) -> list[dict[str, Any]]:
    """One for each job, and for each other trace. A `side` is a trace's place in the report."""
    arguments = {"most_drawn": _MOST_DRAWN * 4 // max(len(starts), 4)}
    found = plans(session, arguments)
    only: Record = {"trace": session.timelines[0].name}
    extras = [only | row for row in session.records("plan_choices", **arguments)]
    assumes = {(row["trace"], row["evidence"]): row["assumes"] for row in extras}
    choices = {row["trace"]: row["choices"] for row in extras if row["choices"]}
    names = [member.name for member in session.timelines]

    def listed(entry: Entry, files: str) -> Record:
        row, start = entry.row, starts[entry.row["trace"]]
        words = {name: row[name] for name in ("summary", "evidence", "location", "risk")}
        words |= {"name": name_of(row), "assumes": assumes.get((row["trace"], row["evidence"]))}
        return {name: text and text_of(text, _LONGEST_WORDS) for name, text in words.items()} | {
            "facts": entry.facts,
            "isPriced": row["saving_dur"] is not None,
            "others": entry.others,
            "side": names.index(row["trace"]),
            "place": None if row["ts"] is None else [row["ts"] - start, (row["end_ts"] or row["ts"]) - start],
            "command": row["next_query"] and f"tpext query {row['next_query']} {files}",
        }

    def packed(plan: Plan) -> dict[str, Any]:
        files, sections = given.words(plan.traces if len(found) > 1 else None), {}
        for name, rows in plan.sections().items():
            own = list(entries(plan, name, rows))
            shown = own if name == "steps" else own[:_MOST_OTHERS]
            rest = {"heading": plan.heading(name), "more": len(own) - len(shown)}
            sections[name] = {"rows": [listed(entry, files) for entry in shown], **rest}
        own_choices = next((choices[trace] for trace in plan.traces if trace in choices), None)
        return {
            "sides": [names.index(trace) for trace in plan.traces],
            "ranks": plan.outlook["ranks"],
            "opening": list(map(text_of, plan.opening())),
            "hints": [[NO_GAIN, f"tpext query {query} {files}"] for query in plan.next_queries()],
            "sections": sections,
            "choices": own_choices and _worded(json.loads(own_choices), plan.outlook),
        }

    return list(map(packed, found))


def _worded(choices: Record, outlook: Record) -> Record:
    step = outlook["step_dur"]
    for one in choices["sets"]:
        planned, mean = one["planned_dur"], one["mean_saving_dur"]
        one["saving"] = duration(step - planned) if mean is None else f"{duration(mean)} on average"
        one["outcome"] = outcome(one["steps"], step or 1, planned, mean)
    if drawing := choices["drawing"]:
        drawing |= {"step": text_of(drawing["step"]), "rank": drawing["rank"] and text_of(drawing["rank"])}
        for row in drawing["rows"]:
            row |= {"name": text_of(row["name"]), "parts": [[text_of(name), *rest] for name, *rest in row["parts"]]}
    return choices | {"step_dur": step}
