"""A comparison in words and tables, or as JSON."""

import json
import math
from collections.abc import Sequence
from typing import IO, Any

from tpext.diff.change import REAL, Change
from tpext.diff.comparison import Cause, Comparison
from tpext.diff.gate import Outcome
from tpext.diff.side import Side
from tpext.formats.table import escape_markdown, format_value, shorten, write_markdown, write_table
from tpext.text import printable

_VERDICTS = {"clock": "within the clock bounds", "noise": "within the spread", "same": ""}
_NAME_WIDTH = 80
_MANY_TIMES = 9


def write_text(comparison: Comparison, outcomes: Sequence[Outcome], top: int, is_markdown: bool, out: IO[str]) -> None:
    def paragraph(lines: Sequence[str]) -> None:
        for line in map(printable, lines):
            out.write(f"- {escape_markdown(line)}\n" if is_markdown else f"{line}\n")

    def table(names: list[str], rows: list[list[str]]) -> None:
        out.write("\n")
        (write_markdown if is_markdown else write_table)(names, ["text"] * len(names), rows, out)

    paragraph([*_headline(comparison), *map(_outcome, outcomes)])
    table(
        ["metric", "base", "new", "change", "verdict"],
        [[c.metric.name, *_cells(c), _VERDICTS.get(c.verdict, c.verdict)] for c in comparison.totals()],
    )
    parts = _largest(comparison.parts, top)
    if parts:
        table(
            ["measure", "base", "new", "change", "of", "name"],
            [[c.key.measure, *_cells(c), c.key.subject or "", _name(c)] for c in parts],
        )
    out.write("\n")
    hidden = len(comparison.parts) - len(parts)
    notes = [f"Smaller changes left out: {hidden}; --top shows more."] if hidden else []
    paragraph([*notes, _basis("Base", comparison.base), _basis("New", comparison.new), _legend(comparison)])


def _largest(parts: Sequence[Change], top: int) -> list[Change]:
    """The `top` changes of time, and a third as many of each other kind."""
    shown: dict[tuple[str, bool], list[Change]] = {}
    for part in parts:
        group = (part.metric.unit, part.key.measure.startswith("latency"))
        room = top if group == ("ns", False) else math.ceil(top / 3)
        if len(shown.setdefault(group, [])) < room:
            shown[group].append(part)
    return [part for group in shown.values() for part in group]


def _amount(value: float, unit: str) -> str:
    return format_value(int(value) if value == int(value) else value, unit)


def _moved(change: Change) -> str:
    if not change.delta:
        return "0"
    share = f" ({change.share:+.1%})" if abs(change.share) < _MANY_TIMES else ""
    if _MANY_TIMES <= change.share < math.inf:
        share = f" ({change.share + 1:,.0f}x)"
    return ("+" if change.delta > 0 else "") + _amount(change.delta, change.metric.unit) + share


def _cells(change: Change) -> list[str]:
    unit = change.metric.unit
    sides = ((change.base, change.base_spread), (change.new, change.new_spread))
    figures = [_amount(value, unit) + (f" ±{_amount(spread, unit)}" if spread else "") for value, spread in sides]
    return [*figures, _moved(change)]


def _name(change: Change) -> str:
    return shorten(change.key.name or "(no name)", _NAME_WIDTH)


def _headline(comparison: Comparison) -> list[str]:
    step, kind = comparison.step, comparison.new.kind
    times = f"{_amount(step.base, 'ns')} to {_amount(step.new, 'ns')}, {_moved(step)}"
    word = {"worse": "Slower", "better": "Faster"}.get(step.verdict, "No clear change in time")
    lines = [f"{word}: the {'' if kind == 'trace' else 'median '}{kind} went from {times}."]
    if cause := comparison.cause():
        lines.append(f"Likely cause: {_cause(cause)} a {kind}.")
    elif step.verdict in REAL:
        lines.append("No one stage, operator or call explains it.")
    return lines


def _cause(cause: Cause) -> str:
    time, count = cause
    noun = {
        "blocked": "blocking on",
        "gpu_time": "GPU time of",
        "stall": "stalls of",
        "host_time": "host time in",
    }[time.key.measure]
    how_many = ""
    if count and count.delta:
        how_many = f"{_amount(count.base, 'count')} to {_amount(count.new, 'count')} {count.key.measure} and "
    return f"{noun} {_name(time)}: {how_many}{_moved(time)}"


def _outcome(outcome: Outcome) -> str:
    excuse = f", but that is {_VERDICTS[outcome.change.verdict]}" if outcome.is_excused else ""
    result = "FAILED" if outcome.has_failed else "passed"
    return f"Gate {outcome.limit.text} {result}: the change is {_moved(outcome.change)}{excuse}."


def _basis(title: str, side: Side) -> str:
    warmups = f", after {side.warmups} of warm-up" if side.warmups else ""
    return f"{title}: {side.label}, {side.runs} {side.kind}{'s' * (side.runs != 1)}{warmups}."


def _legend(comparison: Comparison) -> str:
    if min(comparison.base.runs, comparison.new.runs) < 2:
        return "A side with one run has no known spread, so noise may pass for a change. Give it more traces."
    return f"Times and counts are for one {comparison.new.kind}, and ± is the spread between them."


def write_json(comparison: Comparison, outcomes: Sequence[Outcome], out: IO[str]) -> None:
    cause = comparison.cause()
    document = {
        "version": 1,
        "base": _side_record(comparison.base),
        "new": _side_record(comparison.new),
        "cause": _record(cause.time) if cause else None,
        "gates": [{"limit": o.limit.text, "failed": o.has_failed, **_record(o.change)} for o in outcomes],
        "totals": [_record(change) for change in comparison.totals()],
        "parts": [_record(change) for change in comparison.parts],
    }
    out.write(json.dumps(document, indent=1) + "\n")


def _side_record(side: Side) -> dict[str, Any]:
    return {"traces": side.traces, "kind": side.kind, "runs": side.runs, "warmups": side.warmups}


def _record(change: Change) -> dict[str, Any]:
    figures = ("base", "new", "delta", "base_spread", "new_spread", "clock_margin")
    return {
        "metric": change.metric.name,
        "of": change.key.subject,
        "name": change.key.name,
        "unit": change.metric.unit,
        **{name: None if (value := getattr(change, name)) is None else round(value) for name in figures},
        "verdict": change.verdict,
    }
