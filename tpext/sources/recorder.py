"""Recordings of WebGPU pages: JSON lines, as schemas/formats/recording.json describes them.

Python only cuts the text into pieces. DuckDB parses the lines, in sql/sources/recorder/.
"""

import re
from collections.abc import Iterator
from decimal import Decimal

from tpext.build.decoded import Decoded
from tpext.decode import Frame, frame_of, rows_of
from tpext.decode.fields import Field, Lift
from tpext.errors import InputError
from tpext.options import Options
from tpext.sources.inputs import Input
from tpext.sources.json.records import Reader

VERSION = 2

_EVENT = rb'"event" *: *"(?:start|create|submit|pass|phase_begin|measure)"'
_LINE = re.compile(rb"(?:^|[\r\n])[ \t]*\{[^{}\r\n]*" + _EVENT)
# The lines as one JSON array, or each spread over several lines, as jq writes them.
_RESHAPED = re.compile(rb"\s*(?:(\[)\s*\{|\{[ \t]*[\r\n])[^{}]*" + _EVENT)
_SPAN_FIELDS: list[Field] = [
    ("event", ("event",), Lift.TEXT),
    ("start", (), Lift.START),
    ("size", (), Lift.SIZE),
]
_VERSION = re.compile(r'"tpext-recording",\s*"version" *: *(\d{1,9})')
_TIME_ORIGIN = re.compile(r'"time_origin_ms" *: *([0-3]?\d{1,12}(?:\.\d{1,30})?)\s*[,}]')
_PIECE_CHARACTERS = 1 << 20


def claims(file: Input) -> bool:
    return b'"event"' in file.head and bool(_LINE.search(file.head) or _RESHAPED.match(file.head))


def read(file: Input, options: Options) -> Decoded:
    counts = _undo_reshaping(file, options)
    text = file.text()
    if (version := max(map(int, _VERSION.findall(text)), default=VERSION)) > VERSION:
        raise InputError(file.name, f"a recording of version {version}, but this tpext reads up to {VERSION}")
    # The page starts before its workers, so on this zero its times are its performance.now().
    epoch_ns = min((round(Decimal(ms) * 1_000_000) for ms in _TIME_ORIGIN.findall(text)), default=None)
    return Decoded(
        file.name,
        "recorder",
        ("recorder",),
        {
            "piece": pieces(text),
            "zero": frame_of({"epoch_ns": int}, [(epoch_ns,)]),
        },
        counts,
        epoch_ns,
    )


def _undo_reshaping(file: Input, options: Options) -> dict[str, int]:
    """Puts each object back on a line of its own, and gives the counts of what could not be read."""
    if not (opening := _RESHAPED.match(file.head)):
        return {}
    reader, content = Reader(file.name, file.view, options), file.view()
    spans, _ = reader.tokenize(max(opening.end(1), 0), _SPAN_FIELDS, must_close=bool(opening[1]))
    objects = (bytes(content[start : start + size]) for start, size in rows_of(spans, "start", "size"))
    file.replace(b"\n".join(text.translate(None, b"\r\n") for text in objects))
    return reader.counts


def pieces(text: str) -> Frame:
    """Runs of whole lines, each with the number of its first line."""
    return frame_of({"first_line": int, "text": str}, _runs(text))


def _runs(text: str) -> Iterator[tuple[int, str]]:
    start, line = 0, 1
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS)
        piece = text[start : len(text) if end < 0 else end]
        yield line, piece
        start, line = start + len(piece) + 1, line + piece.count("\n") + 1
