"""The stretch of a trace that `--phase`, `--from` and `--to` choose."""

from typing import TYPE_CHECKING, NamedTuple

from tpext.errors import Error
from tpext.text import did_you_mean, format_duration

if TYPE_CHECKING:
    from tpext.engine.database import Database

_FAR = 2**62


class Window(NamedTuple):
    """From one time up to, but not including, another."""

    from_ts: int = -_FAR
    to_ts: int = _FAR


def choose(database: "Database", phase: str | None, start: int | None, end: int | None) -> Window:
    """`start` and `end` count from the start of the phase, or else of the trace."""
    if phase is None and start is None and end is None:
        return Window()
    [(zero, last)] = database.rows("SELECT start_ts, end_ts FROM trace_bounds")
    whole = Window(zero, last + 1) if phase is None else _phase(database, phase, last + 1)
    length = whole.to_ts - whole.from_ts
    if start is not None and start >= length:
        raise Error(
            f"{database.name}: --from lies past the end; it counts from the start of "
            f"{phase or 'the trace'}, which lasts {format_duration(length)}"
        )
    return Window(whole.from_ts + (start or 0), whole.from_ts + min(length, length if end is None else end))


def _phase(database: "Database", name: str, trace_end: int) -> Window:
    """From the first phase of that name to the last."""
    spans = database.rows(
        "SELECT name, min(ts), max(CASE WHEN dur < 0 THEN $trace_end ELSE ts + greatest(dur, 1) END)"
        " FROM phase GROUP BY name ORDER BY 2, 1",
        trace_end=trace_end,
    )
    windows = {found: Window(start, end) for found, start, end in spans if found is not None}
    if name not in windows:
        known = ", ".join(list(windows)[:6]) + ", ..." * (len(windows) > 6)
        hint = did_you_mean(name, windows) or f"; it has {known or 'none'}"
        raise Error(f"{database.name}: there is no phase {name}{hint}")
    return windows[name]
