"""PerfettoSQL as text: bracketed lists and macro calls. Nothing here imports a parser."""

import re
from collections.abc import Callable

from tpext.base.errors import QueryError
from tpext.base.sqltext import masked

_MACRO_CALL = re.compile(r"\b([A-Za-z_]\w*)\s*!\s*\(")
_DEEPEST_MACRO = 50

# From the text of a call's arguments to the text that replaces the call.
Macro = Callable[[list[str]], str]


def bracketed(sql: str, start: int = 0) -> tuple[list[str], int]:
    """The items between the bracket at `start` and its partner, and the position after that."""
    items, depth, item_start = [], 0, start + 1
    for mark in re.compile(r"[(),]").finditer(masked(sql), start):
        depth += {"(": 1, ")": -1}.get(mark[0], 0)
        if not depth or (depth == 1 and mark[0] == ","):
            items.append(sql[item_start : mark.start()].strip())
            item_start = mark.end()
        if not depth:
            return ([] if items == [""] else items), mark.end()
    raise QueryError(f"a bracket is never closed: {excerpt(sql[start:])}")


def items(argument: str) -> list[str]:
    """The members of a macro's argument like `(a, b)`."""
    if not argument.startswith("("):
        raise QueryError(f"expected a list in brackets, not {excerpt(argument)}")
    return bracketed(argument)[0]


def expand(sql: str, find: Callable[[str], Macro], depth: int = 0) -> str:
    """Replaces each `name!(...)` with what its macro gives, until none is left."""
    done = ""
    while call := _MACRO_CALL.search(masked(sql)):
        if depth > _DEEPEST_MACRO:
            raise QueryError(f"the macro {call[1]}! calls itself without end")
        arguments, end = bracketed(sql, call.end() - 1)
        done += sql[: call.start()] + expand(find(call[1].lower())(arguments), find, depth + 1)
        sql = sql[end:]
    return done + sql


def excerpt(sql: str) -> str:
    text = " ".join(sql.split())
    return text if len(text) <= 50 else text[:47] + "..."


def refusal(what: str) -> QueryError:
    return QueryError(f"PerfettoSQL in tpext does not support {what}")
