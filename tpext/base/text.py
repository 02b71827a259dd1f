"""Values to and from text that people read, type or save."""

import io
import json
import re
from collections.abc import Iterable
from decimal import Decimal

BAD_BYTE = "\N{REPLACEMENT CHARACTER}"

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9, "min": 60 * 10**9}
_BYTES = {"b": 1} | {
    prefix + suffix: base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for suffix, base in (("b", 1000), ("", 1000), ("ib", 1024))
}
_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+))\s*([^\d\s]*)\s*")
# Control characters, and those that reorder text or break a line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def _parse(text: str, units: dict[str, int]) -> int | None:
    match = _QUANTITY.fullmatch(text.lower())
    if not match or (match[2] and match[2] not in units):
        return None
    return round(Decimal(match[1]) * units.get(match[2], 1))


def parse_duration(text: str) -> int | None:
    """Nanoseconds from text like `1.5ms`, `-2 s` or `300`; None if it is no duration."""
    return _parse(text, _NANOSECONDS)


def parse_bytes(text: str) -> int | None:
    """Bytes from text like `2GB`, `512 MiB` or `300`; None if it is no size."""
    return _parse(text, _BYTES)


def _scaled(value: int | float, units: tuple[str, ...]) -> str:
    power = 0
    while power + 1 < len(units) and abs(value) >= 999.5 * 1000**power:
        power += 1
    scaled = value / 1000**power
    decimals = 0 if not power or abs(scaled) >= 99.95 else 1 if abs(scaled) >= 9.995 else 2
    return f"{scaled:.{decimals}f} {units[power]}"


def format_duration(nanoseconds: int | float) -> str:
    return _scaled(nanoseconds, ("ns", "us", "ms", "s"))


def format_bytes(size: int | float) -> str:
    return _scaled(size, ("B", "kB", "MB", "GB", "TB"))


def printable(text: str) -> str:
    """The text with everything that a terminal would obey written as an escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion to append to a message, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f"; did you mean {close[0]}?" if close else ""


def decode_text(content: bytes | memoryview, errors: str = "replace") -> str:
    """Saved text, in any of JSON's encodings and with any line ends. By default a bad byte becomes `BAD_BYTE`."""
    return io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(bytes(content[:4])), errors).read()
