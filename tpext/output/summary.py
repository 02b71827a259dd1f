"""What a trace holds and how far it can be trusted, for `tpext info` and for a notebook."""

from collections.abc import Iterator
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any

from tpext.base.text import format_duration, printable

if TYPE_CHECKING:
    from tpext.session import Session

_MOST_SHOWN = 5
_COUNTS = {
    "slices": "SELECT count FROM _slice_extent",
    "queues": "SELECT count(*) FROM _queue_kind",
    "stages": "SELECT count(*) FROM _unsorted_stage",
    "launches": "SELECT count(*) FROM _unsorted_launch",
    "launch links": "SELECT count(*) FROM _unsorted_link",
    "sync edges": "SELECT count(*) FROM sync_edge",
    "buffers": "SELECT count(*) FROM gpu_buffer",
    "phases": "SELECT count(*) FROM phase",
}
_SEVERITIES = {"data_loss": "data loss", "info": "note"}
# No analysis reads flows, so what is odd about them is left to `stats`.
_STATS = """SELECT severity, coalesce(description, name) AS words, sum(value),
      list(DISTINCT key ORDER BY key) FILTER (key IS NOT NULL)
    FROM _told_stats WHERE NOT (severity = 'info' AND prefix(name, 'flow_'))
    GROUP BY severity, words ORDER BY list_position(['error', 'data_loss', 'notice', 'info'], severity), words"""


def facts(session: "Session") -> Iterator[tuple[str, str]]:
    """Labels and their texts, for a session on one trace."""
    from tpext.build.notices import in_words

    def rows(sql: str) -> list[tuple[Any, ...]]:
        return session.timelines[0].rows(sql)

    sources = rows("SELECT str_value FROM metadata WHERE name = 'tpext_source' ORDER BY trace_id")
    yield "source", ", ".join(dict.fromkeys(source for (source,) in sources))
    yield "length", format_duration(rows("SELECT end_ts - start_ts FROM trace_bounds")[0][0])
    for number, name in rows("SELECT gpu, name FROM gpu WHERE name IS NOT NULL ORDER BY ugpu"):
        yield f"GPU {number}", name
    [counts] = rows(f"SELECT {', '.join(f'({query})' for query in _COUNTS.values())}")
    yield from ((label, f"{count:,}") for label, count in zip(_COUNTS, counts, strict=True))
    for evidence, method, count in rows(
        "SELECT evidence, method, count(*) FROM _unsorted_link GROUP BY ALL ORDER BY ALL"
    ):
        yield "links", f"{count:,} {evidence}, by {method}"
    # A recording's GPU counts from a zero of its own, so its offset says nothing.
    clocks = """SELECT status, count(*), max(abs(offset_ns)) FILTER (NOT starts_with(domain, 'WebGPU queue')),
          max(upper_ns - lower_ns) FILTER (status = 'bounded')
        FROM clock_alignment GROUP BY status ORDER BY status"""
    for status, count, shift, spread in rows(clocks):
        shifted = f", shifted by up to {format_duration(shift)}" if shift else ""
        known = f", known to within {format_duration(spread)}" if spread else ""
        yield "GPU clocks", f"{count:,} {status}{shifted}{known}"
    for name, note in rows("SELECT name, note FROM capability WHERE NOT recorded ORDER BY name"):
        yield f"no {name.replace('_', ' ')}", note
    for severity, description, value, keys in rows(_STATS):
        kinds = f": {', '.join(keys[:_MOST_SHOWN])}{', ...' * (len(keys) > _MOST_SHOWN)}" if keys else ""
        yield _SEVERITIES.get(severity, severity), in_words(description, value) + kinds


def html(session: "Session") -> str:
    """A table for each of the first few traces."""

    def cell(tag: str, text: str) -> str:
        return f'<{tag} style="text-align: left">{escape(printable(text))}</{tag}>'

    tables = []
    for one in islice(session.each(), _MOST_SHOWN):
        lines = "".join(f"<tr>{cell('th', label)}{cell('td', text)}</tr>" for label, text in facts(one))
        tables.append(f"<table>{cell('caption', one.fleet.name)}{lines}</table>")
    if len(session.timelines) > _MOST_SHOWN:
        tables.append(f"<p>and {len(session.timelines) - _MOST_SHOWN:,} more; <code>trace_info</code> lists them</p>")
    # The class keeps a notebook from reading dollar signs in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(tables)}</div>'
