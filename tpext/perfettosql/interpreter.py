"""Runs PerfettoSQL scripts. What their statements define lives as long as the interpreter."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.build import contract
from tpext.perfettosql import intervals, modules, script
from tpext.perfettosql.backend import Backend
from tpext.perfettosql.catalog import Catalog
from tpext.perfettosql.functions import wrong_count
from tpext.perfettosql.relations import ASCENDING, Definition, Relation, order_by
from tpext.perfettosql.values import HOME, NULL, Kind, Value, convert, helper
from tpext.query.script import NO_ROWS

_NAME = r"""(?P<name>\w+|"[^"]+"|`[^`]+`)"""
_INCLUDE = re.compile(r"INCLUDE\s+PERFETTO\s+MODULE\s+([\w.*]+)", re.I)
_CREATE = re.compile(
    r"CREATE\s+(?P<replace>OR\s+REPLACE\s+)?(?:(?P<style>PERFETTO|VIRTUAL|TEMP(?:ORARY)?|UNIQUE)\s+)?"
    rf"(?P<what>TABLE|VIEW|FUNCTION|MACRO|INDEX)\s+(?P<keep>IF\s+NOT\s+EXISTS\s+)?{_NAME}\s*(?P<rest>.*)",
    re.I | re.S,
)
_DROP = re.compile(
    rf"DROP\s+(?:PERFETTO\s+)?(?P<what>TABLE|VIEW|INDEX)\s+(?P<quiet>IF\s+EXISTS\s+)?{_NAME}(?:\s+ON\s+\w+)?",
    re.I,
)
_QUERY = re.compile(r"(SELECT|WITH|VALUES)\b", re.I)
_BODY = re.compile(r"\s*(?:RETURNS\s+\w+\s*(?:\([\w.\s]*\)\s*)?)?AS\b(.*)", re.I | re.S)
_RETURNS_TABLE = re.compile(r"\s*RETURNS\s+TABLE\s*", re.I)
_SPAN_JOIN = re.compile(r"USING\s+(SPAN_(?:LEFT_|OUTER_)?JOIN)\s*(\(.*)", re.I | re.S)
_INDEXED = re.compile(r"ON\s+(\w+)\s*\((.*)\)", re.I | re.S)

Constants = Mapping[str, Value]


