"""The timeline of one trace, in columns that compress well. web/data.js describes them."""

import sys
from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from tpext.output.report.names import text_of
from tpext.output.report.panels import Panels, cleaned
from tpext.session import Session
from tpext.traces.result import Record, Result

_LATENCY = (
    "latency",
    "latency_min",
    "latency_max",
    "host_call_dur",
    "queued_dur",
    "sync_wait_dur",
    "residual_dur",
)


_OF_FRAME = ("dur", "host_dur", "wait_dur", "gpu_dur", "paced_by", "is_hitch")


def gather(
    session: Session, stages: int, window: Mapping[str, Any], panels: Panels, zero: int | None
) -> dict[str, Any]:
    """About `stages` stages are drawn one by one.

    Times count from `shift` after the trace's start. A job gives its ranks one `zero` to count from.
    """
    rows = session.records("shown_row", **window)
    spans = _compact(session.run("timeline", {"stages": stages, **window}))
    phases = session.records("timeline_phases", **window)
    is_whole = len(spans) == sum(row["slices"] for row in rows)
    rest = [] if is_whole else session.records("timeline_rest", stages=stages, **window)
    [bounds] = session.records("FROM trace_bounds")
    first = min((part["ts"] for part in rows or phases), default=bounds["start_ts"])
    if zero is None:
        zero = bounds["start_ts"] if first - bounds["start_ts"] < 2**51 else first
    frames = {(row["ts"], _stem(row["frame"])): {name: row[name] for name in _OF_FRAME} for row in panels.frames}
    place_of = {span.id: place for place, span in enumerate(spans)}
    row_of = {(row["is_stage"], row["row_id"]): index for index, row in enumerate(rows)}
    stretch = [span.ts - zero for span in spans if span.in_stretch]
    return {
        "shift": zero - bounds["start_ts"],
        "rows": [{"name": text_of(row["name"]), "kind": _kind(row)} for row in rows],
        "phases": [
            cleaned(phase) | {"ts": phase["ts"] - zero, "frame": frames.get((phase["ts"], _stem(phase["name"])))}
            for phase in phases
        ],
        "builds": [
            cleaned(build) | {"at": place_of[build["id"]], "ts": build["ts"] - zero, "end_ts": build["end_ts"] - zero}
            for build in panels.builds
            if build["id"] in place_of
        ],
        "rest": [
            [
                row_of[part["is_stage"], part["row_id"]],
                part["ts"] - zero,
                part["dur"],
                round(part["share"], 2),
            ]
            for part in rest
        ],
        "stretch": [stretch[0], stretch[-1]] if stretch and not is_whole else None,
        "row": [row_of[span.is_stage, span.row_id] for span in spans],
        "step": [later - earlier for earlier, later in pairwise([zero, *(span.ts for span in spans)])],
        **_columns(spans, place_of),
    }


def _compact(result: Result) -> list[Any]:
    """Tuples that share their text. As dicts, tens of thousands of rows would take 100 MB."""
    span = namedtuple("span", result.names)  # type: ignore[misc]
    return [span(*(sys.intern(cell) if isinstance(cell, str) else cell for cell in row)) for row in result.rows()]


def _stem(name: str | None) -> str:
    """Without the number that tells it from its namesakes."""
    return (name or "").partition("#")[0]


def _kind(row: Record) -> str:
    return "queue" if row["is_stage"] else "context" if row["is_context"] else "host"


def _columns(spans: Sequence[Any], place_of: Mapping[int, int]) -> dict[str, Any]:
    """Text becomes a place in `texts`, and another slice its distance in the list, which is mostly small."""
    texts: list[str] = []

    @cache
    def text(value: str | None) -> int:
        texts.append(text_of(value))
        return len(texts) - 1

    def distance(place: int, other_id: int | None) -> int | None:
        return place_of[other_id] - place if other_id is not None and other_id in place_of else None

    def edges(place: int, span: Any) -> list[list[int | None]]:
        return [
            [
                distance(place, source),
                int(source is not None),
                text(kind),
                text(method),
                text(evidence),
                stall,
            ]
            for source, kind, method, evidence, stall in span.edges or ()
        ]

    return {
        "depth": [span.depth for span in spans],
        "dur": [span.dur for span in spans],
        "name": [text(span.name) for span in spans],
        "op": [None if span.op is None else text(span.op) for span in spans],
        "location": [None if span.location is None else text(span.location) for span in spans],
        "blocker": [distance(place, span.blocker_id) for place, span in enumerate(spans)],
        "edges": [edges(place, span) for place, span in enumerate(spans)],
        "edgeCount": [span.edge_count or 0 for span in spans],
        **{column: [getattr(span, column) for span in spans] for column in _LATENCY},
        "texts": texts,
    }
