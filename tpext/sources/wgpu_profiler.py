"""What wgpu-profiler's `write_chrometrace` writes: GPU times alone, in a fixed layout that is its only mark.

It is not always JSON, as labels are not escaped, so sql/sources/wgpu_profiler/ reads it line by line.
"""

import re
from collections.abc import Iterator

from tpext.base.options import Options
from tpext.build.decoded import Decoded
from tpext.decode import Frame, frame_of
from tpext.sources.inputs import Input

_OPENING = re.compile(rb'\{\s+"traceEvents": \[\s+\{ "pid":\d+, "tid":\d+, "ts":[^,]+, "dur":[^,]+, "ph":"X", "name":"')
_OTHER_EVENT = re.compile(rb'", "(?:cat|args)":|"ph":"[^X]"')
_PIECE_CHARACTERS = 1 << 20


def claims(file: Input) -> bool:
    return bool(_OPENING.match(file.head)) and not _OTHER_EVENT.search(file.head)


def read(file: Input, options: Options) -> Decoded:
    return Decoded(
        file.name, "wgpu-profiler", ("wgpu_profiler",), {"piece": _pieces(file.text())}, has_host_clock=False
    )


def _pieces(text: str) -> Frame:
    """Runs of whole lines, each with the number of its first line."""
    return frame_of({"first_line": int, "text": str}, _runs(text))


def _runs(text: str) -> Iterator[tuple[int, str]]:
    start, line = 0, 1
    while start < len(text):
        end = text.find("\n", start + _PIECE_CHARACTERS)
        piece = text[start : len(text) if end < 0 else end]
        yield line, piece
        start, line = start + len(piece) + 1, line + piece.count("\n") + 1
