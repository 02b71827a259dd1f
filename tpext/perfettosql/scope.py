"""What the names in an expression stand for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tpext.base.errors import QueryError
from tpext.perfettosql.relations import Definition, Key, Relation, sort_key
from tpext.perfettosql.values import Kind, Value

if TYPE_CHECKING:
    from sqlglot import exp


class UnknownColumn(QueryError):
    """No table in reach has the column."""


class Binding(NamedTuple):
    table: str
    name: str
    value: Value
    # The right side of USING, which only its table's name reaches.
    is_merged: bool = False


class Definitions(Protocol):
    """What translating needs of the `Catalog`.

    SQL nests: an expression may hold a call or a query, which hold expressions. `call` and `query` lead back up.
    """

    functions: dict[str, Definition]

    def call(self, node: exp.Expr, scope: Scope) -> Value: ...

    def query(self, node: exp.Expr, scope: Scope) -> Relation: ...

    def relation(self, name: str) -> Relation: ...

    def called(
        self, name: str, arguments: Sequence[Value], built_in: Iterable[str], gives_table: bool
    ) -> AbstractContextManager[tuple[exp.Expr, Scope]]: ...

    def arg_kind(self, key: str) -> Kind: ...

    def new_alias(self) -> str: ...


@dataclass
class Scope:
    catalog: Definitions
    parameters: Mapping[str, Value] = field(default_factory=dict)
    ctes: Mapping[str, Callable[[], Relation]] = field(default_factory=dict)
    outer: Scope | None = None
    bindings: list[Binding] = field(default_factory=list)
    aliases: Mapping[str, exp.Expr] = field(default_factory=dict)
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    # The order in which rows arrive.
    order: list[Key] = field(default_factory=list)
    # Where window functions are allowed: the order in which they leave the rows.
    window_order: list[Key] | None = None
    # Set where expressions see groups, not rows.
    groups: Groups | None = None

    def nested(self) -> Scope:
        return Scope(self.catalog, self.parameters, self.ctes, outer=self)

    def without_alias(self, name: str) -> Scope:
        return replace(self, aliases={key: node for key, node in self.aliases.items() if key != name})

    def column(self, table: str, name: str) -> Value | None:
        """A column of this scope's own tables."""
        bindings = [
            binding
            for binding in self.bindings
            if binding.name.lower() == name and (binding.table == table if table else not binding.is_merged)
        ]
        found = [binding.value for binding in bindings]
        if len(found) > 1:
            raise QueryError(f"the column name {name} is ambiguous")
        return self.seen(found[0]) if found else None

    def seen(self, value: Value) -> Value:
        """A row's value as this scope sees it."""
        return self.groups.of_row(value) if self.groups else value


class Groups:
    """The GROUP BY of a query, as two subqueries: one computes values for each row, and one folds them."""

    def __init__(self, rows: Scope) -> None:
        self.rows = rows
        self._alias, self._row_alias = rows.catalog.new_alias(), rows.catalog.new_alias()
        # The argument of a min() or max(): bare columns come from the row that holds it.
        self.extreme: list[Key] = []
        # Each of these maps an expression to the column that holds it.
        self._inputs: dict[str, str] = {}
        self._keys: dict[str, str] = {}
        self._aggregates: dict[str, str] = {}
        self._bare: dict[str, str] = {}

    def input(self, sql: str) -> str:
        """A row's value, for an aggregate to read."""
        return self._inputs.setdefault(sql, f"{self._row_alias}.i{len(self._inputs)}")

    def input_keys(self, keys: Iterable[Key]) -> list[Key]:
        return [key._replace(sql=self.input(key.sql)) for key in keys]

    def key(self, sql: str) -> str:
        return self._keys.setdefault(self.input(sql), f"{self._alias}.k{len(self._keys)}")

    def aggregate(self, sql: str) -> str:
        return self._aggregates.setdefault(sql, f"{self._alias}.g{len(self._aggregates)}")

    def of_row(self, value: Value) -> Value:
        sql = self.input(value.sql)
        column = self._keys.get(sql) or self._bare.setdefault(sql, f"{self._alias}.b{len(self._bare)}")
        return value._replace(sql=column)

    def source(self, rest: str) -> str:
        """The groups of `FROM ... WHERE ...`, once every expression has asked for what it needs."""
        chosen = sort_key(self.extreme + self.input_keys(self.rows.order))
        bare = {f"arg_min_null({sql}, {chosen})": name for sql, name in self._bare.items()}
        outputs = _select_list(self._keys | self._aggregates | bare) or "count(*)"
        rows = f"(SELECT {_select_list(self._inputs) or 1} {rest}) AS {self._row_alias}"
        group_by = f" GROUP BY {', '.join(self._keys)}" if self._keys else ""
        return f"FROM (SELECT {outputs} FROM {rows}{group_by}) AS {self._alias}"


def _select_list(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{sql} AS {name.partition('.')[2]}" for sql, name in columns.items())
