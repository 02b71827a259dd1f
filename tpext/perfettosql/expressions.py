"""SQLite's operators."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from tpext.base.errors import QueryError
from tpext.base.text import did_you_mean
from tpext.perfettosql import functions
from tpext.perfettosql.parser import refuse_clauses, unsupported
from tpext.perfettosql.relations import ASCENDING, Key, sort_key
from tpext.perfettosql.scope import Scope, UnknownColumn
from tpext.perfettosql.values import (
    NULL,
    Kind,
    Value,
    bind,
    cast,
    comparable,
    constant,
    convert,
    helper,
    identity,
    numeric,
)

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "//", exp.Mod: "%"}
_COMPARISONS = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}
# Operators that convert their operands to one kind, and give that kind.
_PLAIN: dict[type, tuple[str, Kind]] = {
    exp.And: ("({} AND {})", Kind.BOOL),
    exp.Or: ("({} OR {})", Kind.BOOL),
    exp.Not: ("(NOT {})", Kind.BOOL),
    exp.DPipe: ("({} || {})", Kind.TEXT),
    exp.BitwiseAnd: ("({} & {})", Kind.INT),
    exp.BitwiseOr: ("({} | {})", Kind.INT),
    exp.BitwiseNot: ("(~{})", Kind.INT),
    exp.BitwiseLeftShift: (helper("shift", "{}", "{}"), Kind.INT),
    exp.BitwiseRightShift: (helper("shift", "{}", "-{}"), Kind.INT),
}
# SQLite tells what a type is by parts of its name. Any other name, like LONG or STRING, means a number.
_TYPE_NAMES = {"INT": Kind.INT, "CHAR|CLOB|TEXT": Kind.TEXT, "BLOB": Kind.BLOB, "REAL|FLOA|DOUB": Kind.REAL}


def evaluate(node: exp.Expr, scope: Scope) -> Value:
    if type(node) not in _RULES:
        raise unsupported(node)
    return _RULES[type(node)](node, scope)


def condition(node: exp.Expr, scope: Scope) -> str:
    return convert(evaluate(node, scope), Kind.BOOL)


def sort_term(value: Value, term: exp.Expr) -> Key:
    """A term of ORDER BY. sqlglot has filled in where SQLite puts NULL."""
    direction = "DESC" if term.args.get("desc") else "ASC"
    key = Key(identity(value), f"{direction} NULLS {'FIRST' if term.args.get('nulls_first') else 'LAST'}")
    return key if value.constant is None and value.kind is not Kind.NULL else Key("(0 + 0)", ASCENDING)


def _operands(node: exp.Expr, scope: Scope) -> list[Value]:
    return [evaluate(operand, scope) for operand in (node.this, node.expression) if operand is not None]


def _literal(node: exp.Literal, scope: Scope) -> Value:
    try:
        return constant(node.name if node.is_string else (int if node.is_int else float)(node.name))
    except ValueError:
        raise QueryError(f"syntax error near {node.name}") from None


def _column(node: exp.Column, scope: Scope) -> Value:
    table, name = node.table.lower(), node.name.lower()
    if name.startswith("$") and not node.this.quoted:
        if node.name[1:] not in scope.parameters:
            raise QueryError(f"the query needs a value for the parameter {node.name[1:]}")
        return scope.parameters[node.name[1:]]
    known: list[str] = []
    level: Scope | None = scope
    while level:
        if value := level.column(table, name):
            return value
        if not table and name in level.aliases:
            return evaluate(level.aliases[name], level.without_alias(name))
        known += [binding.name for binding in level.bindings if table in ("", binding.table)]
        level = level.outer
    if not table and node.this.meta.get("is_double_quoted"):
        return constant(node.name)
    raise UnknownColumn(f"there is no column {node.sql(dialect='sqlite')}{did_you_mean(name, known)}")


def _plain(node: exp.Expr, scope: Scope) -> Value:
    template, kind = _PLAIN[type(node)]
    return Value(template.format(*(convert(value, kind) for value in _operands(node, scope))), kind)


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    """Integers stay integers, also when divided, and a divisor of zero gives NULL."""
    left, right = numeric(left), numeric(right)
    kinds = {left.kind, right.kind}
    if Kind.NULL in kinds:
        return NULL
    if Kind.ANY in kinds and (Kind.REAL not in kinds or operator == "%"):
        whole = arithmetic(operator, Value("p.a.i", Kind.INT), Value("p.b.i", Kind.INT))
        real = arithmetic(operator, Value("p.a.r", Kind.REAL), Value("p.b.r", Kind.REAL))
        choice = f"if(p.a.is_real OR p.b.is_real, {convert(real, Kind.ANY)}, {convert(whole, Kind.ANY)})"
        return Value(bind(choice, a=convert(left, Kind.ANY), b=convert(right, Kind.ANY)), Kind.ANY)
    kind = Kind.REAL if Kind.REAL in kinds else Kind.INT
    operand_kind = Kind.INT if operator == "%" else kind
    first, second = convert(left, operand_kind), convert(right, operand_kind)
    if operator in ("//", "%") and not (right.kind is Kind.INT and right.constant):
        second = f"nullif({second}, 0)"
    operator = "/" if operator == "//" and kind is Kind.REAL else operator
    return cast(Value(f"({first} {operator} {second})", operand_kind), kind)


def _negate(node: exp.Neg, scope: Scope) -> Value:
    value = evaluate(node.this, scope)
    if isinstance(value.constant, int | float):
        return constant(-value.constant)
    return arithmetic("-", constant(0), value)


def _row(node: exp.Expr, scope: Scope) -> list[Value]:
    return [evaluate(item, scope) for item in (node.expressions if isinstance(node, exp.Tuple) else [node])]


def _sides(left: Sequence[Value], right: Sequence[Value]) -> tuple[str, str]:
    """Two rows of values, or two single ones, ready to be compared."""
    if len(left) != len(right):
        raise QueryError(f"{len(left)} values are compared with {len(right)}")
    firsts, seconds = zip(*map(comparable, left, right), strict=True)
    return ", ".join(firsts), ", ".join(seconds)


def compare(operator: str, left: Value, right: Value) -> str:
    return "({1} {0} {2})".format(operator, *comparable(left, right))


def _comparison(node: exp.Binary, scope: Scope) -> Value:
    left, right = _sides(_row(node.this, scope), _row(node.expression, scope))
    return Value(f"(({left}) {_COMPARISONS[type(node)]} ({right}))", Kind.BOOL)


def _is(node: exp.Is, scope: Scope) -> Value:
    value = evaluate(node.this, scope)
    if isinstance(node.expression, exp.Null):
        test = f"({value.sql} IS NULL)"
    else:
        test = f"({convert(value, Kind.BOOL)} IS {node.expression.sql()})"
    return Value(f"(NOT {test})" if node.args.get("negate") else test, Kind.BOOL)


def _between(node: exp.Between, scope: Scope) -> Value:
    value, low, high = (evaluate(node.args[key], scope) for key in ("this", "low", "high"))
    return Value(f"({compare('>=', value, low)} AND {compare('<=', value, high)})", Kind.BOOL)


def _in(node: exp.In, scope: Scope) -> Value:
    left = _row(node.this, scope)
    source = node.args.get("query") or node.args.get("field")
    if source is None and len(node.expressions) == 1 and isinstance(node.expressions[0], exp.Values):
        source = node.expressions[0]
    if source is None:
        if len(left) > 1:
            tests = ("({}) = ({})".format(*_sides(left, _row(item, scope))) for item in node.expressions)
            return Value(f"({' OR '.join(tests) or 'false'})", Kind.BOOL)
        members = [evaluate(item, scope)._replace(has_affinity=False) for item in node.expressions]
        first, *rest = comparable(left[0], *members)
        return Value(f"({first} IN ({', '.join(rest)}))" if rest else "false", Kind.BOOL)
    if isinstance(source, exp.Column):
        source = exp.Table(this=source.this)
    relation, alias = scope.catalog.query(source, scope), scope.catalog.new_alias()
    wanted, found = _sides(left, relation.values(alias))
    return Value(f"(({wanted}) IN (SELECT {found} FROM ({relation.sql}) AS {alias}))", Kind.BOOL)


def first_value(node: exp.Expr, scope: Scope) -> Value:
    """A subquery as a value: that of its first row, where DuckDB would refuse several rows."""
    relation, alias = scope.catalog.query(node, scope), scope.catalog.new_alias()
    if len(relation.columns) != 1:
        raise QueryError(f"a subquery gives {len(relation.columns)} columns where one value is expected")
    [value] = relation.values(alias)
    sql = value.sql if relation.is_one_row else f"arg_min_null({value.sql}, {sort_key(relation.keys(alias))})"
    return value._replace(sql=f"(SELECT {sql} FROM ({relation.sql}) AS {alias})")


def _case(node: exp.Case, scope: Scope) -> Value:
    subject = evaluate(node.this, scope) if node.this else None
    arguments = []
    for branch in node.args["ifs"]:
        test = evaluate(branch.this, scope)
        arguments.append(Value(compare("=", subject, test), Kind.BOOL) if subject else test)
        arguments.append(evaluate(branch.args["true"], scope))
    return functions.iif(*arguments, evaluate(node.args.get("default") or exp.Null(), scope))


def _cast(node: exp.Cast, scope: Scope) -> Value:
    value, name = evaluate(node.this, scope), node.args["to"].name
    for pattern, kind in _TYPE_NAMES.items():
        if re.search(pattern, name):
            return cast(value, kind)._replace(has_affinity=True)
    if value.kind in (Kind.TEXT, Kind.ANY):
        return Value(helper("cast_numeric", convert(value, Kind.ANY)), Kind.ANY)
    return numeric(value)._replace(has_affinity=True)


def _collate(node: exp.Collate, scope: Scope) -> Value:
    if node.expression.name.lower() not in ("nocase", "binary"):
        raise unsupported(node)
    return evaluate(node.this, scope)._replace(ignores_case=node.expression.name.lower() == "nocase")


def _match(node: exp.Expr, scope: Scope) -> Value:
    """`a LIKE b` is the function `like(b, a)`, and so for GLOB and REGEXP."""
    escape = [evaluate(node.expression, scope)] if isinstance(node, exp.Escape) else []
    match = node.this if escape else node
    if not isinstance(match, exp.Like | exp.Glob | exp.RegexpLike):
        raise unsupported(node)
    refuse_clauses(match, {"this", "expression", "negate"})
    name = match.key.removesuffix("like") or "like"
    value = functions.apply(name, [*reversed(_operands(match, scope)), *escape])
    return Value(f"(NOT {value.sql})", Kind.BOOL) if match.args.get("negate") else value


_RULES: dict[type, Callable[[Any, Scope], Value]] = {
    **dict.fromkeys(_PLAIN, _plain),
    **dict.fromkeys(_COMPARISONS, _comparison),
    **dict.fromkeys(_ARITHMETIC, lambda node, scope: arithmetic(_ARITHMETIC[type(node)], *_operands(node, scope))),
    **dict.fromkeys((exp.Like, exp.Glob, exp.RegexpLike, exp.Escape), _match),
    **dict.fromkeys((exp.Anonymous, exp.Filter, exp.Window), lambda node, scope: scope.catalog.call(node, scope)),
    **dict.fromkeys((exp.Subquery, exp.Values), first_value),
    exp.Literal: _literal,
    exp.Null: lambda node, scope: NULL,
    exp.Boolean: lambda node, scope: constant(node.this),
    exp.HexString: lambda node, scope: constant(bytes.fromhex(node.this)),
    exp.Column: _column,
    exp.Paren: lambda node, scope: evaluate(node.this, scope),
    exp.Pos: lambda node, scope: evaluate(node.this, scope)._replace(has_affinity=False),
    exp.Neg: _negate,
    exp.Is: _is,
    exp.Between: _between,
    exp.In: _in,
    exp.Exists: lambda node, scope: Value(f"EXISTS ({scope.catalog.query(node.this, scope).sql})", Kind.BOOL),
    exp.Case: _case,
    exp.Cast: _cast,
    exp.Collate: _collate,
}
