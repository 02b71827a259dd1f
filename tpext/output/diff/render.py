"""A comparison in words and tables, or as JSON."""

import json
import math
from collections.abc import Sequence
from typing import IO, Any

from tpext.base.text import printable
from tpext.output.diff.change import REAL, Change
from tpext.output.diff.comparison import Comparison
from tpext.output.diff.findings import Failure, Proof
from tpext.output.diff.gate import Outcome
from tpext.output.diff.interval import FEWEST_RUNS
from tpext.output.diff.measures import Metric
from tpext.output.diff.path import Gain
from tpext.output.diff.side import Side
from tpext.output.formats.table import escape_markdown, format_value, paragraph, shorten, write_markdown, write_table
from tpext.output.plan import name_of

_VERDICTS = {"clock": "within the clock bounds", "noise": "within the noise", "same": ""}
_BRIEF_VERDICTS = {"clock": "within clocks", "noise": "within noise", "same": ""}
_UNITS = {"name": "name", "finding": "name", "location": "text"}
_NAME_WIDTH = 80
_MANY_TIMES = 9
_WELL_OVER = 1.1
_MOST_DAMAGED = 3


def write_text(
    comparison: Comparison,
    outcomes: Sequence[Outcome],
    proof: Proof | Failure | None,
    top: int,
    width: int | None,
    out: IO[str],
) -> None:
    """With no width, as Markdown."""

    def prose(lines: Sequence[str]) -> None:
        for line in map(printable, lines):
            out.write(paragraph(line, width, 2) if width else f"- {escape_markdown(line)}\n")

    def table(names: list[str], rows: list[list[str]]) -> None:
        out.write("\n")
        if not width:
            return write_markdown(names, ["text"] * len(names), rows, out)
        write_table(names, [_UNITS.get(name, "figure") for name in names], rows, out, width, ["of"])

    def cells(change: Change) -> list[str]:
        return _cells(change, with_spread=not width)

    verdicts = _BRIEF_VERDICTS if width else _VERDICTS
    prose([*_damage(comparison), *headline(comparison), *map(_outcome, outcomes), *_proven(comparison, proof)])
    if isinstance(proof, Proof) and (rows := _finding_rows(proof)):
        names = ["finding", "status", "predicted saving", "real saving", "location"]
        filled = [column for column in range(len(names)) if any(row[column] for row in rows)]
        table([names[column] for column in filled], [[row[column] for column in filled] for row in rows])
    table(
        ["metric", "base", "new", "change", "interval", "verdict"],
        [[c.metric.name, *cells(c), _interval(c), verdicts.get(c.verdict, c.verdict)] for c in comparison.totals()],
    )
    if comparison.gains and top:
        table(["on the critical path", "change", "name", "location"], _gain_rows(comparison.gains, math.ceil(top / 2)))
    parts = _largest(comparison.parts, top)
    if parts:
        table(
            ["measure", "base", "new", "change", "of", "name"],
            [[c.key.measure, *cells(c), c.key.subject or "", _name(c)] for c in parts],
        )
    out.write("\n")
    hidden = len(comparison.parts) - len(parts)
    notes = [f"Smaller changes left out: {hidden}; --top shows more."] if hidden else []
    prose([*notes, _basis("Base", comparison.base), _basis("New", comparison.new), _legend(comparison)])


def _damage(comparison: Comparison) -> list[str]:
    details: dict[str, list[str]] = {}
    for one in comparison.damage:
        details.setdefault(one.trace, []).append(one.detail)
    lines = [f"DAMAGED: {trace}: {'; '.join(own)}. The figures may be wrong." for trace, own in details.items()]
    more = len(lines) - _MOST_DAMAGED
    return lines[:_MOST_DAMAGED] + [f"DAMAGED: {more:,} more, which JSON lists."] * (more > 0)


def _proven(comparison: Comparison, proof: Proof | Failure | None) -> list[str]:
    if isinstance(proof, Failure):
        return [f"Findings were not compared: {proof.reason}."]
    if not proof or not (statuses := [row["status"] for row in proof.rows()]):
        return []
    gone, new, stay = map(statuses.count, ("gone", "new", "stays"))
    counts = [f"{gone or 'none'} went", *[f"{new} came"] * bool(new), *[f"{stay} stayed"] * bool(stay)]
    line = f"Findings: {', '.join(counts)}."
    basis = "as timed without the profiler" if proof.is_timed else "under the profiler"
    unit = "guessed " * proof.base.is_guessed + str(proof.base.unit)
    subject = {"trace": "the trace's GPU work", "frame": "the median time between frames"}.get(
        unit, f"the median {unit}"
    )
    if gone and proof.predicted_dur is not None and proof.steps:
        before, after = (_amount(step, "ns") for step in proof.steps)
        change = comparison.change(Metric("frame")) if proof.base.unit == "frame" else comparison.step
        is_noise = not proof.is_timed and change is not None and change.verdict == "noise"
        line += f" Savings are for {subject} {basis}, which went from {before} to {after}"
        line += ", within the noise." if is_noise else "."
    elif gone and proof.predicted_dur is not None:
        line += f" Predictions are for {subject} {basis}; the new side has none to compare with it."
    elif proof.base.predicted:
        line += f" Predictions are for {subject} {basis}."
    return [line]


