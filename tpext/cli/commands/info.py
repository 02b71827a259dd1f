"""tpext info"""

import argparse
from collections.abc import Iterator
from operator import itemgetter
from typing import TYPE_CHECKING

from tpext.base.text import format_duration, printable
from tpext.cli.terminal import flags
from tpext.output.summary import facts

if TYPE_CHECKING:
    from tpext.session import Session

_SHOWN = itemgetter("finding", "dur", "summary", "evidence", "location", "next_query")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)


def _findings(session: "Session") -> Iterator[tuple[str, str]]:
    found = list(session.run("diagnose").records())[:3]
    for number, row in enumerate(found, 1):
        finding, dur, summary, evidence, location, next_query = _SHOWN(row)
        at_stake = "" if dur is None else f", {format_duration(dur)} at stake"
        yield f"finding {number}", f"{finding}{at_stake}: {summary}"
        yield "", evidence + (f", at {location}" if location else "")
        yield "", f"next: tpext query {next_query} TRACE"
    if not found:
        yield "findings", "none"


def run(args: argparse.Namespace) -> int:
    with flags.loaded(args) as session:
        summaries = [(one.fleet.name, [*facts(one), *_findings(one)]) for one in session.each()]
    for index, (name, summary) in enumerate(summaries):
        print("\n" * bool(index) + printable(name))
        width = max(len(label) for label, _ in summary)
        for label, text in summary:
            print(printable(f"  {label:{width}}  {text}"))
    return 0
