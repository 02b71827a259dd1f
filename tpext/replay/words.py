"""Values as they stand in a sentence. sql/blocks/words.sql words them alike."""

import re
from typing import Any

_KERNEL = re.compile(r"^void |\w<.*>\(")
_LONGEST_NAME = 60


def _sized(amount: float, units: tuple[str, str, str, str]) -> str:
    for power, unit in enumerate(units[:3]):
        if abs(amount) < 999.5 * 1000**power:
            return f"{amount / 1000**power:{'.3g' if power else '.0f'}} {unit}"
    return f"{amount / 1e9:.2f} {units[3]}"


def duration(ns: float) -> str:
    return _sized(ns, ("ns", "us", "ms", "s"))


def _short_name(name: str) -> str:
    """A C++ kernel loses its return type, namespaces and arguments."""
    if _KERNEL.search(name) and (function := re.search(r"(\w+)[<(]", name.replace("(anonymous namespace)::", ""))):
        name = function[1]
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def worded(value: Any, name: str, noun: str | None, plural: str | None) -> str:
    """The last word of a value's name gives its unit. With a noun it is a count."""
    unit = name.rpartition("_")[2]
    if unit in ("name", "target", "example"):
        return "an unnamed slice" if value is None else _short_name(str(value))
    if value is None or isinstance(value, str):
        return "unknown" if value is None else value
    if noun:
        return f"{value:,} {noun if value == 1 else plural or noun + 's'}"
    if unit in ("dur", "bytes"):
        return duration(value) if unit == "dur" else _sized(value, ("B", "kB", "MB", "GB"))
    return f"{value:.0%}" if unit == "share" else f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
