"""The rows behind each panel of a report."""

from itertools import islice
from typing import Any, NamedTuple

from tpext.build.notices import describe
from tpext.formats.table import shorten
from tpext.query.library import Library
from tpext.session import Session
from tpext.text import printable
from tpext.traces.result import Record

_LONGEST_TEXT = 400
_LONGEST_LABEL = 44


class _Panel(NamedTuple):
    most_rows: int
    arguments: tuple[tuple[str, int], ...] = ()
    is_stock: bool = True  # `tpext query` knows it by name


_PANELS = {
    "diagnose": _Panel(12),
    "latency_histogram": _Panel(800, is_stock=False),
    "latency": _Panel(10),
    "idle_causes": _Panel(10, is_stock=False),
    "kernels": _Panel(10),
    "memory_timeline": _Panel(600, (("bins", 600),)),
    "memory_peak": _Panel(12),
}


def text_of(name: str | None) -> str:
    """A name from a trace, safe to encode and of bounded length."""
    return shorten(printable(name), _LONGEST_TEXT) if name else "(no name)"


def gather(session: Session) -> dict[str, Any]:
    [overview] = session.records("overview")
    counts = session.records("SELECT name, sum(value) AS value FROM stats GROUP BY name ORDER BY name")
    missing = {row["name"]: row["note"] for row in session.records("FROM capability WHERE NOT recorded")}
    return {
        "overview": overview,
        "faults": describe({row["name"]: row["value"] for row in counts}),
        "panels": {name: _panel(session, name, missing) for name in _PANELS},
    }


def _panel(session: Session, name: str, missing: dict[str, str]) -> dict[str, Any]:
    panel = _PANELS[name]
    lacked = next((need for need in session.library.get(name).needs if need in missing), None)
    stream = session.run(name, dict(panel.arguments)).records()
    rows = [_labelled(row) for row in islice(stream, panel.most_rows)]
    return {
        "rows": rows,
        "more": sum(1 for _ in stream),
        "lacks": f"No {lacked}: {missing[lacked]}." if lacked else None,
    }


def _labelled(row: Record) -> Record:
    if "stage_name" in row:
        name = text_of(row["stage_name"])
        return row | {"stage_name": name, "label": shorten(name, _LONGEST_LABEL)}
    return {key: text_of(value) if isinstance(value, str) else value for key, value in row.items()}


def sources(library: Library) -> dict[str, dict[str, str | None]]:
    """Each panel's SQL, and the command that runs it where there is one."""
    found: dict[str, dict[str, str | None]] = {}
    for name, panel in _PANELS.items():
        flags = "".join(f" --param {key}={value}" for key, value in panel.arguments)
        command = f"tpext query {name if panel.is_stock else 'THIS.sql'} TRACE{flags}"
        found[name] = {"command": command, "sql": library.get(name).sql}
    return found | {"timeline": {"command": None, "sql": library.get("timeline").sql}}
