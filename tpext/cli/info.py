"""tpext info"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tpext.cli import common
from tpext.text import format_duration, printable

if TYPE_CHECKING:
    from tpext.engine.database import Database
    from tpext.engine.library import Library

_COUNTED = {
    "slices": "slice",
    "queues": "gpu_queue",
    "stages": "gpu_render_stage",
    "launches": "host_launch",
    "launch links": "correlation_edge",
    "sync edges": "sync_edge",
    "buffers": "gpu_buffer",
    "phases": "phase",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_traces(parser)


def _summary(database: "Database") -> Iterator[tuple[str, str]]:
    rows = database.rows

    def fact(name: str) -> str:
        found = rows(f"SELECT str_value FROM metadata WHERE name = '{name}' ORDER BY trace_id")
        return ", ".join(dict.fromkeys(value for (value,) in found))

    yield "source", f"{fact('tpext_source')}, read by the {fact('tpext_decoder')} decoder"
    yield "length", format_duration(rows("SELECT end_ts - start_ts FROM trace_bounds")[0][0])
    for number, name in rows("SELECT gpu, name FROM gpu WHERE name IS NOT NULL ORDER BY ugpu"):
        yield f"GPU {number}", name
    for label, table in _COUNTED.items():
        yield label, f"{rows(f'SELECT count(*) FROM {table}')[0][0]:,}"
    for evidence, method, count in rows(
        "SELECT evidence, method, count(*) FROM correlation_edge GROUP BY ALL ORDER BY ALL"
    ):
        yield "links", f"{count:,} {evidence}, by {method}"
    clocks = """SELECT status, count(*), max(abs(offset_ns)),
          max(upper_ns - lower_ns) FILTER (status = 'bounded')
        FROM clock_alignment GROUP BY status ORDER BY status"""
    for status, count, shift, spread in rows(clocks):
        shifted = f", shifted by up to {format_duration(shift)}" if shift else ""
        known = f", known to within {format_duration(spread)}" if spread else ""
        yield "GPU clocks", f"{count:,} {status}{shifted}{known}"
    for name, note in rows("SELECT name, note FROM capability WHERE NOT recorded ORDER BY name"):
        yield f"no {name.replace('_', ' ')}", note
    for name, key, value, severity in rows(
        "SELECT name, key, value, severity FROM stats WHERE value <> 0 ORDER BY id"
    ):
        yield severity.replace("_", " "), f"{name}{f' ({key})' if key else ''}: {value:,}"


def _findings(database: "Database", library: "Library") -> Iterator[tuple[str, str]]:
    from tpext.engine.statement import prepare

    top = "SELECT finding, dur, summary, evidence, next_query FROM diagnose LIMIT 3"
    found = database.rows(prepare(library.find(top), library, {}).sql)
    for number, (finding, dur, summary, evidence, next_query) in enumerate(found, 1):
        at_stake = "" if dur is None else f", {format_duration(dur)} at stake"
        yield f"finding {number}", f"{finding}{at_stake}: {summary}"
        yield "", evidence
        yield "", f"next: tpext query {next_query} TRACE"
    if not found:
        yield "findings", "none"


def run(args: argparse.Namespace) -> int:
    with common.open_session(args) as session:
        summaries = []
        for member in session.databases:
            with member.borrowed() as database:
                summaries.append(
                    (database.name, [*_summary(database), *_findings(database, session.library)])
                )
    for index, (name, summary) in enumerate(summaries):
        print("\n" * bool(index) + printable(name))
        width = max(len(label) for label, _ in summary)
        for label, text in summary:
            print(printable(f"  {label:{width}}  {text}"))
    return 0
