"""tpext info"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tpext.cli import common
from tpext.summary import facts
from tpext.text import format_duration, printable

if TYPE_CHECKING:
    from tpext.engine.database import Database
    from tpext.engine.library import Library


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_traces(parser)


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
                summaries.append((database.name, [*facts(database), *_findings(database, session.library)]))
    for index, (name, summary) in enumerate(summaries):
        print("\n" * bool(index) + printable(name))
        width = max(len(label) for label, _ in summary)
        for label, text in summary:
            print(printable(f"  {label:{width}}  {text}"))
    return 0
