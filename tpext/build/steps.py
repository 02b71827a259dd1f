"""Reads the files under sql/ that define tables: lists of CREATE statements, with directives above them."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tpext.base import sqltext
from tpext.base.errors import Error
from tpext.base.resources import SQL

# The routines of the native core that a step's rows can go through, each with the frames that it also takes.
_ROUTINES = (
    "accumulate", "flows", "follow", "gather", "join", "lanes", "nest", "number", "paths", r"retime \w+",
)  # fmt: skip

_HEAD = re.compile(r"CREATE (?:(VIEW|TABLE) (\w+) AS\s|(MACRO) (\w+)(?=\())")
_SECOND_HEAD = re.compile(r"\sCREATE\s")
# What each directive lists, with commas between.
_ITEMS = {
    "when": re.compile(r"\w+(?:\.\w+)?(?:__\*|\.\w+(?: missing| repeats)?)?"),
    "native": re.compile("|".join(_ROUTINES)),
    "local": re.compile(r"\w+"),
}
# A comment that opens with one word and a colon, or with a directive's name, is meant as a directive.
_MEANT_AS_DIRECTIVE = re.compile(rf"--\s*(?:[a-z]+\s*:|(?:{'|'.join(_ITEMS)})\b|(?i:{'|'.join(_ITEMS)})\s*:)")
_RELATION = re.compile(r"DISTINCT FROM\b|\b(?:FROM|JOIN)\s+(?!LATERAL)(\w+(?:\.\w+)?)\b(?![(.])( AS\b)?")
_CTE = re.compile(r"\b(\w+)(?:\([\w\s,]*\))?(?: USING KEY \([\w\s,]*\))? AS (?:(?:NOT )?MATERIALIZED )?\(")
_BRACKET = re.compile(r"[(\[{]|[)\]}]")
_SELECT_LIST = re.compile(r"\bSELECT(?: DISTINCT)?\b(.*?)(?:(?<!DISTINCT )\b(?:FROM|WHERE|UNION)\b|\Z)", re.S)
_NAMED_ITEM = re.compile(r"\s*(?:.*\sAS\s+|\w+\.)?([a-z_][a-z0-9_]*)\s*", re.S)


class StepError(Error):
    """A mistake in tpext's own SQL."""


class Step(NamedTuple):
    name: str
    kind: str  # VIEW, TABLE or MACRO
    body: str
    place: str = ""  # its file and line
    # The step applies if one of these tables has a row, or one of these `table.column`s a value.
    when: tuple[str, ...] = ()
    # The routines that the body's rows go through.
    native: tuple[str, ...] = ()
    # Columns of a staging table that are only for the source's other steps.
    local: tuple[str, ...] = ()

    def error(self, cause: str) -> StepError:
        return StepError(f"{self.place}: {self.name}: {cause}")


@cache
def read_steps(folder: str) -> tuple[Step, ...]:
    paths = sorted((SQL / folder).glob("*.sql"))
    if not paths:
        raise StepError(f"sql/{folder}: holds no steps")
    return tuple(step for path in paths for step in parse_steps(f"sql/{folder}/{path.name}", path.read_text("utf-8")))


def parse_steps(file: str, text: str) -> Iterator[Step]:
    comments = dict(sqltext.comment_lines(text))
    *pieces, rest = sqltext.masked(text).split(";")
    end = 0
    for piece in [*pieces, *filter(str.strip, [rest])]:
        start, end = end + len(piece) - len(piece.lstrip()), end + len(piece) + 1
        line = text.count("\n", 0, start) + 1
        if not (head := _HEAD.match(text, start)):
            raise StepError(f"{file}:{line}: expected CREATE VIEW name AS, CREATE TABLE name AS or CREATE MACRO name(")
        step = Step(head[2] or head[4], head[1] or head[3], text[head.end() : end - 1], f"{file}:{line}")
        if end > len(text) or _SECOND_HEAD.search(piece.lstrip()):
            raise step.error("does not end with a semicolon")
        directives: dict[str, tuple[str, ...]] = {}
        while (line := line - 1) in comments:
            if _MEANT_AS_DIRECTIVE.match(comment := comments.pop(line)):
                name, items = _directive(comment, f"{file}:{line}")
                if name in directives or step.kind == "MACRO":
                    raise StepError(f"{file}:{line}: {step.name} takes no {'second ' * (name in directives)}`{name}`")
                directives[name] = items
        yield step._replace(**directives)  # type: ignore[arg-type]
    for line, comment in comments.items():
        if _MEANT_AS_DIRECTIVE.match(comment):
            raise StepError(f"{file}:{line}: a directive must stand directly above a CREATE")


def _directive(comment: str, place: str) -> tuple[str, tuple[str, ...]]:
    name, _, listed = comment.removeprefix("-- ").partition(": ")
    if name not in _ITEMS:
        raise StepError(f"{place}: not a directive; they are {', '.join(f'`-- {one}: ...`' for one in _ITEMS)}")
    items = tuple(listed.split(", "))
    for position, item in enumerate(items):
        if not _ITEMS[name].fullmatch(item) or (name, item, bool(position)) == ("native", "join", True):
            raise StepError(f"{place}: `{name}` does not take {item!r}")
    return name, items


@lru_cache(maxsize=1024)
def _references(sql: str) -> list[re.Match[str]]:
    text = sqltext.masked(sql)
    local = set(_CTE.findall(text))
    return [match for match in _RELATION.finditer(text) if match[1] and match[1] not in local]


def relations(sql: str) -> list[str]:
    """The tables after an upper-case FROM or JOIN, as steps write them, less the step's own CTEs.

    DuckDB's parser would cost each step a statement. A test holds the two equal on every step.
    """
    return [match[1] for match in _references(sql)]


@cache
def column_names(sql: str) -> list[str] | None:
    """The columns of a query whose first SELECT list names them all. A test holds them equal to DuckDB's."""
    text, outermost, depth, start = sqltext.masked(sql), "", 0, 0
    for bracket in _BRACKET.finditer(text):
        outermost += "" if depth else f"{text[start : bracket.start()]}()"
        depth, start = depth + (1 if bracket[0] in "([{" else -1), bracket.end()
    outermost += text[start:]
    if "BY NAME" in outermost or not (listed := _SELECT_LIST.search(outermost)):
        return None
    items = [_NAMED_ITEM.fullmatch(item) for item in listed[1].split(",")]
    return [item[1] for item in items if item] if all(items) else None


def replace_relations(sql: str, replacement: Callable[[str], str]) -> str:
    """Replaces each of `relations(sql)`. One without an `AS alias` keeps its name as its alias."""
    pieces, done = [], 0
    for match in _references(sql):
        alias = "" if match[2] else f" AS {sqltext.identifier(match[1].rpartition('.')[2])}"
        pieces += [sql[done : match.start(1)], replacement(match[1]), alias]
        done = match.end(1)
    return "".join(pieces) + sql[done:]