def _finding_rows(proof: Proof) -> list[list[str]]:
    """The real saving stands once: beside the one finding that went, or in a row for all that did."""

    def time(ns: int | None) -> str:
        return format_value(ns, "ns")

    found = proof.rows()
    places = [row["location"] if row["location"] and row["status"] != "stays" else "" for row in found]
    rows = [
        [name_of(row), row["status"], time(row["predicted_dur"]), "", at] for row, at in zip(found, places, strict=True)
    ]
    gone = sum(row["status"] == "gone" for row in found)
    if proof.predicted_dur is not None and gone == 1:
        rows[0][3] = time(proof.real_dur)
    elif proof.predicted_dur is not None:
        rows.insert(gone, [f"these {gone} together", "gone", time(proof.predicted_dur), time(proof.real_dur), ""])
    return rows


def _largest(parts: Sequence[Change], top: int) -> list[Change]:
    """The `top` changes of time, and a third as many of each other kind."""
    shown: dict[tuple[str, bool], list[Change]] = {}
    for part in parts:
        group = (part.metric.unit, part.key.measure.startswith("latency"))
        room = top if group == ("ns", False) else math.ceil(top / 3)
        if len(shown.setdefault(group, [])) < room:
            shown[group].append(part)
    return [part for group in shown.values() for part in group]


def _gain_rows(gains: Sequence[Gain], most: int) -> list[list[str]]:
    """The largest, and then the rest in one row, so that the column sums to the whole change."""
    shown = sorted(gains, key=lambda gain: -abs(gain.delta))[:most]
    rows = [
        [gain.link.kind, _signed(gain.delta, "ns"), shorten(gain.link.name, _NAME_WIDTH), gain.location or ""]
        for gain in gains
        if gain in shown
    ]
    rest = [gain.delta for gain in gains if gain not in shown]
    return rows + [["", _signed(sum(rest), "ns"), f"({len(rest)} more)", ""]] * bool(rest)


def _signed(value: float, unit: str) -> str:
    return "+" * (value > 0) + _amount(value if unit == "count" else round(value), unit)


def _interval(change: Change) -> str:
    if change.interval.low == change.interval.high:
        return "exact" if change.delta else ""
    if math.inf in map(abs, change.interval):
        return "unknown"
    if change.base and max(map(abs, change.interval)) < _MANY_TIMES * abs(change.base):
        least = -1 if min(change.base, change.new) >= 0 else -math.inf  # an amount cannot fall by more than all of it
        return " to ".join(f"{max(end / abs(change.base), least):+.1%}" for end in change.interval)
    return " to ".join(_signed(end, change.metric.unit) for end in change.interval)


def _amount(value: float, unit: str) -> str:
    return format_value(int(value) if value == int(value) else value, unit)


def _moved(change: Change) -> str:
    if not change.delta:
        return "0"
    share = f" ({change.share:+.1%})" if abs(change.share) < _MANY_TIMES else ""
    if _MANY_TIMES <= change.share < math.inf:
        share = f" ({change.share + 1:,.0f}x)"
    return ("+" if change.delta > 0 else "") + _amount(change.delta, change.metric.unit) + share


def _cells(change: Change, with_spread: bool) -> list[str]:
    unit = change.metric.unit
    sides = ((change.base, change.base_spread), (change.new, change.new_spread))
    figures = [
        _amount(value, unit) + (f" ±{_amount(spread, unit)}" if spread and with_spread else "")
        for value, spread in sides
    ]
    return [*figures, _moved(change)]


def _name(change: Change) -> str:
    return shorten(change.key.name or "(no name)", _NAME_WIDTH)


def headline(comparison: Comparison) -> list[str]:
    step, kind = comparison.step, comparison.new.kind
    times = f"{_amount(step.base, 'ns')} to {_amount(step.new, 'ns')}, {_moved(step)}"
    word = {"worse": "Slower", "better": "Faster"}.get(step.verdict, "No clear change in time")
    lines = [f"{word}: the {'' if kind == 'trace' else 'median '}{kind} went from {times}."]
    if cause := comparison.cause():
        where = f", at {cause.location}" if cause.location else ""
        lines.append(f"Likely cause: {_cause(cause)} a {kind}{where}.")
        if cause.delta / step.delta > _WELL_OVER:
            other = _amount(round(abs(cause.delta - step.delta)), "ns")
            lines[-1] += f" On the slower side, {other} of other work is hidden behind that."
    elif step.verdict in REAL and comparison.gains:  # with no GPU work there is no path, so no cause was sought
        lines.append("No one stage, operator or call explains it.")
    return lines


