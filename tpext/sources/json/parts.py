"""Tokenizes a large text in parts, on all cores, with the result that one pass would give.

Each part starts where a record seems to. That is a guess, as the place may lie inside a string or a list of
arguments. It holds if the part before leaves off just there. If not, the part is read again from the right place.
"""

import re
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from tpext.base.options import Options
from tpext.decode import Frame, core
from tpext.decode.fields import Field, Tally
from tpext.process.threads import ahead

Content = bytes | memoryview

PART_BYTES = 4 << 20


class Layout(NamedTuple):
    tokenize: Callable[[Content, int, int, list[Field], int], tuple[Frame, bytes]]
    before_record: re.Pattern[bytes]


RECORDS = Layout(core.tokenize, re.compile(rb'\}[\s,]*(?=\{\s*")'))
LINES = Layout(core.tokenize_lines, re.compile(rb"\n"))


def tokenize(
    content: Callable[[], Content], layout: Layout, start: int, fields: list[Field], options: Options
) -> tuple[Frame, Tally]:
    """Each part calls `content` itself, so only the stretches of a file that are being read are in memory."""
    size, reached = len(content()), start

    def read(first: int, stop: int) -> tuple[Frame, Tally]:
        frame, packed = layout.tokenize(content(), first, min(stop, size), fields, options.limits.nesting)
        return frame, Tally.unpack(packed)

    def guess(place: int) -> int:
        found = place < size and layout.before_record.search(content(), place, place + PART_BYTES)
        return found.end() if found else place

    def part(place: int) -> tuple[int, int, Frame, Tally]:
        first, stop = start if place == start else guess(place), guess(place + PART_BYTES)
        return first, stop, *read(first, stop)

    places = range(start, max(size, start + 1), PART_BYTES)
    unread = (place for place in places if place + 2 * PART_BYTES > reached)  # one record may span many parts
    with closing(ahead(part, unread, min(options.cores, len(places)))) as parts:
        *_, whole, tally = next(parts)
        for first, stop, frame, own in parts:
            if tally.is_closed or tally.is_too_deep or tally.next == size:
                break
            if first != tally.next:
                frame, own = read(tally.next, stop)
            core.append(whole, frame, tally.taken)
            tally = tally.then(own)
            options.progress.done[0] = reached = tally.next
    return whole, tally
