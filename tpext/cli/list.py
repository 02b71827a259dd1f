"""tpext list"""

import argparse
import textwrap

from tpext.cli import common
from tpext.engine.library import Analysis, Library, Parameter
from tpext.engine.statement import all_parameters
from tpext.errors import QueryError
from tpext.text import did_you_mean, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="an analysis to describe in full")
    common.add_library_argument(parser)


def overview(library: Library) -> list[str]:
    width = max(map(len, library.names()))
    return [printable(f"{name:{width}}  {library.get(name).question}".rstrip()) for name in library.names()]


def _parameter_line(name: str, parameter: Parameter) -> str:
    choices = f" ({', '.join(parameter.choices)})" if parameter.choices else ""
    default = f" = {parameter.default}" if parameter.default not in (None, "NULL") else ""
    return f"{name}{choices}{default}: {parameter.meaning}"


def describe(analysis: Analysis, library: Library) -> str:
    sections = {
        "parameters": [
            _parameter_line(name, parameter) for name, parameter in all_parameters(analysis, library).items()
        ],
        "columns": [
            f"{name}{f' ({column.unit})' if column.unit else ''}: {column.meaning}"
            for name, column in analysis.columns.items()
        ],
        "limits": analysis.limits,
    }
    lines = [
        f"{analysis.name}: {analysis.question}",
        *([f"A row is {analysis.row}."] if analysis.row else []),
    ]
    for title, entries in sections.items():
        lines += ["", f"{title}:"] if entries else []
        for entry in entries:
            lines += textwrap.wrap(entry, 100, initial_indent="  ", subsequent_indent="      ")
    return "\n".join(map(printable, lines))


def run(args: argparse.Namespace) -> int:
    library = Library(args.library)
    if args.name:
        name = args.name.lower().removesuffix(".sql")
        if name not in library.names():
            raise QueryError(f"there is no analysis {name}{did_you_mean(name, library.names())}")
        print(describe(library.get(name), library))
        return 0
    print("\n".join(overview(library)))
    return 0
