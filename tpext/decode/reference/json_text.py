"""JSON's grammar, strict or lenient.

A lenient scan accepts what profilers that paste text together write: stray commas, `inf` and `nan`, and
strings with nothing escaped. Those are taken as they stand, up to the first quote that JSON could follow.
"""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_DEPTH = 2000

SPACE = rb"[ \n\r\t]*+"
_STRING_START = rb'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+'
KEY = re.compile(rb'(%s")%s:%s(?=.)' % (_STRING_START, SPACE, SPACE), re.S)

_SPACE = re.compile(SPACE)
_STRING = re.compile(_STRING_START + rb'("?)')
_ESCAPES = re.compile(rb"(?:\\u....|\\.)+")
_WORD = re.compile(rb"[A-Za-z0-9+.-]*")
_NUMBER = re.compile(rb"(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?)(\d+))?")
_NOT_FINITE = re.compile(rb"-?(?:inf|Infinity|nan|NaN)")
_LITERALS = {b"true": True, b"false": False, b"null": None}


def _closing_quote(closer: bytes, item: bytes) -> re.Pattern[bytes]:
    commas = rb"(?:,%s)" % SPACE
    closed = rb"%s*+\%s%s(?:[,}\]]|\Z)" % (commas, closer, SPACE)
    return re.compile(rb'"(?=%s(?:%s|%s++%s))' % (SPACE, closed, commas, item), re.S)


_CLOSING_QUOTES = {b"}": _closing_quote(b"}", KEY.pattern), b"]": _closing_quote(b"]", rb"[^\]]")}


class Number(NamedTuple):
    text: bytes


class Object(NamedTuple):
    members: list[tuple[bytes, Any]]
    start: int
    size: int


class Array(list[Any]):
    start = size = 0


class Malformed(Exception):
    pass


class TooDeep(Malformed):
    pass


@dataclass
class Scanner:
    """Gives strings as bytes and arrays as lists. After a failure, `at` is `end` if the text ran out."""

    data: bytes
    at: int
    end: int
    is_lenient: bool = False

    def container(self, depth_left: int) -> Any:
        """Reads an object or an array."""
        items = Array()
        start, closer = self.at, b"}" if self.data[self.at] == ord("{") else b"]"
        self.at += 1
        if depth_left <= 0:
            raise TooDeep
        while self._has_next(not items, closer):
            key = self._key() if closer == b"}" else None
            value = self.container(depth_left - 1) if self._peek() in b"{[" else self._scalar(closer)
            items.append(value if key is None else (key, value))
        items.start, items.size = start, self.at - start
        return Object(items, start, items.size) if closer == b"}" else items

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        match = pattern.match(self.data, self.at, self.end)
        assert match
        self.at = match.end()
        return match

    def _peek(self) -> bytes:
        self._match(_SPACE)
        if self.at == self.end:
            raise Malformed
        return self.data[self.at : self.at + 1]

    def _has_next(self, is_first: bool, closer: bytes) -> bool:
        has_comma = False
        while self._peek() == b"," and (self.is_lenient or not (has_comma or is_first)):
            self.at, has_comma = self.at + 1, True
        if self._peek() != closer and (is_first or has_comma):
            return True
        if self._peek() != closer or (has_comma and not self.is_lenient):
            raise Malformed
        self.at += 1
        return False

    def _key(self) -> bytes:
        key = self._string() if self._peek() == b'"' else None
        if key is None or self._peek() != b":":
            raise Malformed
        self.at += 1
        return key

    def _string(self) -> bytes | None:
        match = self._match(_STRING)
        if match[1]:
            return _ESCAPES.sub(_unescape, match[0][1:-1])
        if self.data.startswith(b"\\", self.at, self.end) and self.end - self.at < 6:
            self.at = self.end
        return None

    def _lenient_string(self, closer: bytes) -> bytes | None:
        start, text = self.at + 1, self._string()
        if text is not None and _CLOSING_QUOTES[closer].match(self.data, self.at - 1, self.end):
            return text
        if quote := _CLOSING_QUOTES[closer].search(self.data, start, self.end):
            self.at = quote.end()
            return self.data[start : quote.start()]
        return None

    def _scalar(self, closer: bytes) -> Any:
        if self._peek() == b'"':
            if (text := self._lenient_string(closer) if self.is_lenient else self._string()) is None:
                raise Malformed
            return text
        word = self._match(_WORD)[0]
        if word in _LITERALS:
            return _LITERALS[word]
        if _NUMBER.fullmatch(word) or (self.is_lenient and _NOT_FINITE.fullmatch(word)):
            return Number(word)
        raise Malformed


def _unescape(match: re.Match[bytes]) -> bytes:
    """Half a surrogate pair is U+FFFD."""
    return re.sub("[\ud800-\udfff]", "\ufffd", json.loads(b'"%s"' % match[0])).encode()


def scaled(text: bytes, scale: int) -> int | None:
    """A number times 10^scale, rounded half away from zero. One beyond 2^64 may come out nearer to it."""
    if not (match := _NUMBER.fullmatch(text)):
        return None
    sign, whole, fraction, exponent_sign, exponent = match.groups(b"")
    digits = (whole + fraction).lstrip(b"0")
    shift = int(exponent_sign + (exponent.lstrip(b"0")[:11] or b"0")) + scale - len(fraction)
    point = min(len(digits) + shift, 21)
    if point < 0:
        return 0
    magnitude = (int(digits.ljust(point + 1, b"0")[: point + 1]) + 5) // 10
    return -magnitude if sign else magnitude


def same_bits(value: int) -> int:
    return (value + 2**63) % 2**64 - 2**63
