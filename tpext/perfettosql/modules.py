"""Our versions of Perfetto's standard library, in sql/perfettosql/modules/."""

import re
from functools import cache

from tpext.base.errors import QueryError
from tpext.base.resources import SQL
from tpext.base.text import did_you_mean

# What every query may use without INCLUDE.
PRELUDE = "prelude"

_DEFINED = re.compile(r"^CREATE PERFETTO \w+ (\w+)", re.M)


@cache
def sources() -> dict[str, str]:
    return {path.stem: path.read_text("utf-8") for path in sorted((SQL / "perfettosql" / "modules").glob("*.sql"))}


@cache
def providers() -> dict[str, str]:
    """The module that defines each name."""
    return {name: module for module, text in sources().items() for name in _DEFINED.findall(text)}


def matching(pattern: str) -> list[str]:
    """The modules that INCLUDE means by `a.b` or `a.*`."""
    names = [name for name in sources() if name != PRELUDE]
    found = [name for name in names if name == pattern or (pattern[-1] == "*" and name.startswith(pattern[:-1]))]
    if not found:
        hint = did_you_mean(pattern, names, cutoff=0.85) or f"; it has {', '.join(names)}"
        raise QueryError(f"PerfettoSQL in tpext has no module {pattern}{hint}")
    return found
