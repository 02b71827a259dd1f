"""The frames that an export is written from. sql/commands/export/ has a file for each."""

from collections.abc import Mapping
from typing import Any

from tpext.build.args import ARG_FRAMES
from tpext.decode import Frame, core, frame_of
from tpext.query.script import AnalysisScript
from tpext.session import Session
from tpext.traces.timeline import DecodedTimeline

Tables = Mapping[str, Frame]

FACTS = ("fact", "stage_fact", "link_fact", "wait_fact", "role_fact", "detail")
# The tables that have a packet for each row, with the prefix of the columns `ts` and `tie` that place it.
PACKETS = (
    ("span", ""),
    ("span", "end_"),
    ("path_span", ""),
    ("path_span", "end_"),
    ("sample", ""),
    ("stage_event", ""),
)
_PARTS = (*dict(PACKETS), *FACTS, "tip", "interned", "rare_argument", "argument_key", "attributes")


def gather(one: Session, arguments: Mapping[str, Any]) -> Tables:
    [timeline] = one.timelines
    # A decoded trace has the rows of `argument` at hand, and they are most of its rows.
    sources = ARG_FRAMES if arguments["with_args"] and isinstance(timeline, DecodedTimeline) else ("argument",)
    return timeline.frames(AnalysisScript(one.library.get("head_packet"), one.library, arguments), _PARTS + sources)


def argument_tables(tables: Tables) -> list[str]:
    return [name for name in ("argument", *ARG_FRAMES) if tables.get(name)]


def with_interned_ids(tables: Tables) -> Tables:
    """Looks up each distinct string once, where a join in SQL would do so for each row."""
    joined, keys = dict(tables), {name: name for name in ("iid", "flow_iid", "stage_name")}
    for name in argument_tables(tables):
        joined[name] = _joined(tables[name], "key", tables["argument_key"], keys, first="set_id")
    for name in ("span", "path_span", "stage_event"):
        joined[name] = _joined(joined[name], "name", tables["interned"], {"iid": "name_iid"})
    for name in ("span", "path_span"):
        joined[name] = _joined(joined[name], "category", tables["interned"], {"iid": "category_iids"})
    return joined


def packets(tables: Tables) -> Frame:
    """A row for each packet, sorted. `id` counts through the rows of `PACKETS` in turn."""
    rows = frame_of({"ts": int, "tie": int, "id": int})
    for name, prefix in PACKETS:
        core.append(rows, core.select(tables[name], [(f"{prefix}ts", "ts"), (f"{prefix}tie", "tie")]), len(rows))
    return core.sort(rows)


def _joined(rows: Frame, key: str, other: Frame, added: Mapping[str, str], first: str | None = None) -> Frame:
    """A join adds columns in place, and `rows` is kept for other readers."""
    columns = dict.fromkeys([first or key, *(name for name, _, _ in rows.describe())])
    own = core.select(rows, [(name, name) for name in columns])
    joined = core.join(own, key, core.select(other, [(key, key), *added.items()]))
    assert joined is not None
    return joined