def _cause(cause: Gain) -> str:
    lead = {"wait": "waiting in ", "stage": "GPU time of ", "operator": "host time in ", "host": "host time in "}
    name = shorten(cause.link.name, _NAME_WIDTH)
    if cause.link.kind == "gap":
        name = f"time in which work was ready and did not run ({name})"
    if cause.link.kind == "calls" and name == "launches":
        name = "the number of launches, as with and without a graph"
    how_many = " to ".join(_amount(count, "count") for count in cause.counts or ())
    return (
        f"{lead.get(cause.link.kind, '')}{name}: {how_many}{' times and ' * bool(how_many)}{_signed(cause.delta, 'ns')}"
    )


def _outcome(outcome: Outcome) -> str:
    change, bounds = outcome.change, _interval(outcome.change)
    within = f", within {bounds}" if bounds not in ("exact", "unknown", "") else ""
    seen = f"the change is {_moved(change)}{within}"
    if outcome.result != "undecided":
        return f"Gate {outcome.limit.text} {'FAILED' if outcome.result == 'failed' else 'passed'}: {seen}."
    if outcome.has_loss:
        why = "from a trace that lost data; record again, or give --allow-loss"
    elif more := outcome.more_runs:
        why = f"too {'short' if change.runs < FEWEST_RUNS else 'noisy'} to tell; it needs about {more:,} more"
        why += f" run{'s' * (more > 1)} a side"
    elif change.clock_margin:
        why = "within the clock bounds"
    else:
        why = "right at the limit, so noise may fall on either side of it"
    return f"Gate {outcome.limit.text} undecided{', PAST THE LIMIT' * outcome.is_past}: {seen}, but that is {why}."


def _basis(title: str, side: Side) -> str:
    warmups = f", after {side.warmups} of warm-up" if side.warmups else ""
    return f"{title}: {side.label}, {side.runs} {side.kind}{'s' * (side.runs != 1)}{warmups}."


def _legend(comparison: Comparison) -> str:
    if min(comparison.base.runs, comparison.new.runs) < 2:
        return "A side with one run has no known spread, so no change of time is clear. Give it more traces."
    return f"Times and counts are for one {comparison.new.kind}, and an interval is where the true change lies."


def write_json(
    comparison: Comparison, outcomes: Sequence[Outcome], out: IO[str], proof: Proof | Failure | None = None
) -> None:
    cause = comparison.cause()
    document = {
        "version": 1,
        "base": _side_record(comparison.base),
        "new": _side_record(comparison.new),
        "damage": [one._asdict() for one in comparison.damage],
        "findings": proof.rows() if isinstance(proof, Proof) else None,
        "saving": _saving_record(proof) if isinstance(proof, Proof) else None,
        "findings_error": proof.reason if isinstance(proof, Failure) else None,
        "cause": _cause_record(comparison, cause) if cause else None,
        "path": [_gain_record(gain) for gain in comparison.gains],
        "gates": [_gate_record(outcome) for outcome in outcomes],
        "totals": [_record(change) for change in comparison.totals()],
        "parts": [_record(change) for change in comparison.parts],
    }
    out.write(json.dumps(document, indent=1) + "\n")


def _saving_record(proof: Proof) -> dict[str, Any]:
    base, new = proof.steps or (None, None)
    head = {"unit": proof.base.unit, "basis": "timed" if proof.is_timed else "traced", "base": base, "new": new}
    return head | {"predicted_dur": proof.predicted_dur, "real_dur": proof.real_dur}


def _gate_record(outcome: Outcome) -> dict[str, Any]:
    result = outcome.result
    more = outcome.more_runs if result == "undecided" else None
    head = {"limit": outcome.limit.text, "failed": result == "failed", "outcome": result, "more_runs": more}
    return head | {"is_past": outcome.is_past} | _record(outcome.change)


def _gain_record(gain: Gain) -> dict[str, Any]:
    times = {name: round(getattr(gain, name)) for name in ("base", "new", "delta")}
    return {"kind": gain.link.kind, "name": gain.link.name, **times, "counts": gain.counts, "location": gain.location}


def _cause_record(comparison: Comparison, cause: Gain) -> dict[str, Any]:
    """A record like those of `parts`: of the cause's whole time if that changed, else of its time on the path."""
    if (total := comparison.total_of(cause)) and total.verdict in REAL:
        return _record(total)
    on_path = {name: value for name, value in _gain_record(cause).items() if name in ("name", "base", "new", "delta")}
    unknown = dict.fromkeys(("base_spread", "new_spread", "low", "high"))
    return _record(comparison.step) | {"of": cause.link.kind} | on_path | unknown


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
        **{name: round(end) if math.isfinite(end) else None for name, end in change.interval._asdict().items()},
        "verdict": change.verdict,
    }
