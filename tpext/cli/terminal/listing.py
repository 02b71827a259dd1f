"""The analyses of a library, in words."""

import textwrap

from tpext.base.text import printable
from tpext.query.library import Analysis, Library, Parameter
from tpext.query.script import all_parameters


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
