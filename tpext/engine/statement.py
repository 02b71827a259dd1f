"""From an analysis and its arguments to one statement that DuckDB runs."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tpext.engine import sections, sqltext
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
    is_translated: bool = False  # from PerfettoSQL, which knows one trace at a time


def bases(analysis: Analysis, library: Library) -> dict[str, Analysis]:
    """The analyses that this one may read by name, directly or not, each after those that it reads."""
    return {name: library.get(name) for name in _read_by(analysis, library, lambda one: one.sql)}


def _read_by(
    analysis: Analysis, library: Library, text_of: Callable[[Analysis], str], path: tuple[str, ...] = ()
) -> dict[str, None]:
    found: dict[str, None] = {}
    for name in sqltext.table_names(text_of(analysis)):
        if name != analysis.name and name not in found and library.has(name):
            if name in path:
                raise QueryError(f"analyses read each other in a circle: {' -> '.join((*path, name))}")
            found |= _read_by(library.get(name), library, text_of, (*path, name)) | {name: None}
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
    known = all_parameters(analysis, library)
    texts: dict[int, str] = {}

    def filled(one: Analysis) -> str:
        if id(one) not in texts:
            declared = known if one is analysis else all_parameters(one, library) | analysis.parameters
            texts[id(one)] = with_defaults(one, declared, arguments)
        return texts[id(one)]

    sql = filled(analysis)
    if used := _read_by(analysis, library, filled):
        ctes = (f"{sqltext.identifier(name)} AS (\n{_body(filled(library.get(name)))}\n)" for name in used)
        sql = sqltext.prepend_ctes(sql, ",\n".join(ctes))
    wanted = sqltext.parameters(sql)
    check_arguments(analysis, library, wanted, arguments)
    for name in sorted(wanted - arguments.keys()):
        raise QueryError(f"{analysis.name or 'the query'} needs a value for the parameter {name}")
    return Statement(sql, {name: arguments[name] for name in wanted}, analysis.needs)


def with_defaults(analysis: Analysis, declared: Mapping[str, Parameter], arguments: Mapping[str, Any]) -> str:
    """The sections of its text that apply, with a default for each parameter that has no argument."""
    _check_choices(analysis, declared, arguments)
    defaults = {name: p.default for name, p in declared.items() if p.default and name not in arguments}
    values = {name: _default_value(default) for name, default in defaults.items()} | dict(arguments)
    return sqltext.fill_parameters(sections.keep(analysis.sql, values), defaults)


def check_arguments(analysis: Analysis, library: Library, wanted: set[str], arguments: Mapping[str, Any]) -> None:
    """Refuses an argument that is neither read nor declared."""
    for name in sorted(arguments.keys() - wanted):
        known = sorted(wanted | all_parameters(analysis, library).keys())
        if name not in known:
            hint = did_you_mean(name, known) or f"; it takes {', '.join(known) or 'none'}"
            raise QueryError(f"{analysis.name or 'the query'} has no parameter {name}{hint}")


def _default_value(expression: str) -> Any:
    return {"null": None, "false": False}.get(expression.lower(), expression.strip("'"))


def _check_choices(analysis: Analysis, declared: Mapping[str, Parameter], arguments: Mapping[str, Any]) -> None:
    for name in analysis.parameters.keys() & arguments.keys():
        if (choices := declared[name].choices) and arguments[name] not in choices:
            subject = analysis.name or "the query"
            raise QueryError(f"{subject}: {name} is one of {', '.join(choices)}, not {arguments[name]}")


def _body(sql: str) -> str:
    return _TAIL.sub(r"\1", sql)
