"""The parts of an analysis that only some arguments call for.

Every table that a statement names gets built, so what is not needed must leave the text:

    -- if $phase or $by = queue
    ...
    -- else
    ...
    -- end
"""

import re
from collections.abc import Mapping
from typing import Any

_TEST = r"\$(\w+)(?: = (\w+))?"
_MARK = re.compile(rf"\s*-- (?:if (?P<tests>{_TEST}(?: or {_TEST})*)|(?P<word>else|end))\s*")


def keep(sql: str, values: Mapping[str, Any]) -> str:
    """Drops the sections that do not apply. `$name` alone holds unless its value is NULL or false."""
    if "-- if $" not in sql:
        return sql
    kept: list[str] = []
    applies: list[bool] = []
    for line in sql.split("\n"):
        mark = _MARK.fullmatch(line)
        if mark and mark["tests"]:
            applies.append(any(_holds(values.get(name), word) for name, word in re.findall(_TEST, mark["tests"])))
        elif mark and applies:
            applied = applies.pop()
            applies += [not applied] if mark["word"] == "else" else []
        elif all(applies):
            kept.append(line)
    return "\n".join(kept)


def _holds(value: Any, word: str) -> bool:
    return str(value) == word if word else value is not None and value is not False
