"""Tables for people: plain text and Markdown, with units and shortened names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cache
from itertools import chain, islice
from typing import IO, Any

from tpext.base.text import format_bytes, format_duration, printable
from tpext.output.formats.fit import GAP, WIDEST_NAME, fit

# Column widths are taken from this many rows, so that a long result streams.
_SAMPLE_ROWS = 2000
_LEAST_NAME = 8
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])")
_CPP_NOISE = re.compile(r"^void |\(anonymous namespace\)::")
_NAMESPACES = re.compile(r"(?:\w+::)+")


def format_value(value: Any, unit: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float | Decimal):
        return printable(str(value))
    number = float(value) if isinstance(value, Decimal) else value
    if unit == "ns":
        return format_duration(number)
    if unit == "ts":  # to the microsecond, and never later than it was, so that --from takes it in
        return f"{number // 1000 / 1e3:+.3f} ms" if abs(number) < 1e10 else f"{number // 1000 / 1e6:+.6f} s"
    if unit in ("bytes", "bytes_per_s"):
        return format_bytes(number) + "/s" * (unit != "bytes")
    if unit == "share":
        return f"{number:.1%}"
    if unit == "count":
        return f"{number:,}" if isinstance(number, int) else f"{number:,.1f}"
    return str(value) if not isinstance(value, float) or abs(value) >= 1e6 else f"{value:.6g}"


def shorten(name: str, width: int) -> str:
    """Fits a name into `width` cells. A C++ kernel loses its return type, arguments and namespaces first."""
    if len(name) > width and ("::" in name or "<" in name):
        name = _without_arguments(_CPP_NOISE.sub("", name))
        if len(name) > width:
            name = _NAMESPACES.sub("", name)
    if _width(name) <= width:
        return name
    while _width(name := name[: width - 3]) > width - 3:
        name = name[:-1]
    return name + "..."


def bare(name: str) -> str:
    """A C++ kernel without its return type, arguments and namespaces."""
    return _NAMESPACES.sub("", _without_arguments(_CPP_NOISE.sub("", name))) if "::" in name or "<" in name else name


def _without_arguments(name: str) -> str:
    depth = 0
    for at in range(len(name) - 1, 0, -1):
        depth += (name[at] == ")") - (name[at] == "(")
        if depth <= 0:
            return name[:at] if name[at] == "(" and name[at - 1] != " " else name
    return name


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _is_numeric(rows: Sequence[Sequence[Any]], column: int) -> bool:
    return any(isinstance(row[column], int | float | Decimal) and not isinstance(row[column], bool) for row in rows)


def _fitted(cell: str, unit: str | None, widest: int) -> str:
    """Only names, paths and text of no known unit are shortened; `text` is prose and stays whole."""
    if unit == "path" and len(cell) > widest:
        return "..." + cell[len(cell) - widest + 3 :]
    return shorten(cell, widest) if unit in (None, "name") else cell


def _cells(row: Sequence[Any], units: Sequence[str | None], widest: int) -> list[str]:
    return [
        _fitted(format_value(value, unit), unit, widest)
        if isinstance(value, str | list | dict)
        else format_value(value, unit)
        for value, unit in zip(row, units, strict=True)
    ]


def write_table(
    names: Sequence[str],
    units: Sequence[str | None],
    rows: Iterable[Sequence[Any]],
    out: IO[str],
    width: int | None = None,
    minor: Sequence[str] = (),
) -> None:
    """The columns of `minor` are left out, in that order, until the table fits."""
    rest = iter(rows)
    sample = list(islice(rest, _SAMPLE_ROWS))
    header = [printable(name) for name in names]
    to_right = [_is_numeric(sample, column) for column in range(len(names))]

    @cache
    def measure(widest: int) -> list[int]:
        lines = [header, *(_cells(row, units, max(widest, _LEAST_NAME)) for row in sample)]
        return [max(map(_width, column)) for column in zip(*lines, strict=True)]

    layout = fit(units, measure, width, [names.index(name) for name in dict.fromkeys(minor) if name in names])
    widths = measure(layout.widest)

    def line(cells: Sequence[str]) -> str:
        pads = {column: " " * (widths[column] - _width(cells[column])) for column in layout.in_line}
        return (
            GAP.join(pad + cells[at] if to_right[at] else cells[at] + pad for at, pad in pads.items()).rstrip() + "\n"
        )

    out.write(line(header))
    out.write(line(["-" * min(own, width or 100) for own in widths]))
    for row in chain(sample, rest):
        cells = _cells(row, units, layout.widest)
        out.write(line(cells))
        out.writelines(paragraph(f"    {header[at]}: {cells[at]}", width, 6) for at in layout.below if cells[at])
    if layout.left_out:
        left_out = ", ".join(header[column] for column in layout.left_out)
        out.write(paragraph(f"(left out: {left_out}; --wide or another format shows all)", width, 1))


def paragraph(text: str, width: int | None, indent: int) -> str:
    """Lines after the first are indented."""
    import textwrap

    return (
        textwrap.fill(text, width, subsequent_indent=" " * indent, break_on_hyphens=False) if width else text
    ) + "\n"


def escape_markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda match: "&lt;" if match[0] == "<" else "\\" + match[0], text)


def write_markdown(
    names: Sequence[str], units: Sequence[str | None], rows: Iterable[Sequence[Any]], out: IO[str]
) -> None:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    rest = iter(rows)
    sample = list(islice(rest, _SAMPLE_ROWS))
    out.write(line(escape_markdown(printable(name)) for name in names))
    out.write(line("---:" if _is_numeric(sample, column) else "---" for column in range(len(names))))
    out.writelines(line(map(escape_markdown, _cells(row, units, WIDEST_NAME))) for row in chain(sample, rest))
