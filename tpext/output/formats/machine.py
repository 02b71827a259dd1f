"""CSV and JSON."""

import csv
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import IO, Any

from tpext.base.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def plain(value: Any) -> Any:
    """The value in JSON's types."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return value.hex() if isinstance(value, bytes) else str(value)


def write_csv(names: Sequence[str], rows: Iterable[Sequence[Any]], out: IO[str], is_terminal: bool = False) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            if value.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(value):
                value = "'" + value
            return printable(value) if is_terminal else value
        if isinstance(value, bool | list | tuple | dict):
            return json.dumps(plain(value))
        return value.hex() if isinstance(value, bytes) else value

    writer = csv.writer(_LineFeeds(out))
    writer.writerow(map(cell, names))
    writer.writerows(map(cell, row) for row in rows)


class _LineFeeds:
    """csv quotes a carriage return only if lines end with one. So they do, and it comes off here."""

    def __init__(self, out: IO[str]) -> None:
        self._out = out

    def write(self, line: str) -> None:
        self._out.write(line[:-2] + "\n")


def write_json(names: Sequence[str], rows: Iterable[Sequence[Any]], out: IO[str], as_lines: bool) -> None:
    keys = _unique(names)
    objects = (json.dumps(dict(zip(keys, map(plain, row), strict=True))) for row in rows)
    if as_lines:
        out.writelines(text + "\n" for text in objects)
        return
    separator = "[\n"
    for text in objects:
        out.write(separator + text)
        separator = ",\n"
    out.write("[]\n" if separator == "[\n" else "\n]\n")


def _unique(names: Sequence[str]) -> list[str]:
    """A repeated column name gets a number, since an object would keep only one of them."""
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        key = name
        while key in keys or (key != name and key in names):
            seen[name] += 1
            key = f"{name}_{seen[name]}"
        keys.append(key)
    return keys
