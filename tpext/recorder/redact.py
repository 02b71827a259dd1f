"""Takes the queries, fragments and credentials out of URLs, as they often hold tokens.

js/redact.mjs has the same patterns, for the recordings that are made without `tpext record`.
"""

import json
import re
from typing import Any

_CREDENTIALS = r'(?<=://)([^\s/?#"]+@)'
# After an absolute URL, or as `?name=` after a relative one. A stack's `:line:column` and closing punctuation stay.
_QUERY = r"""(://[^\s?#"<>]*(?=[?#])|[\w/](?=\?[\w%.~-]+=))([^\s"<>]+?)(?=(?::\d+:\d+)?[)',.:]*(?:[\s"<>]|$))"""
_BINARY = re.compile(rb"[\0-\x1f]")
_SUSPECT = re.compile(rb"://[^\s/]*@|://[!-~]*#|\?")


def text(given: str) -> str:
    return re.sub(_QUERY, r"\1", re.sub(_CREDENTIALS, "", given))


def json_line(line: str) -> str:
    if "://" not in line and "?" not in line:
        return line
    return json.dumps(_value(json.loads(line)), separators=(",", ":"), ensure_ascii=False)


def _value(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _value(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_value, value))
    return text(value) if isinstance(value, str) else value


def protobuf(data: bytearray) -> None:
    """Overwrites those parts with `_`, since each message states the length of what it holds."""
    _blank(data, 0, len(data))


def _blank(data: bytearray, start: int, end: int) -> None:
    if not _SUSPECT.search(data, start, end):
        return
    try:
        parts = _parts(data, start, end)
    except (ValueError, IndexError):  # not a message, so a string
        for pattern, group in ((_CREDENTIALS, 1), (_QUERY, 2)):
            for match in re.finditer(pattern.encode(), data[start:end]):
                data[start + match.start(group) : start + match.end(group)] = b"_" * len(match[group])
    else:
        for part in parts:
            _blank(data, *part)


def _parts(data: bytearray, at: int, end: int) -> list[tuple[int, int]]:
    """Where a message's strings and inner messages lie. Raises ValueError if the bytes are no message."""
    if not _BINARY.search(data, at, end):  # text can happen to parse as one
        raise ValueError
    parts = []
    while at < end:
        tag, at = _varint(data, at)
        match tag & 7:
            case 0:
                _, at = _varint(data, at)
            case 1 | 5:
                at += 8 if tag & 7 == 1 else 4
            case 2:
                size, at = _varint(data, at)
                parts.append((at, at := at + size))
            case _:
                raise ValueError
    if at > end:
        raise ValueError
    return parts


def _varint(data: bytearray, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] > 127:
        value, shift, at = value | (data[at] & 127) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1
