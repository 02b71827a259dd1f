"""Whole queries: WITH, VALUES, UNION and its kin, and LIMIT."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from tpext.base.errors import QueryError
from tpext.perfettosql import expressions, joins, select
from tpext.perfettosql.parser import refuse_clauses, unsupported
from tpext.perfettosql.relations import ASCENDING, Column, Key, Relation, order_by, project, sort_key
from tpext.perfettosql.scope import Scope
from tpext.perfettosql.values import Kind, Value, cast, common_kind, convert, helper, identity, unify

_MODIFIERS = {"with_", "order", "limit", "offset"}


def translate(node: exp.Expr, scope: Scope) -> Relation:
    """The rows of a query or a table. `scope` is that of the query around it."""
    if isinstance(node, exp.Subquery):
        refuse_clauses(node, {"this", "alias"})
        return translate(node.this, scope)
    if isinstance(node, exp.Table):
        return joins.table(node, scope)
    if isinstance(node, exp.Values):
        return _values(node, scope)
    if not isinstance(node, exp.Select | exp.SetOperation):
        raise unsupported(node)
    ctes = _With(node.args.get("with_"), scope)
    relation = select.translate(node, ctes.scope) if isinstance(node, exp.Select) else _compound(node, ctes.scope)
    relation = _limited(relation, node, scope)
    return relation._replace(sql=ctes.sql() + relation.sql)


def _names(relation: Relation) -> list[str]:
    return [column.name for column in relation.columns]


def _check_widths(widths: Sequence[int]) -> None:
    if len(set(widths)) > 1:
        raise QueryError(f"rows of {min(widths)} and of {max(widths)} columns cannot be combined")


def _values(node: exp.Values, scope: Scope) -> Relation:
    refuse_clauses(node, {"expressions", "alias"})
    rows = [[expressions.evaluate(item, scope) for item in row.expressions] for row in node.expressions]
    _check_widths([len(row) for row in rows])
    cells, kinds = zip(*map(unify, zip(*rows, strict=True)), strict=True)
    tuples = ", ".join(f"({', '.join(row)}, {n})" for n, row in enumerate(zip(*cells, strict=True)))
    alias = scope.catalog.new_alias()
    return project(
        [f"column{n + 1}" for n in range(len(kinds))],
        [Value(f"{alias}.col{n}", kind) for n, kind in enumerate(kinds)],
        [Key(f"{alias}.col{len(kinds)}")],
        f"FROM (VALUES {tuples}) AS {alias}",
    )


def _limited(relation: Relation, node: exp.Expr, scope: Scope) -> Relation:
    """A negative LIMIT means none."""
    clauses = ""
    for name in ("limit", "offset"):
        if (clause := node.args.get(name)) and not isinstance(clause.expression, exp.Var):
            refuse_clauses(clause, {"expression"})
            count = expressions.evaluate(clause.expression, scope)
            is_plain = isinstance(count.constant, int) and count.constant >= 0
            sql = count.constant if is_plain else helper("row_count", convert(count, Kind.INT))
            clauses += f" {name.upper()} {sql}"
    if not clauses:
        return relation
    alias = scope.catalog.new_alias()
    return relation._replace(sql=f"SELECT * FROM ({relation.sql}) AS {alias}{order_by(relation.keys(alias))}{clauses}")


def _common_columns(arms: Sequence[Relation]) -> list[Column]:
    _check_widths([len(arm.columns) for arm in arms])
    return [
        Column(
            one[0].name,
            common_kind(column.kind for column in one),
            all(column.has_affinity for column in one),
        )
        for one in zip(*(arm.columns for arm in arms), strict=True)
    ]


def _arm(arm: Relation, columns: Sequence[Column], alias: str, keys: Sequence[Key] = ()) -> str:
    values = [cast(value, column.kind) for value, column in zip(arm.values(alias), columns, strict=True)]
    return project(_names(arm), values, keys, f"FROM ({arm.sql}) AS {alias}").sql


def _arms(node: exp.Expr) -> list[exp.Expr]:
    """The parts of a run of UNION ALL."""
    left = node.this
    is_same = isinstance(left, exp.Union) and left.args.get("distinct") == node.args.get("distinct")
    return [*(_arms(left) if is_same and isinstance(node, exp.Union) else [left]), node.expression]


def _compound(node: exp.SetOperation, scope: Scope) -> Relation:
    """UNION ALL gives one part after the other, and the rest give sorted rows."""
    refuse_clauses(node, {"this", "expression", "distinct"} | _MODIFIERS)
    arms = [translate(arm, scope) for arm in _arms(node)]
    columns, alias = _common_columns(arms), scope.catalog.new_alias()
    if node.args.get("distinct"):
        union = Relation(f" {node.key.upper()} ".join(_arm(arm, columns, alias) for arm in arms), columns, [])
        keys = [Key(identity(value)) for value in union.values(alias)]
    elif isinstance(node, exp.Union):
        parts = [_arm(arm, columns, alias, [Key(str(n)), Key(sort_key(arm.keys(alias)))]) for n, arm in enumerate(arms)]
        union = Relation(" UNION ALL ".join(parts), columns, [ASCENDING] * 2)
        keys = union.keys(alias)
    else:
        raise unsupported(node)
    terms = node.args["order"].expressions if node.args.get("order") else []
    order = [expressions.sort_term(_result_column(term.this, node, union.values(alias), arms), term) for term in terms]
    return project(_names(union), union.values(alias), order + keys, f"FROM ({union.sql}) AS {alias}")


def _result_column(term: exp.Expr, node: exp.Expr, values: list[Value], arms: Sequence[Relation]) -> Value:
    """The column of a compound query that a term of its ORDER BY stands for."""
    if (position := select.ordinal(term, len(values))) is not None:
        return values[position]
    for arm, query in zip(arms, _arms(node), strict=True):
        names = [name.lower() for name in _names(arm)]
        if isinstance(term, exp.Column) and term.name.lower() in names:
            return values[names.index(term.name.lower())]
        if term in (written := [one.unalias() for one in query.expressions]) and len(written) == len(values):
            return values[written.index(term)]
    raise QueryError(f"ORDER BY {term.sql(dialect='sqlite')} matches no column of the result")


class _With:
    """A WITH clause. Each CTE is translated when first read, so it may read those after it, or itself."""

    def __init__(self, clause: exp.Expr | None, outer: Scope) -> None:
        ctes = clause.expressions if clause else []
        readers = {cte.alias.lower(): partial(self._read, cte) for cte in ctes}
        self.scope = replace(outer, ctes={**outer.ctes, **readers})
        self._relations: dict[str, Relation | None] = {}
        self._definitions: list[str] = []

    def sql(self) -> str:
        return f"WITH RECURSIVE {', '.join(self._definitions)} " if self._definitions else ""

    def _read(self, cte: exp.CTE) -> Relation:
        name = cte.alias.lower()
        if name not in self._relations:
            self._relations[name] = None
            self._relations[name] = self._define(cte, self.scope.catalog.new_alias())
        if (relation := self._relations[name]) is None:
            raise QueryError(f"{name} reads itself outside the later parts of a UNION")
        return relation

    def _define(self, cte: exp.CTE, alias: str) -> Relation:
        body = cte.this
        is_recursive = isinstance(body, exp.Union) and _reads(body.expression, cte.alias)
        relation = self._recursion(cte, alias) if is_recursive else _named(translate(body, self.scope), cte)
        self._definitions.append(f"{alias} AS ({relation.sql})")
        if is_recursive:  # the rows of each round follow those of the round before
            return project(_names(relation), relation.values(alias), [Key("row_number() OVER ()")], f"FROM {alias}")
        return relation._replace(sql=f"SELECT * FROM {alias}")

    def _recursion(self, cte: exp.CTE, alias: str) -> Relation:
        """A column's kind may widen from one round to the next, so this repeats until none does."""
        refuse_clauses(cte.this, {"this", "expression", "distinct"})
        nodes = _arms(cte.this)
        starts = [translate(node, self.scope) for node in nodes if not _reads(node, cte.alias)]
        if not starts:
            raise QueryError(f"every part of {cte.alias} reads {cte.alias}")
        columns, settled = _named(Relation("", _common_columns(starts), []), cte).columns, None
        while columns != settled:
            settled = columns
            itself = Relation(f"SELECT * FROM {alias}", columns, [])
            scope = replace(self.scope, ctes={**self.scope.ctes, cte.alias.lower(): partial(itself._replace)})
            steps = [translate(node, scope) for node in nodes if _reads(node, cte.alias)]
            columns = _common_columns([itself, *steps])
        start, step = (
            " UNION ALL ".join(_arm(arm, columns, f"{alias}_part") for arm in arms) for arms in (starts, steps)
        )
        operator = "UNION" if cte.this.args.get("distinct") else "UNION ALL"
        return Relation(f"({start}) {operator} ({step})", columns, [])


def _reads(node: exp.Expr, name: str) -> bool:
    return any(table.name.lower() == name.lower() for table in node.find_all(exp.Table))


def _named(relation: Relation, cte: exp.CTE) -> Relation:
    names = cte.alias_column_names or _names(relation)
    if len(names) != len(relation.columns):
        raise QueryError(f"{cte.alias} names {len(names)} columns and gives {len(relation.columns)}")
    return relation.renamed(names)
