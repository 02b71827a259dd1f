"""The panels about several traces at once: what changed in a pair, and which rank of a job is late."""

import io
import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from tpext.base.errors import Error, QueryError
from tpext.output.diff import render
from tpext.output.diff.comparison import Comparison
from tpext.output.diff.side import Side
from tpext.output.report.names import text_of
from tpext.output.report.panels import cleaned, panel
from tpext.session import Session
from tpext.traces.result import Record

_WARMUP = 1  # as in `tpext diff`
_MOST_PARTS = 6
_MOST_COLLECTIVES = 10
_MOST_ARRIVALS = 16_000


class Ranks(NamedTuple):
    panels: dict[str, dict[str, Any]]  # `stragglers` and `collectives`, whose rows name one of the meetings
    meetings: list[Record]
    zeros: dict[str, int]  # the same moment in each trace, if all are on one job's clock


def changes(base: Session, new: Session) -> dict[str, Any]:
    """What `tpext diff` finds, or why it refuses."""
    try:
        comparison = Comparison(Side(base, _WARMUP), Side(new, _WARMUP))
        comparison.base.label, comparison.new.label = "the first", "the second"
        comparison.check(any_work=False)
    except Error as error:
        return {"lacks": text_of(f"{str(error).partition('; --')[0]}.".replace("the", "The", 1))}
    render.write_json(comparison, [], text := io.StringIO())
    found = json.loads(text.getvalue())
    return {
        "headline": list(map(text_of, render.headline(comparison))),
        "base": found["base"] | {"traces": None},
        "new": found["new"] | {"traces": None},
        "totals": found["totals"],
        "path": list(map(cleaned, sorted(found["path"], key=lambda gain: -abs(gain["delta"]))[:_MOST_PARTS])),
        "parts": list(map(cleaned, found["parts"][:_MOST_PARTS])),
    }


def ranks(session: Session, starts: Mapping[str, int]) -> Ranks:
    """A `side` is a trace's place in the report."""
    names = [member.name for member in session.timelines]
    lacks = "None: these need the traces of a job's ranks."
    try:
        collectives = session.records("collectives")
    except QueryError as error:
        collectives, lacks = [], text_of(f"None: {str(error).removeprefix('collectives: ')}.")
    try:
        stragglers = session.records("stragglers") if len(names) > 1 else []
    except QueryError:  # not of one job
        stragglers = []
    if not collectives and len({row["rank"] for row in stragglers}) < 2:
        stragglers = []  # one program, run several times
    arrivals = session.records("arrivals", most=_MOST_ARRIVALS // len(names)) if collectives else []
    meetings: list[Record] = []
    places: dict[Any, int] = {}
    for _, group in groupby(arrivals, lambda row: row["collective"]):
        members = list(group)
        last = members[-1]
        places[last["trace"], last["process_group"], last["first_ts"]] = len(meetings)
        if last["is_blamed"]:
            places.setdefault(last["trace"], len(meetings))  # the largest skew comes first
        meetings.append(_meeting(members, names, starts))
    by_skew = sorted(collectives, key=lambda row: -row["skew_dur"])
    tables = {
        "stragglers": panel((row | {"meeting": places.get(row["trace"])} for row in stragglers), len(names)),
        "collectives": panel(
            (row | {"meeting": places.get((row["trace"], row["process_group"], row["ts"]))} for row in by_skew),
            _MOST_COLLECTIVES,
        ),
    }
    for table in tables.values():
        table["rows"] = [cleaned(row | {"side": names.index(row["trace"]), "trace": None}) for row in table["rows"]]
        table["lacks"] = lacks
    return Ranks(tables, meetings, _zeros(session, starts) if meetings and len(starts) > 1 else {})


def _meeting(members: Sequence[Record], names: Sequence[str], starts: Mapping[str, int]) -> Record:
    """Its ranks as they arrived, each with its side, its number, its start in its trace, its wait and its length."""
    return {
        "name": text_of(members[-1]["name"]),
        "isBlamed": members[-1]["is_blamed"],
        "members": [
            [names.index(one["trace"]), one["rank"], one["ts"] - starts[one["trace"]], one["wait_dur"], one["dur"]]
            for one in members
        ],
    }


def _zeros(session: Session, starts: Mapping[str, int]) -> dict[str, int]:
    """When the first trace of the job began, on the clock of each."""
    rows = [row for row in session.records("_job_clock") if row["clock"] is not None]
    clocks = {row["trace"]: row["clock"] for row in rows if row["root"] == rows[0]["root"]}
    if clocks.keys() != starts.keys():
        return {}
    begins = [starts[trace] - clock for trace, clock in clocks.items()]
    # JavaScript counts exactly only to 2^53.
    return {trace: min(begins) + clock for trace, clock in clocks.items() if max(begins) - min(begins) < 2**51}
