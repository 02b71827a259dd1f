"""The sections of an analysis that only some arguments call for.

Every table that a statement names gets built, so what is not needed must leave the text:

    -- if $phase or $by = queue
    ...
    -- else
    ...
    -- end
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.query.library import Analysis, Parameter

_TEST = r"\$(\w+)(?: = (\w+))?"
_MARK = re.compile(rf"-- (?:if (?P<tests>{_TEST}(?: or {_TEST})*)|else|end)")
# Comments that are meant as marks, right or wrong. Prose like "-- if the queue is empty" is not.
_MEANT_AS_IF = re.compile(r"--\s*(?:(?:if|elif|elsif|else\s*if|unless)\b\W*(?:not\s+)?\$|if \w+ = \w+$)", re.I)
_MEANT_AS_END = re.compile(r"--\s*(?:else|end\s*(?:if)?|fi)\s*[:;]?", re.I)


class _Mark(NamedTuple):
    word: str  # if, else or end
    tests: list[tuple[str, str]]


def keep(analysis: Analysis, declared: Mapping[str, Parameter], values: Mapping[str, Any]) -> str:
    """Its text without the sections that do not apply. `$name` alone holds unless its value is NULL or false."""
    if not (marks := _marks(analysis.sql, analysis.file)):
        return analysis.sql
    known = declared.keys() | values.keys() | sqltext.parameters(analysis.sql)
    kept: list[str] = []
    applies: list[bool] = []
    for number, line in enumerate(analysis.sql.split("\n"), 1):
        mark = marks.get(number)
        if mark is None:
            kept += [line] if all(applies) else []
        elif mark.word == "if":
            for name, word in mark.tests:
                if name not in known:
                    raise _error(analysis.file, number, f"there is no parameter {name}")
                if word and name in declared and (choices := declared[name].choices) and word not in choices:
                    raise _error(analysis.file, number, f"{name} is one of {', '.join(choices)}, never {word}")
            applies.append(any(_holds(values.get(name), word) for name, word in mark.tests))
        elif mark.word == "else":
            applies[-1] = not applies[-1]
        else:
            applies.pop()
    return "\n".join(kept)


@lru_cache(maxsize=512)
def _marks(sql: str, file: str) -> dict[int, _Mark]:
    """By line. In typed SQL without an `-- if`, a line `-- end` is only code that was commented out."""
    comments = list(sqltext.comment_lines(sql))
    if not file and not any(_MEANT_AS_IF.match(comment) for _, comment in comments):
        return {}
    marks: dict[int, _Mark] = {}
    opened: list[tuple[int, str]] = []
    for number, comment in comments:
        if not (_MEANT_AS_IF.match(comment) or _MEANT_AS_END.fullmatch(comment)):
            continue
        if not (match := _MARK.fullmatch(comment)):
            forms = "`-- if $name`, `-- if $name = word or $other`, `-- else` and `-- end`"
            raise _error(file, number, f"`{comment}` is none of {forms}")
        word = comment.split()[1]
        if word != "if" and (not opened or opened.pop()[1] == word):
            raise _error(file, number, f"`{comment}` belongs to no `-- if`")
        opened += [] if word == "end" else [(number, word)]
        marks[number] = _Mark(word, re.findall(_TEST, match["tests"] or ""))
    if opened:
        raise _error(file, opened[-1][0], "this section has no `-- end`")
    return marks


def _error(file: str, line: int, cause: str) -> QueryError:
    return QueryError(f"{file}:{line}: {cause}" if file else f"line {line}: {cause}")


def _holds(value: Any, word: str) -> bool:
    return str(value) == word if word else value is not None and value is not False
