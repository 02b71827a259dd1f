"""The staging tables: what the sources of all files hand over, typed and on one timeline."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from tpext.engine import contract
from tpext.engine.builder import Builder
from tpext.engine.scope import Scope
from tpext.engine.steps import Step

# The ids of merged file number n start at n times this.
ID_SPAN = 10**10


class Contributor(NamedTuple):
    """A scope that holds staging tables, and what to add to its ids and times."""

    scope: Scope
    file: int | None
    shift_ns: int = 0


class Staging(Scope):
    """Each table has its contract's columns, and `file`: the position of the file that a row came from.

    One of `steps` that bears a table's name replaces it.
    """

    def __init__(
        self, builder: Builder, name: str, contributors: Sequence[Contributor], steps: Iterable[Step] = ()
    ) -> None:
        super().__init__(builder, name, steps)
        self.contributors = contributors
        self._unions: dict[str, str] = {}

    def relation(self, name: str) -> str:
        if name not in contract.staging_tables() or self.active_parts(name):
            return super().relation(name)
        if name not in self._unions:
            self._unions[name] = self.select(name, lambda scope: scope.active_parts(name))
        return self._unions[name]

    def select(self, name: str, parts_of: Callable[[Scope], list[str]]) -> str:
        """The staging table `name`, from those parts of each contributor that `parts_of` picks."""
        columns = contract.staging_tables()[name].columns
        nulls = ", ".join(f'NULL::{column.sql_type} AS "{column.name}"' for column in columns)
        selects = [
            f"SELECT {', '.join(_placed(column, who) for column in columns)}, {_file(who)} AS file "
            f"FROM ({who.scope.union(parts)} UNION ALL BY NAME SELECT {nulls} WHERE false)"
            for who in self.contributors
            if (parts := parts_of(who.scope))
        ]
        return f"({' UNION ALL '.join(selects) or f'SELECT {nulls}, 0::BIGINT AS file WHERE false'})"

    def is_filled(self, table: str, column: str) -> bool:
        if table not in contract.staging_tables():
            return super().is_filled(table, column)
        if column:
            return self.builder.is_filled(self.relation(table), column)
        return any(who.scope.has(table) for who in self.contributors)

    def is_absent(self, name: str) -> bool:
        return all(who.scope.is_absent(name) for who in self.contributors)

    def is_built(self, name: str) -> bool:
        return name in self._unions or super().is_built(name)


def _file(who: Contributor) -> str:
    return f"{'NULL' if who.file is None else who.file}::BIGINT"


def _placed(column: contract.Column, who: Contributor) -> str:
    added = {"id": (who.file or 0) * ID_SPAN, "timestamp": who.shift_ns}.get(column.kind)
    return f'"{column.name}"::{column.sql_type}{f" + {added}" if added else ""} AS "{column.name}"'
