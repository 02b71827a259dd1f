"""Reads the files under sql/ that define tables: lists of CREATE statements, with directives above them."""

import re
from functools import cache
from typing import NamedTuple

from tpext.resources import SQL

_STATEMENT = re.compile(r"((?:^--.*\n)*)^CREATE (VIEW|TABLE|MACRO) (\w+)(?: AS\s)?((?:.*\n)*?.*);$", re.M)
_DIRECTIVE = re.compile(r"^-- (when|kernel): (.*)$", re.M)


class Step(NamedTuple):
    name: str
    kind: str  # VIEW, TABLE or MACRO
    body: str
    # The step applies if one of these tables has a row, or one of these `table.column`s a value.
    when: tuple[str, ...] = ()
    # A function of the native core that the body's rows go through, then the frames that it also takes.
    kernel: str | None = None


@cache
def read_steps(folder: str) -> tuple[Step, ...]:
    steps = []
    for path in sorted((SQL / folder).glob("*.sql")):
        for comments, kind, name, body in _STATEMENT.findall(path.read_text("utf-8")):
            directives = dict(_DIRECTIVE.findall(comments))
            when = tuple(directives["when"].split(", ")) if "when" in directives else ()
            steps.append(Step(name, kind, body, when, directives.get("kernel")))
    return tuple(steps)
