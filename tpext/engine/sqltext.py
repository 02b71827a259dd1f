"""Just enough reading and writing of SQL to follow names, without the cost of importing a parser."""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise

Value = str | int | float | bool | None

_COMMENT = r"--[^\n]*|/\*[\s\S]*?\*/"
_STRING = r"(?<!\w)[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$\$[\s\S]*?\$\$"
_QUOTED = r'"(?:[^"]|"")*"'
_WORD = re.compile(rf"{_COMMENT}|{_STRING}|({_QUOTED}|\w+)")
_PARAMETER = re.compile(rf"{_COMMENT}|{_STRING}|{_QUOTED}|\$([A-Za-z_]\w*)")
_RELATION = re.compile(
    rf"{_COMMENT}|{_STRING}|DISTINCT FROM\b|\b((?:FROM|JOIN)\s+)(?!LATERAL)(\w+(?:\.\w+)?)\b(?![(.])( AS\b)?"
)
_TOKEN = re.compile(rf"{_COMMENT}|{_STRING}|({_QUOTED}|\w+|[;(])")
_ANY_RELATION = re.compile(rf"{_COMMENT}|{_STRING}|\b(?:from|join)\s+({_QUOTED}|\w+)(?![\w.(])", re.I)
_ANY_CTE = re.compile(rf"({_QUOTED}|\b\w+)\s*(?:\([\w\s,]*\))?\s+as\s*(?:(?:not\s+)?materialized\s*)?\(", re.I)
_CTE = re.compile(r"\b(\w+)(?:\([\w\s,]*\))?(?: USING KEY \([\w\s,]*\))? AS (?:(?:NOT )?MATERIALIZED )?\(")


def words(sql: str) -> set[str]:
    """Every identifier and keyword, in lower case. The tables that any query reads are among them."""
    return {word.strip('"').lower() for word in _WORD.findall(sql) if word}


def table_names(sql: str) -> list[str]:
    """The names after FROM or JOIN in anyone's SQL, in lower case, less its own CTEs."""
    local = {name.strip('"').lower() for name in _ANY_CTE.findall(sql)}
    names = (name.strip('"').lower() for name in _ANY_RELATION.findall(sql) if name)
    return [name for name in names if name not in local]


def prepend_ctes(sql: str, ctes: str) -> str:
    """Adds CTEs in front of the query in the last statement of `sql`, and of any CTEs that it has."""
    tokens = [match for match in _TOKEN.finditer(sql) if match[1]]
    while tokens and tokens[-1][1] == ";":
        tokens.pop()
    last = max((index + 1 for index, token in enumerate(tokens) if token[1] == ";"), default=0)
    for token, following in pairwise(tokens[last:]):
        word = token[1].upper()
        if word == "WITH":
            at = following.end() if following[1].upper() == "RECURSIVE" else token.end()
            return f"{sql[:at]} {ctes},{sql[at:]}"
        if word in ("SELECT", "FROM") or (word == "(" and token is tokens[last]):
            return f"{sql[: token.start()]}WITH {ctes}\n{sql[token.start() :]}"
    return sql


def relations(sql: str) -> list[str]:
    """The tables after an upper-case FROM or JOIN, as our own SQL writes them, less its own CTEs."""
    local = set(_CTE.findall(sql))
    return [name for _, name, _ in _RELATION.findall(sql) if name and name not in local]


def replace_relations(sql: str, replacement: Callable[[str], str]) -> str:
    """Replaces each of `relations(sql)`. One without an `AS alias` keeps its name as its alias."""
    local = set(_CTE.findall(sql))

    def replace(match: re.Match[str]) -> str:
        keyword, name, alias = match.groups()
        if not name or name in local:
            return match[0]
        return keyword + replacement(name) + (alias or f" AS {identifier(name.rpartition('.')[2])}")

    return _RELATION.sub(replace, sql)


def parameters(sql: str) -> set[str]:
    return {name for name in _PARAMETER.findall(sql) if name}


def fill_parameters(sql: str, expressions: Mapping[str, str]) -> str:
    """Replaces each `$name` that `expressions` has."""
    return _PARAMETER.sub(lambda match: f"({expressions[match[1]]})" if match[1] in expressions else match[0], sql)


def literal(value: Value) -> str:
    if isinstance(value, str):
        text = value.encode(errors="replace").decode().replace("'", "''")
        return "('" + text.replace("\0", "' || chr(0) || '") + "')" if "\0" in text else f"'{text}'"
    if isinstance(value, float):
        return f"'{value!r}'::DOUBLE"
    return "NULL" if value is None else str(value)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
