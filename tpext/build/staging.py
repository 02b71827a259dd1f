"""The staging tables: what the sources of all files hand over, typed and on one timeline."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tpext.base.text import did_you_mean
from tpext.build import contract
from tpext.build.builder import Builder
from tpext.build.namespace import Namespace, Namespaces
from tpext.build.steps import Step, column_names

# The ids of merged file number n start at n times this.
ID_SPAN = 10**10


class Contributor(NamedTuple):
    """A namespace that holds staging tables, and what to add to its ids and times."""

    namespace: Namespace
    file: int | None
    shift_ns: int = 0


class Staging(Namespace):
    """Each table has its contract's columns, and `file`: the position of the file that a row came from.

    One of `steps` that bears a table's name replaces it.
    """

    def __init__(
        self,
        builder: Builder,
        name: str,
        others: Namespaces,
        contributors: Sequence[Contributor],
        steps: Iterable[Step] = (),
    ) -> None:
        super().__init__(builder, name, others, steps)
        self.contributors = contributors

    def union(self, name: str) -> str:
        if name not in contract.staging_tables() or self.active_parts(name):
            return super().union(name)
        table = contract.staging_tables()[name]
        parts = [(who, part) for who in self.contributors for part in who.namespace.parts(name)]
        selects = filter(None, self.builder.together(lambda one: _select(table, *one), parts))
        nulls = ", ".join(_value(column, False, 0) for column in table.columns)
        return f"({' UNION ALL '.join(selects) or f'SELECT {nulls}, 0::BIGINT AS file WHERE false'})"

    def is_filled(self, table: str, column: str) -> bool:
        if table not in contract.staging_tables():
            return super().is_filled(table, column)
        if column:
            return self.builder.is_filled(self.relation(table), column)
        return any(who.namespace.has(table) for who in self.contributors)

    def is_absent(self, name: str) -> bool:
        return all(who.namespace.is_absent(name) for who in self.contributors)

    def is_built(self, name: str) -> bool:
        return name in self._wholes.done or super().is_built(name)


def check_columns(table: contract.Table, step: Step, given: Iterable[str]) -> None:
    """A column outside the contract is a misspelt one, unless the step says that it is local.

    One with a space in its name is a key of `arg`.
    """
    known = [column.name for column in table.columns]
    if unknown := sorted({name for name in given if " " not in name} - {*known, *step.local}):
        hint = did_you_mean(unknown[0], known) or "; name it in `-- local:` if only this source reads it"
        raise step.error(f"the staging table {table.name} has no column {', '.join(unknown)}{hint}")


def _select(table: contract.Table, who: Contributor, part: str) -> str | None:
    """One part's rows in the contract's form, if it applies."""
    if not who.namespace.applies(part):
        return None
    relation = who.namespace.part(part)
    step = who.namespace.step(part)
    stated = step and not step.native and column_names(step.body)
    given = stated or who.namespace.builder.column_types(relation)
    if step:
        check_columns(table, step, given)
    added = {"id": (who.file or 0) * ID_SPAN, "timestamp": who.shift_ns}
    values = ", ".join(_value(column, column.name in given, added.get(column.kind, 0)) for column in table.columns)
    return f"SELECT {values}, {'NULL' if who.file is None else who.file}::BIGINT AS file FROM {relation}"


def _value(column: contract.Column, is_given: bool, added: int) -> str:
    if not is_given:
        return f'NULL::{column.sql_type} AS "{column.name}"'
    return f'"{column.name}"::{column.sql_type}{f" + {added}" if added else ""} AS "{column.name}"'
