"""The rows behind each panel of a trace. Times count from the trace's start.

A row's `place` is the stretch of the timeline that a click on it leads to.
"""

import statistics
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from tpext.base.text import printable
from tpext.build.notices import describe
from tpext.output.formats.table import shorten
from tpext.output.summary import facts
from tpext.session import Session
from tpext.traces.result import Record

_LONGEST_TEXT = 400
_LONGEST_LABEL = 44
_MOST_ROWS = {"diagnose": 12, "latency_histogram": 800, "memory": 200, "memory_timeline": 600, "memory_peak": 12}
_MOST_OTHER_ROWS = 10
_MOST_FRAMES = 600
# Every panel's query, and what it is given.
ARGUMENTS: dict[str, dict[str, int]] = {
    "frames": {},
    "latency_histogram": {},
    "latency": {},
    "idle_causes": {},
    "kernels": {},
    "operators": {},
    "pipelines": {},
    "memory": {},
    "memory_timeline": {"bins": _MOST_ROWS["memory_timeline"]},
    "memory_peak": {},
}
_NAME_COLUMNS = {"latency": "stage_name", "kernels": "stage_name", "operators": "name", "pipelines": "pipeline"}


def text_of(name: str | None) -> str:
    """A name from a trace, safe to encode and of bounded length."""
    return shorten(printable(name), _LONGEST_TEXT) if name else "(no name)"


def start_of(session: Session) -> int:
    start: int = session.records("FROM trace_bounds")[0]["start_ts"]
    return start


def findings(session: Session) -> list[list[Record]]:
    """For each trace, the rows of `diagnose`, with the step before and after each fix."""
    found = session.records("diagnose")
    fixes = session.records("what_if", profiler="remove") if any(row["fix"] for row in found) else []
    priced = {(row.get("trace"), row["fix"], row["saving_dur"]): row for row in fixes}
    for row in found:
        # A fix that helps only some steps is priced by their mean, which no median before and after matches.
        fix = priced.get((row.get("trace"), row["fix"], row["saving_dur"]), {})
        row |= {column: fix.get(column) for column in ("step_dur", "predicted_dur", "assumes")}
    if len(session.timelines) == 1:
        return [found]
    return [[row for row in found if row["trace"] == member.name] for member in session.timelines]


def gather(session: Session, found: Sequence[Record]) -> dict[str, Any]:
    [overview] = session.records("overview")
    counts = session.records("SELECT name, sum(value) AS value FROM stats GROUP BY name ORDER BY name")
    missing = {row["name"]: row["note"] for row in session.records("FROM capability WHERE NOT recorded")}
    start = start_of(session)
    examples = {(row["panel"], row["name"]): row for row in session.records("example")}

    def placed(name: str, row: Record) -> Record:
        if column := _NAME_COLUMNS.get(name):
            row = row | examples.get((name, row[column]), {}) | {"name": text_of(row[column])}
            row["label"] = shorten(row["name"], _LONGEST_LABEL)
        if (ts := row.pop("ts", row.pop("peak_ts", None))) is None:
            return row
        end = row.pop("end_ts", None) or ts + max(row.get("dur") or 0, row.get("stall_dur") or 0)
        return row | {"place": [ts - start, end - start, row.pop("lead_dur", None) or 0]}

    def filled(name: str, rows: Iterable[Record]) -> dict[str, Any]:
        lacked = next((need for need in session.library.get(name).needs if need in missing), None)
        made = _frames(list(rows)) if name == "frames" else panel(rows, _MOST_ROWS.get(name, _MOST_OTHER_ROWS))
        return made | {
            "rows": [placed(name, row) for row in made["rows"]],
            "lacks": f"No {lacked}: {missing[lacked]}." if lacked else None,
        }

    streams = (
        (name, _memory_of_runs(session) if name == "memory" else session.run(name, arguments).records())
        for name, arguments in ARGUMENTS.items()
    )
    made = {name: filled(name, rows) for name, rows in streams} | {"diagnose": filled("diagnose", found)}
    return {
        "overview": overview | {"clocks": [text for label, text in facts(session) if label == "GPU clocks"]},
        "faults": describe({row["name"]: row["value"] for row in counts}),
        "panels": {name: one | {"rows": list(map(cleaned, one["rows"]))} for name, one in made.items()},
    }


def panel(rows: Iterable[Record], most: int) -> dict[str, Any]:
    stream = iter(rows)
    return {"rows": list(islice(stream, most)), "more": sum(1 for _ in stream), "lacks": None}


def cleaned(row: Record) -> Record:
    """A command stays whole, or it would not run."""
    return {
        key: text_of(value) if isinstance(value, str) and key != "next_query" else value for key, value in row.items()
    }


def _frames(rows: Sequence[Record]) -> dict[str, Any]:
    """Of very many frames, the longest of each `every` in a row."""
    every = len(rows) // (_MOST_FRAMES + 1) + 1
    return {
        "rows": [max(rows[at : at + every], key=lambda row: row["dur"]) for at in range(0, len(rows), every)],
        "more": 0,
        "total": {
            "every": every,
            "count": len(rows),
            "hitches": sum(bool(row["is_hitch"]) for row in rows),
            "median": statistics.median_low(row["dur"] for row in rows) if rows else None,
        },
    }


def _memory_of_runs(session: Session) -> list[Record]:
    """The whole trace, and then its runs and sessions."""
    if not (rows := session.records("memory")):
        return []
    phases = zip(rows[:-1], session.records("memory_phases"), strict=True)
    return [rows[-1], *(row | phase for row, phase in phases if phase["is_shown"])]
