"""A report on loaded traces, as one HTML file that works offline. web/ draws what is gathered here."""

import os
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from tpext.base.errors import Error
from tpext.output.report import commands, page, panels, plan, several, timeline
from tpext.output.report.names import text_of
from tpext.session import Session

MAX_BYTES = 9_500_000
_MOST_TRACES = 24
_MOST_STAGES, _FEWEST_STAGES = 24_000, 100


def build(session: Session, window: Mapping[str, Any], given: commands.Given) -> bytes:
    """`window` limits the timelines. They lose detail until the file is small enough."""
    if len(session.timelines) > _MOST_TRACES:
        raise Error(f"a report shows up to {_MOST_TRACES} traces side by side, not {len(session.timelines):,}")
    sources = [session.only(member, "report") for member in session.timelines]
    for one in sources:
        one.check_window(window)
    paths = [member.name for member in session.timelines]
    names = _short_names(paths)
    starts = dict(zip(paths, map(panels.start_of, sources), strict=True))
    # The panels say what a trace lacks, so this session's warnings of that are not passed on.
    together = Session(session.fleet, sources[0].library, sources[0].options)
    ranks = several.ranks(together, starts)
    is_job = len(sources) > 1 and bool(ranks.panels["stragglers"]["rows"])
    plans = plan.gather(together, starts, given)
    gathered = [panels.gather(one, starts[path]) for one, path in zip(sources, paths, strict=True)]
    changes = several.changes(*sources) if len(sources) == 2 and not is_job else None
    joint = {
        "plans": plans,
        "panels": ranks.panels,
        "meetings": ranks.meetings,
        "changes": changes,
        "isAlike": is_job or bool(changes and "totals" in changes),
        "isAligned": bool(ranks.zeros),
    }
    stages = _MOST_STAGES // len(sources)
    while stages >= _FEWEST_STAGES:
        traces = [
            own.packed | {"name": name, "timeline": timeline.gather(one, stages, window, own, ranks.zeros.get(path))}
            for own, one, name, path in zip(gathered, sources, names, paths, strict=True)
        ]
        queries = commands.queries(sources[0].library, given, paths, {"stages": stages, **window})
        html = page.render({"traces": traces, "queries": queries, **joint})
        if len(html) <= MAX_BYTES:
            return html
        stages //= 2
    raise Error("these traces do not fit into one report; give fewer")


def _short_names(names: Sequence[str]) -> list[str]:
    """Without the folder that all the files lie in. A merged trace's name lists its files."""
    files = [file for name in names for file in name.split(" + ")]
    above = (f"{parent}{os.sep}" for parent in PurePath(files[0]).parents)
    folder = next((path for path in above if all(file.startswith(path) for file in files)), "")
    return [text_of(" + ".join(file.removeprefix(folder) for file in name.split(" + "))) for name in names]
