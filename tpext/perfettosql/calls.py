"""Function calls: finds the function, and gives an aggregate its group or its window."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from tpext.base.errors import QueryError
from tpext.perfettosql import aggregates, expressions, functions
from tpext.perfettosql.parser import refuse_clauses, unsupported
from tpext.perfettosql.relations import Key, order_by
from tpext.perfettosql.scope import Scope
from tpext.perfettosql.script import refusal
from tpext.perfettosql.values import NULL, Kind, Value, bind, convert, helper, identity

_ARG_COLUMNS = {Kind.INT: "int_value", Kind.REAL: "real_value", Kind.TEXT: "string_value"}


class _Call(NamedTuple):
    name: str
    arguments: list[exp.Expr]
    is_distinct: bool
    order: list[exp.Expr]
    filter: exp.Expr | None
    window: exp.Expr | None


def _read(node: exp.Expr) -> _Call:
    window = node if isinstance(node, exp.Window) else None
    node = node.this if window else node
    where = node.expression.this if isinstance(node, exp.Filter) else None
    node = node.this if where else node
    if not isinstance(node, exp.Anonymous):
        raise unsupported(node)
    arguments = [argument for argument in node.expressions if not isinstance(argument, exp.Star)]
    order = []
    if arguments and isinstance(arguments[-1], exp.Order):
        order, arguments[-1] = arguments[-1].expressions, arguments[-1].this
    is_distinct = bool(arguments) and isinstance(arguments[0], exp.Distinct)
    arguments = arguments[0].expressions if is_distinct else arguments
    return _Call(node.name.lower(), arguments, is_distinct, order, where, window)


def _is_aggregate(call: _Call) -> bool:
    is_scalar = call.name in ("min", "max") and len(call.arguments) > 1
    return call.name in aggregates.AGGREGATES and not is_scalar and not call.window


def has_aggregate(nodes: Iterable[exp.Expr]) -> bool:
    """Whether the expressions hold an aggregate of their own query."""
    for node in nodes:
        if isinstance(node, exp.Query):
            continue
        inner = list(node.iter_expressions())
        if isinstance(node, exp.Anonymous | exp.Filter | exp.Window):
            if _is_aggregate(call := _read(node)):
                return True
            inner = call.arguments + [part for part in inner if call.window and part is not node.this]
        if has_aggregate(inner):
            return True
    return False


def evaluate(node: exp.Expr, scope: Scope) -> Value:
    call = _read(node)
    if call.window:
        return _over_window(call, call.window, scope)
    if _is_aggregate(call):
        return _over_group(call, scope)
    if call.filter or call.order or call.is_distinct:
        raise unsupported(node)
    arguments = [expressions.evaluate(argument, scope) for argument in call.arguments]
    if call.name == "extract_arg":
        return _extract_arg(arguments, scope)
    if call.name in functions.NAMES and call.name not in scope.catalog.functions:
        return functions.apply(call.name, arguments)
    if call.name in aggregates.WINDOWS:
        raise QueryError(f"{call.name}() needs OVER")
    known = [*functions.NAMES, *aggregates.WINDOWS, "extract_arg"]
    with scope.catalog.called(call.name, arguments, known, gives_table=False) as (body, inner):
        if isinstance(body, exp.Select) and _is_bare(body):
            return expressions.evaluate(body.expressions[0].unalias(), inner)
        return expressions.first_value(body, inner)


def _is_bare(select: exp.Select) -> bool:
    """Whether it is `SELECT x` and no more, which needs no subquery."""
    clauses = [key for key, clause in select.args.items() if clause]
    is_one_value = clauses == ["expressions"] and len(select.expressions) == 1
    return is_one_value and not select.find(exp.Window) and not has_aggregate(select.expressions)


def _extract_arg(arguments: Sequence[Value], scope: Scope) -> Value:
    """The value keeps the type that it has in `args`. For most keys that is one type throughout."""
    if len(arguments) != 2:
        raise functions.wrong_count("extract_arg", arguments)
    (arg_set, key), alias = arguments, scope.catalog.new_alias()
    kind = scope.catalog.arg_kind(key.constant) if isinstance(key.constant, str) else Kind.ANY
    if kind is Kind.NULL:
        return NULL
    found = [Value(f"{alias}.{column}", one) for one, column in _ARG_COLUMNS.items() if kind in (one, Kind.ANY)]
    value = functions.coalesce(NULL, *found)
    match = f"{alias}.arg_set_id = {convert(arg_set, Kind.INT)} AND {alias}.key = {convert(key, Kind.TEXT)}"
    return Value(f"(SELECT any_value({value.sql}) FROM main.args AS {alias} WHERE {match})", kind)


def _apply(function: Callable[..., Value], call: _Call, fold: aggregates.Fold, values: list[Value]) -> Value:
    try:
        inspect.signature(function).bind(fold, *values)
    except TypeError:
        raise functions.wrong_count(call.name, values) from None
    return function(fold, *values)


def _sort_terms(terms: Iterable[exp.Expr], scope: Scope) -> list[Key]:
    return [expressions.sort_term(expressions.evaluate(term.this, scope), term) for term in terms]


def _reads_only_outer_columns(node: exp.Expr, rows: Scope) -> bool:
    names = [(one.table.lower(), one.name.lower()) for one in node.find_all(exp.Column) if one.name[:1] != "$"]
    is_own = any(rows.column(table, name) or name in rows.aliases for table, name in names)
    return bool(names) and not is_own and not node.find(exp.Select)


def _over_group(call: _Call, scope: Scope) -> Value:
    if (groups := scope.groups) is None:
        raise QueryError(f"the aggregate {call.name}() is not allowed here")
    rows = replace(groups.rows, aliases=scope.aliases)
    values = [expressions.evaluate(argument, rows) for argument in call.arguments]
    if values and values[0].constant is None and _reads_only_outer_columns(call.arguments[0], rows):
        raise refusal(f"{call.name}() over an outer query's rows")
    values = [one if one.constant is not None else one._replace(sql=groups.input(one.sql)) for one in values]
    order = order_by(groups.input_keys(_sort_terms(call.order, rows) + rows.order))
    where = f" FILTER (WHERE {groups.input(expressions.condition(call.filter, rows))})" if call.filter else ""
    if call.name in ("min", "max") and values:
        groups.extreme = [Key(identity(values[0]), f"{'ASC' if call.name == 'min' else 'DESC'} NULLS LAST")]

    def fold(name: str, *arguments: str, in_order: bool = False) -> str:
        if in_order and call.is_distinct:
            texts = groups.aggregate(f"list({arguments[0]}{order}){where}")
            return bind(helper("join_distinct", "p.texts", arguments[1]), texts=texts)
        inside = "DISTINCT " * call.is_distinct + ", ".join(arguments) + order * in_order
        return groups.aggregate(f"{name}({inside}){where}")

    return _apply(aggregates.AGGREGATES[call.name], call, fold, values)


def _clause(window: exp.Expr, name: str, scope: Scope) -> list[exp.Expr]:
    """A part of a window's definition, which may come from a named window."""
    part, base = window.args.get(name), window.args.get("alias")
    if part or not base:
        return part if isinstance(part, list) else [part] if part else []
    others = {key: node for key, node in scope.windows.items() if key != base.name.lower()}
    if len(others) == len(scope.windows):
        raise QueryError(f"there is no window {base.name}")
    return _clause(scope.windows[base.name.lower()], name, replace(scope, windows=others))


