"""Finds the query inside a statement of any kind, and puts CTEs in front of it."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from tpext.base import sqltext

_CHANGES = frozenset({"insert", "update", "delete", "merge"})
_DESCRIPTIONS = frozenset({"describe", "desc", "summarize", "show"})
_QUERIES = frozenset({"with", "select", "from", "values", "pivot", "unpivot", "table", "("})
# DuckDB would copy a CTE that is read twice, even one that only names a table.
_PLAIN_READ = re.compile(r"FROM private\.\w+")


class Embedded(NamedTuple):
    """A statement in three pieces, of which the middle one takes a WITH clause."""

    head: str
    query: str
    tail: str = ""

    def with_ctes(self, ctes: Mapping[str, str], hides: Collection[str]) -> "Embedded":
        """Puts CTEs, by name, before the query's own, whose names are `hides`.

        Where a name is in both, the query becomes a subquery. It does not always, as that renames repeated columns.
        """
        listed = ",\n".join(
            f"{sqltext.identifier(name)} AS {'NOT MATERIALIZED ' * bool(_PLAIN_READ.fullmatch(sql))}(\n{sql}\n)"
            for name, sql in ctes.items()
        )
        query, tokens = self.query, sqltext.tokens(self.query)
        opening = next(tokens)
        first = opening if opening.keyword != "(" else next((one for one in tokens if one.keyword != "("), opening)
        if first.keyword in _DESCRIPTIONS or (first.keyword == "with" and (first != opening or ctes.keys() & hides)):
            return self._replace(query=f"WITH {listed}\nFROM ({query}\n)")
        if first.keyword != "with":
            return self._replace(query=f"WITH {listed}\n{query}")
        second = next(tokens, first)
        at = second.end if second.keyword == "recursive" else first.end
        return self._replace(query=f"{query[:at]} {listed},{query[at:]}")


def split(sql: str) -> Embedded:
    """Takes off what stands around a query in CREATE, COPY, EXPLAIN, SET and the like."""
    first = next(sqltext.tokens(sql))
    if first.keyword in _QUERIES | _CHANGES | _DESCRIPTIONS:
        return Embedded("", sql)
    tokens = list(sqltext.tokens(sql))
    if first.keyword == "copy" and len(tokens) > 2 and tokens[2].keyword == "to":
        start, end = tokens[1].start, tokens[1].end
        return Embedded(f"{sql[:start]}(", f"FROM {sql[start:end]}", f"){sql[end:]}")
    for before, token in pairwise(tokens):
        if token.keyword == "(" and before.keyword == "as":
            return Embedded(f"{sql[: token.start]}(", sql[token.start :], ")")
        if token.keyword in (_QUERIES - {"(", "table"}) | _CHANGES:
            rest = sql[token.start :]
            end = next((one.start for one in _outermost(rest) if one.keyword == ")"), len(rest))
            return Embedded(sql[: token.start], rest[:end], rest[end:])
    return Embedded("", sql)


def _outermost(sql: str) -> Iterator[sqltext.Token]:
    """The tokens outside all brackets, with each opening bracket. A closing one is one that was opened earlier."""
    depth = 0
    for token in sqltext.tokens(sql):
        if depth == 0:
            yield token
        depth += {"(": 1, ")": -1}.get(token.keyword, 0)
