"""Translated queries, and the order in which SQLite would give their rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tpext.base.errors import QueryError
from tpext.perfettosql.values import Kind, Value

ASCENDING, DESCENDING = "ASC NULLS FIRST", "DESC NULLS LAST"


class Key(NamedTuple):
    sql: str
    direction: str = ASCENDING


class Column(NamedTuple):
    name: str
    kind: Kind
    has_affinity: bool = False


class Relation(NamedTuple):
    """A DuckDB query. Its columns are called c0, c1, ..., and then o0, o1, ... for the keys of its order.

    DuckDB keeps no order through a join or a group, so the keys travel with the rows, and only the last
    step sorts. The optimiser drops those that nothing reads.
    """

    sql: str
    columns: list[Column]
    directions: list[str]
    is_one_row: bool = False

    def values(self, alias: str) -> list[Value]:
        return [Value(f"{alias}.c{n}", one.kind, one.has_affinity) for n, one in enumerate(self.columns)]

    def keys(self, alias: str) -> list[Key]:
        return [Key(f"{alias}.o{n}", direction) for n, direction in enumerate(self.directions)]

    def renamed(self, names: Sequence[str]) -> "Relation":
        pairs = zip(self.columns, names, strict=True)
        return self._replace(columns=[column._replace(name=name) for column, name in pairs])


def project(names: Sequence[str], values: Sequence[Value], keys: Sequence[Key], rest: str) -> Relation:
    """`SELECT values, keys rest`."""
    keys = list(dict.fromkeys(keys))
    outputs = [f"{value.sql} AS c{n}" for n, value in enumerate(values)]
    outputs += [f"{key.sql} AS o{n}" for n, key in enumerate(keys)]
    columns = [Column(name, one.kind, one.has_affinity) for name, one in zip(names, values, strict=True)]
    return Relation(f"SELECT {', '.join(outputs)} {rest}", columns, [key.direction for key in keys])


def order_by(keys: Iterable[Key]) -> str:
    terms = ", ".join(f"{key.sql} {key.direction}" for key in keys)
    return f" ORDER BY {terms}" if terms else ""


def sort_key(keys: Iterable[Key]) -> str:
    """One blob that sorts as these keys do. The empty text keeps DuckDB from making it an integer."""
    terms = ", ".join(f"{key.sql}, '{key.direction}'" for key in (*keys, Key("''")))
    return f"create_sort_key({terms})"


class Definition(NamedTuple):
    """A view or a function. It is translated anew wherever it is used."""

    name: str
    sql: str
    columns: Sequence[str] | None = None  # None for a scalar function; none for a view that names none
    parameters: Sequence[str] = ()
    constants: Mapping[str, Value] = {}

    def shaped(self, relation: Relation) -> Relation:
        """The declared columns, picked by name."""
        if not self.columns:
            return relation
        values = {one.name.lower(): value for one, value in zip(relation.columns, relation.values("r"), strict=True)}
        if missing := [name for name in self.columns if name.lower() not in values]:
            raise QueryError(f"{self.name} declares the column {missing[0]}, which its query does not give")
        picked = [values[name.lower()] for name in self.columns]
        return project(self.columns, picked, relation.keys("r"), f"FROM ({relation.sql}) AS r")
