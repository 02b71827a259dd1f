"""`diagnose` for people: how long a step takes, the numbered changes, and then the other findings."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tpext.base.errors import QueryError
from tpext.base.text import printable
from tpext.output.formats.fit import distinct_parts
from tpext.replay.price import LEAST_SHARE
from tpext.replay.words import duration, worded

if TYPE_CHECKING:
    from tpext.session import Session
    from tpext.traces.result import Record

_HEADINGS = {
    "faults": None,
    "steps": None,
    "unpriced": "To change, with no saving predicted:",
    "alternatives": "Alternatives, which add little to the plan:",
    "bounds": "Hypothetical savings, which are no part of the plan:",
    "notes": "Notes:",
}
NO_GAIN = "To see where the time goes:"
_EFFORTS = {"setting": "a flag or a line", "edit": "a few lines", "rework": "a rework"}
_LEAST_WIDTH = 30


@dataclass
class Plan:
    """That of one trace, or of the traces of a job."""

    traces: list[str]
    outlook: "Record"  # the row of sql/parts/_outlook.sql
    findings: "list[Record]" = field(default_factory=list)  # rows of `diagnose`, each with its `trace`

    @property
    def title(self) -> str:
        others = f" and {len(self.traces) - 1:,} more" * (len(self.traces) > 1)
        return (
            (f"A job of {self.outlook['ranks']:,} ranks: " if self.outlook["ranks"] else "") + self.traces[0] + others
        )

    def sections(self) -> "dict[str, list[Record]]":
        found: dict[str, list[Record]] = {name: [] for name in _HEADINGS}
        for row in sorted(self.findings, key=lambda row: row["plan_step"] or 0):
            found[_section(row)].append(row)
        return found

    def heading(self, section: str) -> str | None:
        is_slight = section == "alternatives" and not self.outlook["plan_steps"]
        return "Waste that costs little here:" if is_slight else _HEADINGS[section]

    def next_queries(self) -> list[str]:
        """What to run where there is nothing to gain."""
        return [row["next_query"] for row in self.findings if row["finding"] == "nothing_to_gain"]

    def opening(self) -> list[str]:
        outlook = self.outlook
        step, planned, count = outlook["step_dur"], outlook["planned_dur"], outlook["plan_steps"]
        if not step:
            return ["There is no step to time, so there is no plan."]
        basis = f" ({outlook['basis']})" if outlook["basis"] else ""
        subject = outlook["subject"].capitalize().replace("A ", "A guessed " if outlook["is_guessed"] else "A ")
        pace = (
            "Until the fault is mended, what sets the pace is unsure." if self.sections()["faults"] else outlook["pace"]
        )
        lines = [f"{subject} takes {duration(step)}{basis}. {pace}"]
        if count:
            lines.append(outcome(range(1, count + 1), step, planned, outlook["mean_saving_dur"]))
        elif outlook["is_priced"]:
            lines.append(f"No concrete change that was tried would save {LEAST_SHARE:.0%} of that.")
        return lines


def outcome(numbers: Sequence[int], step: int, planned: int, mean_saving: int | None) -> str:
    """What a step would take after the changes with these numbers, which rise."""
    *others, last = numbers
    listed = f"{', '.join(map(str, others))} and {last}"
    is_run = len(others) > 1 and last - others[0] == len(others)
    after = f"After changes {f'{others[0]} to {last}' if is_run else listed}" if others else f"After change {last}"
    if mean_saving is not None:
        mean = f"{duration(mean_saving)} less on average"
        return f"{after} it would take {mean}; the median would be {duration(planned)}."
    return f"{after} it would take {duration(planned)}, {1 - planned / step:.0%} less."


def _section(row: "Record") -> str:
    if row["kind"] != "concrete":
        return {"fault": "faults", "hypothetical": "bounds"}.get(row["kind"], "notes")
    return "steps" if row["plan_step"] else "unpriced" if row["further_dur"] is None else "alternatives"


def is_plan(session: "Session", query: str) -> bool:
    """Whether the query is the stock `diagnose`, and not SQL over it or a user's own of that name."""
    analysis = session.library.find(query)
    return analysis.name == "diagnose" and session.library.is_stock(analysis)


def plans(session: "Session", arguments: Mapping[str, Any] | None = None) -> list[Plan]:
    """One for each job, and for each other trace."""
    try:
        result = session.run("_diagnosis", arguments)
    except QueryError as error:
        raise QueryError(str(error).replace("_diagnosis", "diagnose", 1)) from error.__cause__
    columns = ["trace", *session.library.get("diagnose").columns]
    only: Record = {"trace": session.timelines[0].name}
    # A file that was given twice has one plan.
    rows = {(row["trace"], row["place"] or 0): row for row in map(only.__or__, result.records())}
    found = [
        Plan(row["traces"] or [trace], {name: row[name] for name in row if name not in (*columns, "place", "traces")})
        for (trace, place), row in rows.items()
        if not place
    ]
    owners = {trace: plan for plan in found for trace in plan.traces}
    for (trace, place), row in sorted(rows.items(), key=lambda item: item[0][1]):
        if place:
            owners[trace].findings.append({"plan_step": None} | {name: row.get(name) for name in columns})
    return found