class Interpreter:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.catalog = Catalog(backend)
        self._included: set[str] = set()
        self._stored: dict[str, str] = {}  # where DuckDB has each table
        self._is_in_module = False
        self._include(modules.PRELUDE)

    def run(self, sql: str, constants: Constants) -> str:
        """Runs all statements, but for a query at the end, which it gives in DuckDB's SQL."""
        relation = None
        try:
            for text in sqltext.statements(sql):
                relation = self._execute(sqltext.without_comments(text).strip(), constants)
        except RecursionError:
            raise QueryError("the query is nested too deeply") from None
        return self._backend.with_helpers(self._final(relation) if relation else NO_ROWS)

    def table_names(self) -> list[str]:
        return [name for name in self.catalog.tables | self.catalog.views if not name.startswith("__")]

    def columns(self, table: str) -> list[tuple[str, str]]:
        kinds = {Kind.BOOL: "integer", Kind.INT: "integer", Kind.REAL: "real", Kind.NULL: "any"}
        columns = self.catalog.relation(table).columns
        return [(column.name, kinds.get(column.kind, column.kind.name.lower())) for column in columns]

    def _execute(self, text: str, constants: Constants) -> Relation | None:
        if match := _INCLUDE.fullmatch(text):
            for module in modules.matching(match[1].lower()):
                self._include(module)
        elif match := _CREATE.fullmatch(text):
            self._create(match, constants)
        elif match := _DROP.fullmatch(text):
            self._drop(match)
        elif _QUERY.match(text):
            return self.catalog.translate(text, constants)
        elif (expanded := self.catalog.expand(text)) != text:
            return self._execute(expanded.strip(), constants)
        else:
            raise _unsupported(text)
        return None

    def _final(self, relation: Relation) -> str:
        """An Arrow column has one type, so a mixed one gets the narrowest that holds all its values."""
        source, values = f"FROM ({relation.sql}) AS r", relation.values("r")
        mixed = [value.sql for value in values if value.kind is Kind.ANY]
        counts = ", ".join(
            f"count(*) FILTER ({helper('typeof', sql)} = '{name}')"
            for sql in mixed
            for name in ("integer", "real", "text")
        )
        present = dict(
            zip(mixed, self._backend.kinds_present(f"SELECT {counts} {source}") if mixed else (), strict=True)
        )
        outputs = []
        for column, value in zip(relation.columns, values, strict=True):
            kinds = present.get(value.sql, {value.kind})
            kind = next((one for one in (Kind.BLOB, Kind.TEXT, Kind.REAL) if one in kinds), Kind.INT)
            outputs.append(f"({convert(value, kind)})::{kind.value} AS {sqltext.identifier(column.name or ' ')}")
        return f"SELECT {', '.join(outputs)} {source}{order_by(relation.keys('r'))}"

    def _include(self, module: str) -> None:
        if module in self._included:
            return
        was_in_module, self._is_in_module = self._is_in_module, True
        try:
            for text in sqltext.statements(sqltext.without_comments(modules.sources()[module])):
                self._execute(text, {})
        finally:
            self._is_in_module = was_in_module
        self._included.add(module)

    def _create(self, match: re.Match[str], constants: Constants) -> None:
        what, name, rest = match["what"].lower(), _unquoted(match["name"]), match["rest"]
        catalog, style = self.catalog, (match["style"] or "").lower()
        if what == "index":
            return self._check_index(rest, match[0])
        if what in ("table", "view") and name in contract.public_tables():
            raise QueryError(f"{name} is a table of the trace; choose another name")
        namespaces: dict[str, Mapping[str, Any]] = {"function": catalog.functions, "macro": catalog.macros}
        if name in namespaces.get(what, catalog.tables | catalog.views) and not match["replace"]:
            if match["keep"]:
                return None
            raise QueryError(f"the {what} {name} already exists; CREATE OR REPLACE replaces it")
        if style == "virtual":
            return self._add_view(Definition(name, self._span_join(rest, match[0])))
        if what == "table":
            rest = re.sub(r"^USING\s+\w+\s*", "", rest, flags=re.I)
        names, rest = _declared(rest)
        columns = None
        if what == "function" and (returns := _RETURNS_TABLE.match(rest)):
            columns, rest = _declared(rest[returns.end() :])
        if not (body := _BODY.fullmatch(rest)):
            raise _unsupported(match[0])
        sql = body[1].strip()
        if what == "macro":
            catalog.macros[name] = _macro(name, names, sql)
            return None
        sql = sql if self._is_in_module else catalog.expand(sql)
        if what == "function":
            return self._add_function(Definition(name, sql, columns, names, constants))
        if names and style != "perfetto":  # SQLite's own list renames by position
            sql = f"WITH __view({', '.join(names)}) AS ({sql}) SELECT * FROM __view"
        add = self._add_table if what == "table" else self._add_view
        return add(Definition(name, sql, names, (), constants))

    def _add_function(self, function: Definition) -> None:
        if not self._is_in_module:
            unknown = dict.fromkeys(function.parameters, NULL)
            function.shaped(self.catalog.translate(function.sql, {**function.constants, **unknown}))
        self.catalog.functions[function.name] = function

    def _add_view(self, view: Definition) -> None:
        if not self._is_in_module:
            view.shaped(self.catalog.translate(view.sql, view.constants))
        self._forget(view.name)
        self.catalog.views[view.name] = view

    def _add_table(self, table: Definition) -> None:
        """It is stored in its order, which `rowid` then keeps."""
        relation = table.shaped(self.catalog.translate(table.sql, table.constants))
        place = f"{HOME}.{self.catalog.new_alias()}"
        columns = ", ".join(value.sql for value in relation.values("r"))
        order = order_by(relation.keys("r"))
        self._backend.run(f"CREATE TABLE {place} AS SELECT {columns} FROM ({relation.sql}) AS r{order}")
        self._forget(table.name)
        self._stored[table.name] = place
        typed = [column._replace(has_affinity=column.kind is not Kind.ANY) for column in relation.columns]
        self.catalog.tables[table.name] = Relation(f"SELECT *, rowid AS o0 FROM {place}", typed, [ASCENDING])

    def _span_join(self, rest: str, statement: str) -> str:
        if not (match := _SPAN_JOIN.fullmatch(rest)):
            raise _unsupported(rest or statement)
        return intervals.span_join(
            match[1].upper(),
            script.items(match[2]),
            lambda table: [column.name for column in self.catalog.relation(table).columns],
        )

    def _check_index(self, rest: str, statement: str) -> None:
        """DuckDB's joins need no index, so none is made."""
        if not (match := _INDEXED.fullmatch(rest)):
            raise _unsupported(statement)
        self.catalog.translate(f"SELECT 1 FROM {match[1]} ORDER BY {match[2]}", {})

    def _drop(self, match: re.Match[str]) -> None:
        name, what = _unquoted(match["name"]), match["what"].lower()
        if what != "index" and not self._forget(name) and not match["quiet"]:
            raise QueryError(f"no script has made a {what} {name}")

    def _forget(self, name: str) -> bool:
        if place := self._stored.pop(name, None):
            self._backend.run(f"DROP TABLE {place}")
        return bool(self.catalog.tables.pop(name, None) or self.catalog.views.pop(name, None))


def _unquoted(name: str) -> str:
    return name.strip('"`').lower()


def _declared(text: str) -> tuple[list[str], str]:
    """The names in a leading list like `(ts LONG, name STRING)`, and the text after it."""
    if not text.startswith("("):
        return [], text
    entries, end = script.bracketed(text)
    if not all(entries):
        raise QueryError(f"syntax error near {script.excerpt(text)}")
    return [entry.split()[0].strip('"`') for entry in entries], text[end:]


def _macro(name: str, parameters: list[str], body: str) -> Callable[[list[str]], str]:
    def expand(arguments: list[str]) -> str:
        if len(arguments) != len(parameters):
            raise wrong_count(f"{name}!", arguments)
        return sqltext.substitute(body, dict(zip(parameters, arguments, strict=True)))

    return expand


def _unsupported(statement: str) -> QueryError:
    return script.refusal(script.excerpt(statement))
