"""SQLite's values as DuckDB expressions.

SQLite types each value and DuckDB each expression. Where an expression's type is known before it runs, it
becomes DuckDB's own. Only the rest pay for `Kind.ANY`, a struct that sql/perfettosql/values.sql describes.
"""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.perfettosql.script import refusal

# The in-memory database that holds the helper macros and the tables that scripts make.
HOME = "perfetto_sql"


class Kind(Enum):
    NULL = "INTEGER"
    BOOL = "BOOLEAN"  # an integer, 0 or 1, to the user
    INT = "BIGINT"
    REAL = "DOUBLE"
    TEXT = "VARCHAR"
    BLOB = "BLOB"
    ANY = "STRUCT(is_text BOOLEAN, t VARCHAR, r DOUBLE, i BIGINT, is_real BOOLEAN)"


NUMBERS = {Kind.BOOL, Kind.INT, Kind.REAL}


class Value(NamedTuple):
    sql: str
    kind: Kind
    # A column or a CAST, which converts what it is compared with.
    has_affinity: bool = False
    ignores_case: bool = False
    constant: str | int | float | None = None


NULL = Value("NULL", Kind.NULL)


def helper(name: str, *arguments: str) -> str:
    """A call to a macro in sql/perfettosql/."""
    return f"{HOME}._{name}({', '.join(arguments)})"


def constant(value: Any) -> Value:
    if value is None:
        return NULL
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return Value(f"({int(value)})::BIGINT", Kind.INT, constant=int(value))
    if isinstance(value, int | float):
        return Value(sqltext.literal(float(value)), Kind.REAL, constant=value) if value == value else NULL
    if isinstance(value, str):
        return Value(sqltext.literal(value), Kind.TEXT, constant=value)
    if isinstance(value, bytes):
        return Value(f"unhex('{value.hex()}')", Kind.BLOB)
    raise QueryError(f"PerfettoSQL has no value of type {type(value).__name__}")


_CASTS = {
    (Kind.BOOL, Kind.INT),
    (Kind.BOOL, Kind.REAL),
    (Kind.INT, Kind.BOOL),
    (Kind.INT, Kind.REAL),
    (Kind.INT, Kind.TEXT),
    (Kind.REAL, Kind.BOOL),
}
# Conversions that take two steps, by the kind in between.
_VIA = {
    (Kind.BOOL, Kind.TEXT): Kind.INT,
    (Kind.BOOL, Kind.ANY): Kind.INT,
    (Kind.TEXT, Kind.BOOL): Kind.REAL,
    (Kind.ANY, Kind.BOOL): Kind.REAL,
}


def convert(value: Value, kind: Kind) -> str:
    """The value as SQLite's CAST would give it."""
    pair = (value.kind, kind)
    if value.kind is kind:
        return value.sql
    if value.kind is Kind.NULL:
        return f"NULL::{kind.value}"
    if pair in _CASTS:
        return f"({value.sql})::{kind.value}"
    if pair == (Kind.BLOB, Kind.ANY):
        raise refusal("mixing blobs with other values")
    via = _VIA.get(pair) or (Kind.TEXT if Kind.BLOB in pair and Kind.TEXT not in pair else None)
    if via:
        return convert(Value(convert(value, via), via), kind)
    return helper(f"{value.kind.name}_to_{kind.name}".lower(), value.sql)


def cast(value: Value, kind: Kind) -> Value:
    return value if value.kind is kind else Value(convert(value, kind), kind)


def numeric(value: Value) -> Value:
    """The value as an operand of arithmetic, where text counts for the number that it starts with."""
    if value.kind in (Kind.TEXT, Kind.BLOB, Kind.ANY):
        operand = value if value.kind is Kind.ANY else cast(value, Kind.TEXT)
        return Value(helper("number", convert(operand, Kind.ANY)), Kind.ANY)
    return cast(value, Kind.INT) if value.kind is Kind.BOOL else value


def common_kind(kinds: Iterable[Kind]) -> Kind:
    """The kind that can hold values of all these."""
    distinct = set(kinds) - {Kind.NULL}
    if distinct == {Kind.BOOL, Kind.INT}:
        return Kind.INT
    return Kind.ANY if len(distinct) > 1 else next(iter(distinct), Kind.NULL)


def unify(values: Sequence[Value]) -> tuple[list[str], Kind]:
    kind = common_kind(value.kind for value in values)
    return [convert(value, kind) for value in values], kind


def identity(value: Value) -> str:
    """What sorts, groups and compares as the value does. 1 and 1.0 have the same."""
    if value.kind is Kind.ANY:
        return helper("identity", value.sql, str(value.ignores_case))
    return helper("lower", value.sql) if value.ignores_case and value.kind is Kind.TEXT else value.sql


def comparable(left: Value, *others: Value) -> list[str]:
    """Operands of one type for `=`, `<` or IN, after SQLite's rules of affinity."""
    values = [left, *(_with_affinity(other, left) for other in others)]
    if len(others) == 1:
        values[0] = _with_affinity(left, others[0])
    kind = common_kind(value.kind for value in values)
    if kind is Kind.ANY and all(value.kind in NUMBERS or value.kind is Kind.NULL for value in values):
        kind = Kind.REAL
    elif kind is Kind.BOOL:
        kind = Kind.INT
    ignores_case = any(value.ignores_case for value in (left, *others))
    return [identity(Value(convert(value, kind), kind, ignores_case=ignores_case)) for value in values]


def _with_affinity(value: Value, other: Value) -> Value:
    if not other.has_affinity:
        return value
    if other.kind in NUMBERS and value.kind in (Kind.TEXT, Kind.ANY):
        return Value(helper("number_if_whole", convert(value, Kind.ANY)), Kind.ANY)
    if other.kind is Kind.TEXT and value.kind in (*NUMBERS, Kind.ANY) and not value.has_affinity:
        return cast(value, Kind.TEXT)
    return value


def bind(body: str, **values: str) -> str:
    """`body`, in which `p.NAME` stands for a value that is written, and so computed, only once."""
    fields = ", ".join(f"'{name}': {sql}" for name, sql in values.items())
    return f"list_transform([{{{fields}}}], lambda p: {body})[1]"
