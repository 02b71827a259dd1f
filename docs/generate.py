"""Writes the reference pages from schemas/, sql/ and the commands' help: `python docs/generate.py`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tpext.build import contract
from tpext.cli import COMMANDS, command_parser
from tpext.cli.repl import commands as shell
from tpext.query.library import Library
from tpext.query.script import all_parameters

NOTICE = "<!-- Written by docs/generate.py; change its sources instead. -->"
WINDOW = ("phase", "from_ts", "to_ts")


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def tables_page() -> Iterator[str]:
    yield "# Tables"
    yield (
        "Ids, timestamps, durations, bytes and integers are `BIGINT`. Times are nanoseconds on the trace's "
        "clock, and a `dur` of -1 means that the span never ended. A trace's 64-bit ids keep their bits, so "
        "large ones are negative. Some rows [differ from trace_processor's]"
        "(../query/perfettosql.md#differences-from-trace_processor)."
    )
    for found in contract.public_tables().values():
        yield f"## {found.name}\n\n{found.meaning}"
        yield table(("column", "type", "meaning"), ((f"`{c.name}`", c.kind, c.meaning) for c in found.columns))
    yield "## Names in stats"
    yield table(("name", "severity", "meaning"), ((f"`{n}`", *rest) for n, *rest in contract.stats().values()))


def analyses_page() -> Iterator[str]:
    library = Library()
    yield "# Analyses"
    yield (
        "Run one with `tpext query NAME TRACE --param name=value`, or read it in SQL as `FROM NAME`. Those "
        "marked *windowed* also take `phase`, `from_ts` and `to_ts`, which are the flags `--phase`, `--from` "
        "and `--to`. See also [the glossary](../glossary.md) and [the methods](../methods/timing.md)."
    )
    yield table(("analysis", "question"), ((f"[{n}](#{n})", library.get(n).question) for n in library.names()))
    for analysis in map(library.get, library.names()):
        parameters = all_parameters(analysis, library)
        is_windowed = parameters.keys() >= set(WINDOW)
        yield f"## {analysis.name}\n\n{analysis.question} A row is {analysis.row}.{' *Windowed.*' * is_windowed}"
        own = [
            (f"`{name}`", p.default or "", p.meaning + (f": {', '.join(p.choices)}" if p.choices else ""))
            for name, p in parameters.items()
            if not (is_windowed and name in WINDOW)
        ]
        if own:
            yield table(("parameter", "default", "meaning"), own)
        columns = ((f"`{name}`", c.unit or "", c.meaning) for name, c in analysis.columns.items())
        yield table(("column", "unit", "meaning"), columns)
        if analysis.limits:
            yield "\n".join(f"- Limit: {limit}." for limit in analysis.limits)


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Data goes to standard output and all else to standard error. The exit status is 0 when done, 1 for "
        "bad input or a bad query, 2 for bad usage, and [3 or 4](../share/diff.md#limits) for a change past a "
        "`--fail-on` limit. `tpext run` exits as its program does."
    )
    shared: dict[str, tuple[str, list[str]]] = {}
    for command, purpose in COMMANDS.items():
        rows = []
        for group in command_parser(command)._action_groups:
            for action in group._group_actions:
                value = str(action.metavar or "|".join(map(str, action.choices or ())))
                flag = f"`{' '.join([', '.join(action.option_strings), value]).strip()}`"
                if group.title == "loading":
                    shared.setdefault(flag, (action.help or "", []))[1].append(command)
                elif action.dest != "help":
                    rows.append((flag, (action.help or "").replace("%%", "%")))
        yield f"## tpext {command}\n\n{purpose[0].upper()}{purpose[1:]}."
        yield table(("argument", "meaning"), rows)
    yield "## Loading flags"
    yield table(
        ("flag", "meaning", "commands"), ((flag, text, ", ".join(users)) for flag, (text, users) in shared.items())
    )
    yield "## Shell commands"
    usages = ((name, *shell.usage(name)) for name in shell.COMMANDS)
    yield table(("command", "meaning"), ((f"`{f'{name} {given}'.strip()}`", text) for name, given, text in usages))


def pages() -> dict[Path, str]:
    os.environ.pop("TPEXT_LIBRARY", None)
    made = {"tables.md": tables_page(), "analyses.md": analyses_page(), "commands.md": commands_page()}
    folder = Path(__file__).with_name("reference")
    return {folder / name: "\n\n".join([NOTICE, *parts]) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
