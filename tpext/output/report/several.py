"""The panels about several traces at once: what changed in a pair, and which rank of a job is late."""

import io
import json
from collections.abc import Sequence
from typing import Any

from tpext.base.errors import Error, QueryError
from tpext.output.diff import render
from tpext.output.diff.comparison import Comparison
from tpext.output.diff.side import Side
from tpext.output.report.panels import cleaned, panel, start_of, text_of
from tpext.session import Session

_WARMUP = 1  # as in `tpext diff`
_MOST_PARTS = 6
_MOST_COLLECTIVES = 10
_LAST_ARRIVALS = """SELECT
  trace, process_group, first_ts + shift AS first_ts, ts + shift AS ts, end_ts + shift AS end_ts
FROM _meeting WHERE is_last AND is_joined AND NOT is_send ORDER BY last_ts - _meeting.first_ts, first_ts"""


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


def ranks(session: Session, sources: Sequence[Session]) -> dict[str, dict[str, Any]]:
    """The panels `stragglers` and `collectives`. A row's `side` is the trace that its `place` lies in."""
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
    starts = dict(zip(names, map(start_of, sources), strict=True))
    places: dict[Any, list[int]] = {}
    for last in session.records(_LAST_ARRIVALS) if collectives else ():
        trace = last["trace"]
        place = [last["ts"] - starts[trace], last["end_ts"] - starts[trace]]
        places[trace] = places[trace, last["process_group"], last["first_ts"]] = place  # the largest skew comes last
    tables = {
        "stragglers": panel((row | {"place": places.get(row["trace"])} for row in stragglers), len(names)),
        "collectives": panel(
            (
                row | {"place": places.get((row["trace"], row["process_group"], row["ts"]))}
                for row in sorted(collectives, key=lambda row: -row["skew_dur"])
            ),
            _MOST_COLLECTIVES,
        ),
    }
    for table in tables.values():
        table["rows"] = [cleaned(row | {"side": names.index(row["trace"]), "trace": None}) for row in table["rows"]]
        table["lacks"] = lacks
    return tables
