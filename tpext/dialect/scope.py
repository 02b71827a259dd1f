"""What the names in an expression stand for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from tpext.dialect.relations import Key, Relation, sort_key
from tpext.dialect.values import Value
from tpext.errors import QueryError

if TYPE_CHECKING:
    from sqlglot import exp

    from tpext.dialect.catalog import Catalog


class UnknownColumn(QueryError):
    """No table in reach has the column."""


class Binding(NamedTuple):
    table: str
    name: str
    value: Value
    # The right side of USING, which only its table's name reaches.
    is_merged: bool = False


@dataclass
class Scope:
    catalog: Catalog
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
        """A column of this scope's own tables. Of a table's columns with one name, the first counts."""
        found: dict[str, Value] = {}
        for binding in self.bindings:
            is_in_reach = binding.table == table if table else not binding.is_merged
            if is_in_reach and binding.name.lower() == name:
                found.setdefault(binding.value.sql.partition(".")[0], binding.value)
        if len(found) > 1:
            raise QueryError(f"the column name {name} is ambiguous")
        return next(map(self.seen, found.values()), None)

    def seen(self, value: Value) -> Value:
        """A row's value as this scope sees it."""
        return self.groups.of_row(value) if self.groups else value


class Groups:
    """The GROUP BY of a query. It runs as a subquery, and the select list reads its columns."""

    def __init__(self, rows: Scope) -> None:
        self.rows = rows
        self.alias = rows.catalog.new_alias()
        # The argument of a min() or max(): bare columns come from the row that holds it.
        self.extreme: list[Key] = []
        self._columns: dict[str, str] = {}
        self._keys: list[str] = []
        self._bare: dict[str, str] = {}

    def key(self, sql: str) -> str:
        self._keys.append(column := self.aggregate(sql))
        return column

    def aggregate(self, sql: str) -> str:
        return self._columns.setdefault(sql, f"{self.alias}.g{len(self._columns)}")

    def of_row(self, value: Value) -> Value:
        column = self._columns.get(value.sql)
        column = column or self._bare.setdefault(value.sql, f"{self.alias}.b{len(self._bare)}")
        return value._replace(sql=column)

    def source(self, rest: str) -> str:
        """The subquery over `FROM ... WHERE ...`, once every expression has asked for what it needs."""
        chosen = sort_key(self.extreme + self.rows.order)
        columns = self._columns | {f"arg_min_null({sql}, {chosen})": name for sql, name in self._bare.items()}
        outputs = ", ".join(f"{sql} AS {name.partition('.')[2]}" for sql, name in columns.items())
        ordinals = [str(n + 1) for n, name in enumerate(columns.values()) if name in self._keys]
        group_by = f" GROUP BY {', '.join(ordinals)}" if ordinals else ""
        return f"FROM (SELECT {outputs or 'count(*)'} {rest}{group_by}) AS {self.alias}"
