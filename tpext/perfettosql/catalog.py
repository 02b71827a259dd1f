"""The tables, views, functions and macros that PerfettoSQL can name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count

from sqlglot import exp

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.base.text import did_you_mean
from tpext.build import contract
from tpext.perfettosql import calls, intervals, modules, queries, script
from tpext.perfettosql.backend import Backend
from tpext.perfettosql.functions import wrong_count
from tpext.perfettosql.parser import parse
from tpext.perfettosql.relations import Definition, Key, Relation, project
from tpext.perfettosql.scope import Scope
from tpext.perfettosql.script import refusal
from tpext.perfettosql.values import Kind, Value, common_kind

# Perfetto numbers slices in time order. Every other table with an `id` is in the order of that.
_ORDERS = dict.fromkeys(("slice", "gpu_slice"), ("ts", "depth", "id"))
_KINDS = {
    "BOOLEAN": Kind.BOOL,
    "U?[A-Z]*INT(EGER)?": Kind.INT,
    "DOUBLE|FLOAT|DECIMAL.*": Kind.REAL,
    "BLOB": Kind.BLOB,
}


class Catalog:
    call = staticmethod(calls.evaluate)
    query = staticmethod(queries.translate)

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.tables: dict[str, Relation] = {}
        self.views: dict[str, Definition] = {}
        self.functions: dict[str, Definition] = {}
        self.macros: dict[str, script.Macro] = dict(intervals.MACROS)
        self._aliases = count()
        self._in_use: list[str] = []
        self._arg_kinds: dict[str, Kind] = {}

    def new_alias(self) -> str:
        """No two tables share an alias, so a function's body can be pasted in anywhere."""
        return f"t{next(self._aliases)}"

    def expand(self, sql: str) -> str:
        return script.expand(sql, self._macro)

    def parse(self, sql: str) -> exp.Expr:
        return parse(self.expand(sql))

    def translate(self, sql: str, parameters: Mapping[str, Value]) -> Relation:
        return queries.translate(self.parse(sql), Scope(self, parameters))

    def relation(self, name: str) -> Relation:
        """A table or view of a script, of the trace, or of DuckDB SQL, or an analysis."""
        if name in self.tables:
            return self.tables[name]
        if view := self.views.get(name):
            with self._using(name):
                return view.shaped(self.translate(view.sql, view.constants))
        if table := contract.public_tables().get(name):
            columns = [(column.name, column.sql_type) for column in table.columns]
            return _foreign(f"main.{sqltext.identifier(name)}", columns, _ORDERS.get(name, ("id",)))
        if found := self.backend.describe(name):
            return _foreign(*found, ())
        raise _unknown("table", name, [*self.tables, *self.views, *contract.public_tables()])

    @contextmanager
    def called(
        self, name: str, arguments: Sequence[Value], built_in: Iterable[str], gives_table: bool
    ) -> Iterator[tuple[exp.Expr, Scope]]:
        """A function's body, and a scope in which its parameters have these values."""
        what = "table function" if gives_table else "function"
        fitting = {key: one for key, one in self.functions.items() if (one.columns is not None) == gives_table}
        if (function := fitting.get(name)) is None:
            raise _unknown(what, name, [*fitting, *built_in])
        if len(arguments) != len(function.parameters):
            raise wrong_count(name, arguments)
        values = (value._replace(has_affinity=False) for value in arguments)
        parameters = {**function.constants, **dict(zip(function.parameters, values, strict=True))}
        with self._using(f"{name}()"):
            yield self.parse(function.sql), Scope(self, parameters)

    def arg_kind(self, key: str) -> Kind:
        """The kind that holds all values of a key in `args`, in every trace."""
        if key not in self._arg_kinds:
            self._arg_kinds[key] = common_kind(
                self.backend.kinds_present(
                    "SELECT count(int_value), count(real_value), count(string_value) "
                    f"FROM main.args WHERE key = {sqltext.literal(key)}"
                )[0]
            )
        return self._arg_kinds[key]

    def _macro(self, name: str) -> script.Macro:
        if name not in self.macros:
            raise _unknown("macro", name, self.macros)
        return self.macros[name]

    @contextmanager
    def _using(self, name: str) -> Iterator[None]:
        if name in self._in_use:
            raise refusal(f"{name} being defined by itself")
        self._in_use.append(name)
        try:
            yield
        finally:
            self._in_use.pop()


def _foreign(source: str, columns: Sequence[tuple[str, str]], order: Sequence[str]) -> Relation:
    """DuckDB's rows, with each column in the nearest of SQLite's types."""
    names, values = [name for name, _ in columns], []
    for name, sql_type in columns:
        kind = next((kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, sql_type)), Kind.TEXT)
        values.append(Value(f"r.{sqltext.identifier(name)}::{kind.value}", kind, has_affinity=True))
    keys = [Key(f"r.{name}") for name in order if name in names] or [Key("row_number() OVER ()")]
    return project(names, values, keys, f"FROM {source} AS r")


def _unknown(what: str, name: str, known: Iterable[str]) -> QueryError:
    if (module := modules.providers().get(name)) and module != modules.PRELUDE:
        return QueryError(f"the {what} {name} needs INCLUDE PERFETTO MODULE {module}")
    hint = did_you_mean(name, (one for one in known if not one.startswith("__")), cutoff=0.75)
    return QueryError(f"PerfettoSQL in tpext has no {what} {name}{hint}")