def name_of(row: "Record") -> str:
    if not row["target"]:
        return str(row["finding"])
    target = worded(row["target"], "target", None, None)
    is_bracketed = target.startswith("(") and target.find(")") == len(target) - 1  # as "(pauses)" is
    return f"{row['finding']} {target if is_bracketed else f'({target})'}"


def _saving(row: "Record", section: str) -> str | None:
    if (saving := row["saving_dur"]) is None:
        return None
    ends = list(dict.fromkeys(duration(end) for end in (row["saving_min"], row["saving_max"]) if end is not None))
    extent = " to ".join(ends) if len(ends) == 2 else None
    if section == "steps" and row["plan_step"] > 1:
        return f"saves {duration(row['further_dur'])} more ({extent or duration(saving)} alone)"
    if not saving:
        return "saves nothing alone"
    verb = "would save" if section == "bounds" else "saves"
    return f"{verb} {duration(saving)}{' alone' * (section == 'alternatives')}" + f" ({extent})" * bool(extent)


class Entry(NamedTuple):
    """A finding as it is listed."""

    row: "Record"
    facts: str  # its saving and its effort
    seen_in: str | None  # in a job, the trace of its example
    others: int  # how many more traces of the job have it


def entries(plan: Plan, section: str, rows: "Sequence[Record]") -> Iterator[Entry]:
    """Of a job's findings with no fix, which each rank may have, those of the first such rank stand for the rest."""
    short = distinct_parts(plan.traces)
    for row in rows:
        alike = [row] if row["fix"] else [one for one in rows if one["finding"] == row["finding"] and not one["fix"]]
        first, *others = dict.fromkeys(one["trace"] for one in alike)
        if row["trace"] == first and row["finding"] != "nothing_to_gain":  # the opening says that
            effort = _EFFORTS.get(row["effort"]) if section != "bounds" else None
            facts = "; ".join(filter(None, [_saving(row, section), effort and f"effort: {effort}"]))
            yield Entry(row, facts, short.get(first, first) if len(plan.traces) > 1 else None, len(others))


def _lines(entry: Entry, section: str) -> Iterator[tuple[str, str]]:
    """Each with what stands before its text."""
    row, facts, seen_in, others = entry
    marker = f"{row['plan_step']}. " if section == "steps" else "Fault: " if section == "faults" else "- "
    margin = " " * min(len(marker), 3)
    yield marker, name_of(row) + f": {facts}" * bool(facts)
    if row["summary"]:
        yield margin, row["summary"]
    more = f", and {others:,} more with this finding, which --wide lists" * bool(others)
    details = {
        "where": row["location"],
        "why": row["evidence"],
        "risk": row["risk"],
        "trace": seen_in and seen_in + more,
        "next": row["next_query"] and f"tpext query {row['next_query']} TRACE",
    }
    yield from ((f"{margin}{label + ':':7}", text) for label, text in details.items() if text)


def _blocks(plan: Plan) -> Iterator[list[tuple[str, str]]]:
    sections = plan.sections()
    yield from (list(_lines(entry, "faults")) for entry in entries(plan, "faults", sections.pop("faults")))
    hints = [f"{NO_GAIN} tpext query {query} TRACE" for query in plan.next_queries()]
    yield [("", line) for line in (*plan.opening(), *hints)]
    for section, rows in sections.items():
        for index, entry in enumerate(entries(plan, section, rows)):
            heading = None if index else plan.heading(section)
            yield [("", heading), *_lines(entry, section)] if heading else list(_lines(entry, section))


def wrapped(lead: str, text: str, width: int | None) -> str:
    """Text that hangs behind its lead. A path or a name is never cut in two."""
    if not width:
        return f"{lead}{printable(text)}\n"
    lines = textwrap.fill(
        printable(text).replace(" ms", "\0ms").replace(" us", "\0us"),
        max(width, _LEAST_WIDTH),
        initial_indent=lead,
        subsequent_indent=" " * (len(lead) or 2),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines.replace("\0", " ") + "\n"


def write(found: Sequence[Plan], out: IO[str], width: int | None) -> None:
    texts = []
    for plan in found:
        title = [f"== {printable(plan.title)}\n"] if len(found) > 1 or plan.outlook["ranks"] else []
        texts += title + ["".join(wrapped(*line, width) for line in block) for block in _blocks(plan)]
    out.write("\n".join(texts))
