"""Tables for people: plain text and Markdown, with units and shortened names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, compress, islice
from typing import IO, Any

from tpext.text import format_bytes, format_duration, printable

# Column widths are taken from this many rows, so that a long result streams.
_SAMPLE_ROWS = 2000
_WIDEST_NAME, _NARROWEST_NAME = 60, 24
_GAP = "  "
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])")
_CPP_NOISE = re.compile(r"^void |\(anonymous namespace\)::")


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
            name = re.sub(r"(?:\w+::)+", "", name)
    if _width(name) <= width:
        return name
    while _width(name := name[: width - 3]) > width - 3:
        name = name[:-1]
    return name + "..."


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


def _cells(row: Sequence[Any], units: Sequence[str | None], widest: int) -> list[str]:
    """Only columns of unit `name`, or of no known unit, are shortened; `text` is prose and stays whole."""
    cells = (format_value(value, unit) for value, unit in zip(row, units, strict=True))
    return [shorten(cell, widest) if unit in (None, "name") else cell for cell, unit in zip(cells, units, strict=True)]


def write_table(
    names: Sequence[str],
    units: Sequence[str | None],
    rows: Iterable[Sequence[Any]],
    out: IO[str],
    terminal_width: int | None = None,
) -> None:
    rest = iter(rows)
    sample = list(islice(rest, _SAMPLE_ROWS))
    header = [printable(name) for name in names]
    to_right = [_is_numeric(sample, column) for column in range(len(names))]
    in_line = [True] * len(names)

    def measure(widest: int) -> list[int]:
        lines = [header, *(_cells(row, units, widest) for row in sample)]
        return [max(map(_width, column)) for column in compress(zip(*lines, strict=True), in_line)]

    widest = max(_WIDEST_NAME, (terminal_width or 0) // max(len(names), 1))
    is_too_wide = terminal_width and sum(width + len(_GAP) for width in measure(widest)) > terminal_width
    if (is_too_wide or units.count("text") > 1) and set(units) != {"text"}:
        in_line = [unit != "text" for unit in units]
    widths = measure(widest)
    to_right = list(compress(to_right, in_line))
    if terminal_width and (excess := sum(widths) + len(_GAP) * len(widths) - terminal_width) > 0:
        long_columns = sum(width > _NARROWEST_NAME for width in widths) or 1
        widest = max(_NARROWEST_NAME, min(widest, max(widths)) - -(-excess // long_columns))
        widths = measure(widest)

    def line(cells: Sequence[str]) -> str:
        pads = (" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True))
        padded = (pad + cell if right else cell + pad for cell, pad, right in zip(cells, pads, to_right, strict=True))
        return _GAP.join(padded).rstrip() + "\n"

    out.write(line(list(compress(header, in_line))))
    out.write(line(["-" * min(width, terminal_width or width, 100) for width in widths]))
    for row in chain(sample, rest):
        cells = _cells(row, units, widest)
        out.write(line(list(compress(cells, in_line))))
        if not all(in_line):
            prose = (pair for pair, fits in zip(zip(header, cells, strict=True), in_line, strict=True) if not fits)
            out.writelines(_paragraph(name, cell, terminal_width) for name, cell in prose if cell)


def _paragraph(name: str, text: str, width: int | None) -> str:
    """Prose that is too wide for its row goes below it."""
    import textwrap

    labelled = f"    {name}: {text}"
    return (textwrap.fill(labelled, width, subsequent_indent=" " * 6) if width else labelled) + "\n"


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
    out.writelines(line(map(escape_markdown, _cells(row, units, _WIDEST_NAME))) for row in chain(sample, rest))
