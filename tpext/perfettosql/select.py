"""One SELECT: its columns, groups, DISTINCT and ORDER BY."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from tpext.base.errors import QueryError
from tpext.perfettosql import calls, expressions, joins
from tpext.perfettosql.parser import refuse_clauses
from tpext.perfettosql.relations import ASCENDING, DESCENDING, Key, Relation, project, sort_key
from tpext.perfettosql.scope import Groups, Scope
from tpext.perfettosql.values import Kind, Value, identity

_CLAUSES = {"expressions", "distinct", "from_", "joins", "where", "group", "having", "windows", "order"}


class _Output(NamedTuple):
    name: str
    source: exp.Expr | Value  # a value where `*` stood

    def evaluate(self, scope: Scope) -> Value:
        if isinstance(self.source, Value):
            return scope.seen(self.source)
        return expressions.evaluate(self.source, replace(scope, aliases={}))


def translate(select: exp.Select, outer: Scope) -> Relation:
    """All but WITH and LIMIT, which compound queries have too."""
    refuse_clauses(select, _CLAUSES | {"with_", "limit", "offset"})
    scope = outer.nested()
    scope.aliases = {
        one.alias.lower(): one.this for one in reversed(select.expressions) if one.alias and isinstance(one, exp.Alias)
    }
    scope.windows = {window.name.lower(): window for window in select.args.get("windows") or ()}
    rest = joins.rows(select, scope)
    outputs = [output for node in select.expressions for output in _outputs(node, scope)]
    if not outputs:
        raise QueryError("SELECT needs at least one column")
    terms = select.args["order"].expressions if select.args.get("order") else []
    if select.args.get("group") or select.args.get("having") or calls.has_aggregate(select.expressions):
        scope = _grouped(select, outputs, terms, scope)
    having = expressions.condition(select.args["having"].this, scope) if select.args.get("having") else "true"
    scope.window_order = []
    values = [output.evaluate(scope) for output in outputs]
    keys = [expressions.sort_term(_term(term.this, outputs, scope, True), term) for term in terms]
    if scope.groups:
        rest = f"{scope.groups.source(rest)} WHERE {having}"
    names, arrival = [output.name for output in outputs], scope.window_order + scope.order
    if distinct := select.args.get("distinct"):
        refuse_clauses(distinct, set())
        return _distinct(names, values, keys, arrival, rest, scope.catalog.new_alias())
    is_one_row = not select.args.get("group") if scope.groups else not select.args.get("from_")
    return project(names, values, keys + arrival, rest)._replace(is_one_row=is_one_row)


def _outputs(node: exp.Expr, scope: Scope) -> list[_Output]:
    if isinstance(node, exp.Alias):
        return [_Output(node.alias, node.this)]
    if isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star):
        table = node.table.lower() if isinstance(node, exp.Column) else ""
        refuse_clauses(node.this if table else node, set())
        found = [one for one in scope.bindings if (one.table == table if table else not one.is_merged)]
        if not found:
            raise QueryError(f"there is no table {table}" if table else "SELECT * needs FROM")
        return [_Output(binding.name, binding.value) for binding in found]
    column = node.unnest()
    names = [one.name for one in scope.bindings if one.name.lower() == column.name.lower()]
    return [_Output(names[0] if names and isinstance(column, exp.Column) else node.meta["text"], node)]


def ordinal(node: exp.Expr, count: int) -> int | None:
    """The position that a term like the 2 of `ORDER BY 2` stands for."""
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= count:
        raise QueryError(f"there is no column number {node.name}; the result has {count}")
    return int(node.name) - 1


def _term(node: exp.Expr, outputs: Sequence[_Output], scope: Scope, aliases_win: bool) -> Value:
    """A term of GROUP BY or ORDER BY."""
    if isinstance(node, exp.Collate):
        ignores_case = expressions.evaluate(
            exp.Collate(this=exp.Null(), expression=node.expression.copy()), scope
        ).ignores_case
        return _term(node.this, outputs, scope, aliases_win)._replace(ignores_case=ignores_case)
    if (position := ordinal(node, len(outputs))) is not None:
        return outputs[position].evaluate(scope)
    if aliases_win and isinstance(node, exp.Column) and not node.table:
        for output in outputs:
            is_named = isinstance(output.source, Value) or isinstance(output.source.parent, exp.Alias)
            if is_named and output.name.lower() == node.name.lower():
                return output.evaluate(scope)
    return expressions.evaluate(node, scope)


def _grouped(select: exp.Select, outputs: Sequence[_Output], terms: Sequence[exp.Expr], rows: Scope) -> Scope:
    """Groups come sorted by their keys. SQLite borrows the directions of an ORDER BY of equal length."""
    nodes = []
    if group := select.args.get("group"):
        refuse_clauses(group, {"expressions"})
        nodes = group.expressions
    groups = Groups(rows)
    directions = [DESCENDING if term.args.get("desc") else ASCENDING for term in terms]
    directions = directions if len(terms) == len(nodes) else [ASCENDING] * len(nodes)
    columns = [groups.key(identity(_term(node, outputs, rows, False))) for node in nodes]
    return replace(rows, groups=groups, order=list(map(Key, columns, directions)))


def _distinct(
    names: Sequence[str], values: Sequence[Value], keys: list[Key], arrival: list[Key], rest: str, alias: str
) -> Relation:
    """Keeps the first of equal rows."""
    carried = [Value(key.sql, Kind.ANY) for key in [*keys, Key(sort_key(arrival))]]
    rows = project([""] * (len(values) + len(carried)), [*values, *carried], [], rest)
    *columns, position = rows.values(alias)
    identities = [
        identity(column._replace(ignores_case=value.ignores_case))
        for column, value in zip(columns, values, strict=False)
    ]
    firsts = [
        one if one.sql in identities else one._replace(sql=f"arg_min_null({one.sql}, {position.sql})")
        for one in columns
    ]
    order = [Key(first.sql, key.direction) for first, key in zip(firsts[len(values) :], keys, strict=True)]
    source = f"FROM ({rows.sql}) AS {alias} GROUP BY {', '.join(identities)}"
    return project(names, firsts[: len(values)], [*order, Key(f"min({position.sql})")], source)
