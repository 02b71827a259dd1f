"""The rows behind each panel of a trace. Times count from the trace's start.

A row's `place` is the stretch of the timeline that a click on it leads to.
"""

import re
import statistics
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tpext.build.notices import describe
from tpext.output.report.names import labels_of, text_of
from tpext.output.summary import facts
from tpext.session import Session
from tpext.traces.result import Record

_MOST_ROWS = {"efficiency": 400, "latency_histogram": 800, "memory": 200, "memory_timeline": 600, "memory_peak": 12}
_MOST_OTHER_ROWS = 10
_MOST_FRAMES = 600
_NO_SHAPES = "No shapes of operators: tpext run records them, and so does PyTorch's profiler with record_shapes=True."
# Every panel's query, and what it is given.
ARGUMENTS: dict[str, dict[str, int]] = {
    "frames": {},
    "latency_histogram": {},
    "latency": {},
    "idle_causes": {},
    "kernels": {},
    "operators": {},
    "efficiency": {},
    "pipelines": {},
    "memory": {},
    "memory_timeline": {"bins": _MOST_ROWS["memory_timeline"]},
    "memory_peak": {},
}
_NAME_COLUMNS = {
    "latency": "stage_name", "kernels": "stage_name", "operators": "name", "efficiency": "op", "pipelines": "pipeline",
}  # fmt: skip


class Panels(NamedTuple):
    packed: dict[str, Any]
    # The timeline also shows these, with times as in the trace.
    frames: list[Record]
    builds: list[Record]


def start_of(session: Session) -> int:
    start: int = session.records("FROM trace_bounds")[0]["start_ts"]
    return start


def gather(session: Session, start: int) -> Panels:
    [overview] = session.records("overview")
    counts = session.records("SELECT name, sum(value) AS value FROM stats GROUP BY name ORDER BY name")
    missing = {row["name"]: row["note"] for row in session.records("FROM capability WHERE NOT recorded")}
    examples = {(row["panel"], row["name"]): row for row in session.records("example")}
    frames, pipelines = session.records("frames"), session.records("pipelines")
    builds = session.records("pipeline_build") if pipelines else []
    ends = {build["id"]: build["end_ts"] for build in builds}
    known = {
        "frames": frames,
        "pipelines": [row | {"end_ts": ends.get(row["id"])} for row in pipelines],
        "efficiency": _rated_operators(session) if overview["has_shapes"] else [],
        "memory": _memory_of_runs(session),
    }

    def placed(row: Record) -> Record:
        if (ts := row.pop("ts", row.pop("peak_ts", None))) is None:
            return row
        end = row.pop("end_ts", None) or ts + max(row.get("dur") or 0, 0)
        return row | {"place": [ts - start, end - start, row.pop("lead_dur", None) or 0]}

    def filled(name: str) -> dict[str, Any]:
        found = known[name] if name in known else session.run(name, ARGUMENTS[name]).records()
        made = _frames(frames) if name == "frames" else panel(found, _MOST_ROWS.get(name, _MOST_OTHER_ROWS))
        rows = made["rows"]
        if column := _NAME_COLUMNS.get(name):
            rows = [
                row | examples.get((name, row[column]), {}) | {"name": text_of(row[column]), "label": label}
                for row, label in zip(rows, labels_of([row[column] for row in rows]), strict=True)
            ]
        lacks = [f"No {need}: {missing[need]}." for need in session.library.get(name).needs if need in missing]
        lacks += [_NO_SHAPES] * (name == "efficiency" and not overview["has_shapes"])
        return made | {"rows": [placed(cleaned(row)) for row in rows], "lacks": next(iter(lacks), None)}

    packed = {
        "overview": overview | {"clocks": [text for label, text in facts(session) if label == "GPU clocks"]},
        "faults": describe({row["name"]: row["value"] for row in counts}),
        "panels": {name: filled(name) for name in ARGUMENTS},
    }
    return Panels(packed, frames, builds)


def panel(rows: Iterable[Record], most: int) -> dict[str, Any]:
    stream = iter(rows)
    return {"rows": list(islice(stream, most)), "more": sum(1 for _ in stream), "lacks": None}


def cleaned(row: Record) -> Record:
    return {key: text_of(value) if isinstance(value, str) else value for key, value in row.items()}


def _rated_operators(session: Session) -> list[Record]:
    """Those that have a floor, each with its longest stage."""
    rows = [row for row in session.records("efficiency") if row["floor_dur"] is not None]
    examples = {(row["op"], row["sizes"]): row for row in session.records("shape_example")} if rows else {}
    return [examples.get((row["op"], " ".join(re.findall(r"\d+", row["shape"] or ""))), {}) | row for row in rows]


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
