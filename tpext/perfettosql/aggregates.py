"""SQLite's aggregate and window functions."""

from collections.abc import Callable
from typing import Protocol

from tpext.base.errors import QueryError
from tpext.perfettosql.values import (
    NULL,
    Kind,
    Value,
    bind,
    cast,
    constant,
    convert,
    helper,
    identity,
    numeric,
    unify,
)

_COMMA, _ONE, _HALF = constant(","), constant(1), constant(50)


class Fold(Protocol):
    """Writes one of DuckDB's aggregates over the call's group or window, with its FILTER and DISTINCT."""

    def __call__(self, name: str, *arguments: str, in_order: bool = False) -> str: ...


def _count(fold: Fold, value: Value | None = None) -> Value:
    return Value(fold("count", identity(value) if value else "*"), Kind.INT)


def _sum(fold: Fold, value: Value) -> Value:
    if value.kind is Kind.REAL:
        return Value(fold("fsum", value.sql), Kind.REAL)
    if value.kind in (Kind.BOOL, Kind.INT, Kind.NULL):
        return Value(f"({fold('sum', convert(value, Kind.INT))})::BIGINT", Kind.INT)
    number = helper("number_if_whole", convert(value, Kind.ANY))
    is_real = fold("bool_or", bind("p.a.is_real OR p.a.is_text", a=number))
    real, whole = (_sum(fold, cast(numeric(value), kind)) for kind in (Kind.REAL, Kind.INT))
    return Value(f"if({is_real}, {convert(real, Kind.ANY)}, {convert(whole, Kind.ANY)})", Kind.ANY)


def _total(fold: Fold, value: Value) -> Value:
    return Value(f"coalesce({fold('fsum', convert(value, Kind.REAL))}, 0)", Kind.REAL)


def _avg(fold: Fold, value: Value) -> Value:
    sql = fold("avg", value.sql) if value.kind is Kind.INT else fold("favg", convert(value, Kind.REAL))
    return Value(sql, Kind.REAL)


def _extreme(name: str) -> Callable[..., Value]:
    return lambda fold, value: Value(fold(name, value.sql), value.kind)


def _group_concat(fold: Fold, value: Value, separator: Value = _COMMA) -> Value:
    between = f"coalesce({convert(separator, Kind.TEXT)}, '')"
    return Value(fold("string_agg", convert(value, Kind.TEXT), between, in_order=True), Kind.TEXT)


def _percentile(fold: Fold, value: Value, percent: Value = _HALF) -> Value:
    if not isinstance(percent.constant, int | float) or not 0 <= percent.constant <= 100:
        raise QueryError("percentile() takes a constant from 0 to 100")
    return Value(fold("quantile_cont", convert(value, Kind.REAL), f"{percent.sql} / 100"), Kind.REAL)


def _rank(name: str, kind: Kind = Kind.INT) -> Callable[..., Value]:
    return lambda fold: Value(fold(name), kind)


def _neighbour(name: str) -> Callable[..., Value]:
    def neighbour(fold: Fold, value: Value, offset: Value = _ONE, default: Value = NULL) -> Value:
        (found, otherwise), kind = unify([value, default])
        return Value(fold(name, found, convert(offset, Kind.INT), otherwise), kind)

    return neighbour


def _edge(name: str) -> Callable[..., Value]:
    return lambda fold, value: Value(fold(name, value.sql, in_order=True), value.kind)


def _nth_value(fold: Fold, value: Value, position: Value) -> Value:
    return Value(fold("nth_value", value.sql, convert(position, Kind.INT), in_order=True), value.kind)


AGGREGATES: dict[str, Callable[..., Value]] = {
    "avg": _avg,
    "count": _count,
    "group_concat": _group_concat,
    "max": _extreme("max"),
    "median": lambda fold, value: _percentile(fold, value),
    "min": _extreme("min"),
    "percentile": _percentile,
    "string_agg": _group_concat,
    "sum": _sum,
    "total": _total,
}
# These count rows, so their answer depends on how ties in the window's order are broken.
BY_POSITION: dict[str, Callable[..., Value]] = {
    "lag": _neighbour("lag"),
    "lead": _neighbour("lead"),
    "ntile": lambda fold, count: Value(fold("ntile", convert(count, Kind.INT)), Kind.INT),
    "row_number": _rank("row_number"),
}
WINDOWS: dict[str, Callable[..., Value]] = {
    **AGGREGATES,
    **BY_POSITION,
    "cume_dist": _rank("cume_dist", Kind.REAL),
    "dense_rank": _rank("dense_rank"),
    "first_value": _edge("first_value"),
    "last_value": _edge("last_value"),
    "nth_value": _nth_value,
    "percent_rank": _rank("percent_rank", Kind.REAL),
    "rank": _rank("rank"),
}
