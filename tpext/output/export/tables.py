"""The frames that an export's events are written from. sql/commands/export/ has a file for each."""

from collections.abc import Mapping
from typing import Any

from tpext.decode import Frame, core
from tpext.query.script import AnalysisScript
from tpext.session import Session
from tpext.traces.timeline import DecodedTimeline

FACTS = ("fact", "stage_fact", "link_fact", "wait_fact", "role_fact", "detail")
_PARTS = ("span", "path_span", "sample", "stage_event", "interned", "tip", *FACTS, "rare_argument", "argument_key")


def gather(one: Session, arguments: Mapping[str, Any]) -> dict[str, Frame]:
    """Text is looked up here, once for each distinct string, where a join in SQL would do so for each row."""
    [timeline] = one.timelines
    # A decoded trace has the rows of `argument` at hand, and they are most of its rows.
    source = "_arg" if arguments["with_args"] and isinstance(timeline, DecodedTimeline) else "argument"
    script = AnalysisScript(one.library.get("head_packet"), one.library, arguments)
    tables = timeline.frames(script, (source, *_PARTS))
    keys = {name: name for name in ("iid", "flow_iid", "stage_name")}
    tables["argument"] = _joined(tables.pop(source), "key", tables["argument_key"], keys, first="set_id")
    for name in ("span", "path_span", "stage_event"):
        tables[name] = _joined(tables[name], "name", tables["interned"], {"iid": "name_iid"})
    for name in ("span", "path_span"):
        tables[name] = _joined(tables[name], "category", tables["interned"], {"iid": "category_iids"})
    return tables


def _joined(rows: Frame, key: str, other: Frame, added: Mapping[str, str], first: str | None = None) -> Frame:
    columns = dict.fromkeys([first or key, *(name for name, _, _ in rows.describe())])
    own = core.select(rows, [(name, name) for name in columns])
    joined = core.join(own, key, core.select(other, [(key, key), *added.items()]))
    assert joined is not None
    return joined
