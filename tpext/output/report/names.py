"""Text from a trace, as a report holds it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix

from tpext.base.text import printable
from tpext.output.formats.table import bare, shorten

_LONGEST_TEXT = 400
_LONGEST_LABEL = 56
_LONGEST_HEAD = 30
_ALIKE = 36  # names that are cut, and share this many characters, read alike


@lru_cache(4096)
def text_of(name: str | None, most: int = _LONGEST_TEXT) -> str:
    """Safe to encode, and of bounded length."""
    return shorten(printable(name), most) if name else "(no name)"


def labels_of(names: Sequence[str | None]) -> list[str]:
    """Short names for the rows of one table. Of those that begin alike, each keeps its head and where it differs."""
    whole = [printable(name or "") for name in names]

    def label(name: str) -> str:
        short, others = text_of(name, _LONGEST_LABEL), set(whole) - {name}
        form = str if bare(name) in map(bare, others) else bare  # only namespaces or arguments may differ
        own = form(name)
        shared = max((len(commonprefix([own, form(other)])) for other in others), default=0)
        if form is bare and (shared < _ALIKE or not short.endswith("...")) or short == name:
            return short
        head = re.split(r"[<(]", bare(name))[0][:_LONGEST_HEAD]
        # From the start of the word that differs, unless that is a long way back.
        start = min(shared - len(re.split(r"[\W_]", own[:shared])[-1][-12:]), len(own) - 12)
        rest = own[max(start, 0) :]
        room = _LONGEST_LABEL - len(head)
        return f"{head}...{rest[:room]}{'...' * (len(rest) > room)}"

    return list(map(label, whole))
