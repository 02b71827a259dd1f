"""Text from a trace, as a report holds it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from tpext.base.text import printable
from tpext.output.formats.fit import alike
from tpext.output.formats.table import bare, shorten

_LONGEST_TEXT = 400
_LONGEST_LABEL = 56
_HEAD = 24  # names that share so many characters read alike
_AROUND = 10  # what is kept on each side of a difference


@lru_cache(4096)
def text_of(name: str | None, most: int = _LONGEST_TEXT) -> str:
    """Safe to encode, and of bounded length."""
    return shorten(printable(name), most) if name else "(no name)"


def labels_of(names: Sequence[str | None]) -> list[str]:
    """Short names for the rows of one table. One that is cut keeps each place at which it parts from a name like it."""
    whole = {printable(name or "") for name in names}
    bare_names = Counter(map(bare, whole))
    forms = {name: name if bare_names[bare(name)] > 1 else bare(name) for name in whole}

    def label(name: str) -> str:
        own, short = forms[name], text_of(name, _LONGEST_LABEL)
        forks = sorted({alike([own, other]) for other in forms.values() if other != own})
        if short == name or not (forks := [fork for fork in forks if fork >= _HEAD]) or len(own) <= _LONGEST_LABEL:
            return short
        text, end = own[:_HEAD], _HEAD
        for fork in forks:
            start = min(fork, len(own) - 1)
            start -= len(re.split(r"[\W_]", own[:start])[-1][-_AROUND:])  # from the start of its word
            stop = fork + _AROUND * (2 if fork == forks[-1] else 1)
            text, end = text + (own[end:stop] if start <= end + 3 else f"...{own[start:stop]}"), stop
        return text + "..." * (end < len(own))

    return [label(printable(name or "")) for name in names]
