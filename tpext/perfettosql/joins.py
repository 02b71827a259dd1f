"""FROM and WHERE. Rows come in the order of nested loops over the tables as they are written."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from tpext.base.errors import QueryError
from tpext.perfettosql import expressions, functions
from tpext.perfettosql.parser import refuse_clauses, unsupported
from tpext.perfettosql.relations import Relation
from tpext.perfettosql.scope import Binding, Scope, UnknownColumn


def table(node: exp.Table, scope: Scope) -> Relation:
    """A CTE, a table, a view or a call to a table function."""
    refuse_clauses(node, {"this", "alias", "db", "indexed"})
    name = (node.this.name if isinstance(node.this, exp.Anonymous) else node.name).lower()
    if isinstance(node.this, exp.Anonymous):
        arguments = [expressions.evaluate(argument, scope) for argument in node.this.expressions]
        with scope.catalog.called(name, arguments, [], gives_table=True) as (body, inner):
            return scope.catalog.functions[name].shaped(scope.catalog.query(body, inner))
    if not isinstance(node.this, exp.Identifier) or node.db.lower() not in ("", "main"):
        raise unsupported(node)
    return scope.ctes[name]() if name in scope.ctes and not node.db else scope.catalog.relation(name)


def rows(select: exp.Select, scope: Scope) -> str:
    """`FROM ... WHERE ...`. Fills the scope with the tables' columns and their order."""
    sql = ""
    conditions = [select.args["where"].this] if select.args.get("where") else []
    if source := select.args.get("from_"):
        relation, alias, bindings = _source(source.this, scope)
        scope.bindings += bindings
        sql = f"FROM ({relation.sql}) AS {alias}"
    for join in select.args.get("joins") or ():
        sql += _join(join, scope, conditions)
    where = " AND ".join(expressions.condition(condition, scope) for condition in conditions)
    return f"{sql} WHERE {where}" if where else sql


def _is_call(node: exp.Expr) -> bool:
    return isinstance(node, exp.Table) and isinstance(node.this, exp.Anonymous)


def _source(node: exp.Expr, scope: Scope) -> tuple[Relation, str, list[Binding]]:
    """Only a table function's arguments see the tables to their left."""
    reach = scope if _is_call(node) else replace(scope, bindings=[], aliases={})
    relation, alias = scope.catalog.query(node, reach), scope.catalog.new_alias()
    inner = node.unnest() if isinstance(node, exp.Subquery) else node
    name = node.alias or (inner.alias or inner.this.name if isinstance(inner, exp.Table) else alias)
    if node.alias_column_names:
        raise unsupported(node.args["alias"])
    scope.order += relation.keys(alias)
    pairs = zip(_numbered(column.name for column in relation.columns), relation.values(alias), strict=True)
    return relation, alias, [Binding(name.lower(), column, value) for column, value in pairs]


def _numbered(names: Iterable[str]) -> Iterator[str]:
    """A subquery's second column `ts` is called `ts:1`."""
    seen: Counter[str] = Counter()
    for name in names:
        yield f"{name}:{seen[name.lower()]}" if seen[name.lower()] else name
        seen[name.lower()] += 1


def _join(join: exp.Join, scope: Scope, later: list[exp.Expr]) -> str:
    refuse_clauses(join, {"this", "on", "using", "side", "kind", "method"})
    if join.kind not in ("", "INNER", "OUTER", "CROSS") or join.method not in ("", "NATURAL"):
        raise unsupported(join)
    relation, alias, bindings = _source(join.this, scope)
    conditions = _merge_columns(join, scope, bindings)
    if on := join.args.get("on"):
        try:
            conditions.append(expressions.condition(on, scope))
        except UnknownColumn:
            if join.side:
                raise
            later.append(on)  # it may name a table further right
    if join.side in ("RIGHT", "FULL"):  # the right table's unmatched rows come last
        scope.order[:1] = [key._replace(direction=key.direction.split()[0] + " NULLS LAST") for key in scope.order[:1]]
    source, condition = f"({relation.sql}) AS {alias}", " AND ".join(conditions) or "true"
    if _is_call(join.this):  # DuckDB takes few conditions on an outer lateral join
        return f" {join.side} JOIN LATERAL (SELECT * FROM {source} WHERE {condition}) AS {alias} ON true"
    return f" {join.side} JOIN {source} ON {condition}"


def _merge_columns(join: exp.Join, scope: Scope, right: list[Binding]) -> list[str]:
    """Adds the right table's columns to the scope, and gives the conditions of USING or NATURAL."""
    lefts, rights = (
        {binding.name.lower(): binding for binding in reversed(side) if not binding.is_merged}
        for side in (scope.bindings, right)
    )
    names = [column.name.lower() for column in join.args.get("using") or ()]
    names = [name for name in rights if name in lefts] if join.method else names
    conditions = []
    for name in names:
        if name not in lefts or name not in rights:
            raise QueryError(f"cannot join using {name}: it is not a column of both sides")
        left = lefts[name]
        conditions.append(expressions.compare("=", left.value, rights[name].value))
        if join.side in ("RIGHT", "FULL"):
            either = Binding("", left.name, functions.coalesce(left.value, rights[name].value))
            at = scope.bindings.index(left)
            scope.bindings[at : at + 1] = [either, left._replace(is_merged=True)]
    scope.bindings += [binding._replace(is_merged=binding.name.lower() in names) for binding in right]
    return conditions