def _frame(spec: exp.Expr, scope: Scope) -> str:
    def bound(name: str) -> str:
        limit = spec.args.get(name) or "CURRENT ROW"
        text = limit if isinstance(limit, str) else expressions.evaluate(limit, scope).sql
        return f"{text} {spec.args.get(f'{name}_side') or ''}"

    exclude = f" EXCLUDE {spec.args['exclude'].name}" if spec.args.get("exclude") else ""
    return f" {spec.args['kind']} BETWEEN {bound('start')} AND {bound('end')}{exclude}"


def _over_window(call: _Call, window: exp.Expr, scope: Scope) -> Value:
    if scope.window_order is None or call.name not in aggregates.WINDOWS or call.is_distinct or call.order:
        raise QueryError(f"{call.name}() is not allowed as a window function here")
    refuse_clauses(window, {"this", "partition_by", "order", "spec", "alias", "over"})
    inner = replace(scope, window_order=None)
    values = [expressions.evaluate(argument, inner) for argument in call.arguments]
    partition = [identity(expressions.evaluate(one, inner)) for one in _clause(window, "partition_by", scope)]
    order = _sort_terms([term for one in _clause(window, "order", scope) for term in one.expressions], inner)
    frame = "".join(_frame(spec, inner) for spec in _clause(window, "spec", scope))
    scope.window_order += [*map(Key, partition), *order]
    where = f" FILTER (WHERE {expressions.condition(call.filter, inner)})" if call.filter else ""
    counts_rows = call.name in aggregates.BY_POSITION or frame.upper().startswith(" ROWS")
    definition = (f"PARTITION BY {', '.join(partition)}" if partition else "") + order_by(
        order + scope.order * counts_rows
    )

    def fold(name: str, *arguments: str, in_order: bool = False) -> str:
        inside = ", ".join(arguments) + order_by(order + scope.order) * (in_order and not counts_rows)
        return f"{name}({inside}){where} OVER ({definition}{frame})"

    return _apply(aggregates.WINDOWS[call.name], call, fold, values)
