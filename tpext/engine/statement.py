"""From an analysis and its arguments to one statement that DuckDB runs."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tpext.engine import sqltext
from tpext.engine.library import Analysis, Library, Parameter
from tpext.errors import QueryError
from tpext.text import did_you_mean

# The result of a statement that has none.
NO_ROWS = "SELECT true AS done WHERE false"

_TAIL = re.compile(r";((?:\s|--[^\n]*)*)\Z")


class Statement(NamedTuple):
    sql: str
    arguments: dict[str, Any]
    needs: list[str]


def bases(analysis: Analysis, library: Library, path: tuple[str, ...] = ()) -> dict[str, Analysis]:
    """The analyses that this one reads by name, directly or not, each after those that it reads."""
    found: dict[str, Analysis] = {}
    for name in sqltext.table_names(analysis.sql):
        if name in library.paths and name != analysis.name and name not in found:
            if name in path:
                raise QueryError(f"analyses read each other in a circle: {' -> '.join((*path, name))}")
            found |= bases(library.get(name), library, (*path, name))
            found[name] = library.get(name)
    return found


def all_parameters(analysis: Analysis, library: Library) -> dict[str, Parameter]:
    """An analysis takes its own parameters and those of the analyses that it reads."""
    parameters = dict(analysis.parameters)
    for base in reversed(bases(analysis, library).values()):
        for name, parameter in base.parameters.items():
            parameters.setdefault(name, parameter)
    return parameters


def prepare(analysis: Analysis, library: Library, arguments: Mapping[str, Any]) -> Statement:
    """Pastes in the analyses that this one reads. An argument reaches all of them that take it."""
    used = bases(analysis, library)

    def filled(one: Analysis) -> str:
        declared = all_parameters(one, library) | (analysis.parameters if one is not analysis else {})
        defaults = {name: p.default for name, p in declared.items() if p.default and name not in arguments}
        return sqltext.fill_parameters(one.sql, defaults)

    sql = filled(analysis)
    if used:
        ctes = (f"{sqltext.identifier(name)} AS (\n{_body(filled(base))}\n)" for name, base in used.items())
        sql = sqltext.prepend_ctes(sql, ",\n".join(ctes))
    check_arguments(analysis, library, sqltext.parameters(sql), arguments)
    for name in sorted(sqltext.parameters(sql) - arguments.keys()):
        raise QueryError(f"{analysis.name or 'the query'} needs a value for the parameter {name}")
    return Statement(sql, dict(arguments), analysis.needs)


def check_arguments(
    analysis: Analysis, library: Library, wanted: set[str], arguments: Mapping[str, Any]
) -> None:
    """Refuses an argument that nothing reads."""
    subject = analysis.name or "the query"
    for name in sorted(arguments.keys() - wanted):
        known = ", ".join(sorted(wanted | all_parameters(analysis, library).keys())) or "none"
        hint = did_you_mean(name, known.split(", ")) or f"; it takes {known}"
        raise QueryError(f"{subject} has no parameter {name}{hint}")


def _body(sql: str) -> str:
    return _TAIL.sub(r"\1", sql)
