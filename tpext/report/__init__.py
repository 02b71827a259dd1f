"""A report on loaded traces, as one HTML file that works offline. web/ draws what is gathered here."""

import os
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from tpext.errors import Error
from tpext.report import page, panels, timeline
from tpext.session import Session

MAX_BYTES = 9_500_000
_MOST_TRACES = 24
_MOST_STAGES, _FEWEST_STAGES = 24_000, 100


def build(session: Session, window: Mapping[str, Any]) -> bytes:
    """`window` limits the timelines. They lose detail until the file is small enough."""
    if len(session.timelines) > _MOST_TRACES:
        raise Error(f"a report shows up to {_MOST_TRACES} traces side by side, not {len(session.timelines):,}")
    sources = [session.only(member, "report") for member in session.timelines]
    for one in sources:
        one.check_window(window)
    names = _short_names([member.name for member in session.timelines])
    summaries = [panels.gather(one) | {"name": name} for one, name in zip(sources, names, strict=True)]
    stages = _MOST_STAGES // len(sources)
    while stages >= _FEWEST_STAGES:
        traces = [
            summary | {"timeline": timeline.gather(one, stages, window)}
            for summary, one in zip(summaries, sources, strict=True)
        ]
        html = page.render(traces, panels.sources(sources[0].library))
        if len(html) <= MAX_BYTES:
            return html
        stages //= 2
    raise Error("these traces do not fit into one report; give fewer")


def _short_names(names: Sequence[str]) -> list[str]:
    """Without the folder that all the files lie in. A merged trace's name lists its files."""
    files = [file for name in names for file in name.split(" + ")]
    above = (f"{parent}{os.sep}" for parent in PurePath(files[0]).parents)
    folder = next((path for path in above if all(file.startswith(path) for file in files)), "")
    return [panels.text_of(" + ".join(file.removeprefix(folder) for file in name.split(" + "))) for name in names]
