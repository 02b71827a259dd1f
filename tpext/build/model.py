"""The public tables, and the blocks that analyses share."""

from collections.abc import Callable, Iterable, Sequence

from tpext.base.options import Options
from tpext.build import contract
from tpext.build.args import arg_rows
from tpext.build.builder import Builder
from tpext.build.decoded import Decoded
from tpext.build.files import open_staging
from tpext.build.graph import GraphTables
from tpext.build.namespace import Frames, Namespace, Namespaces
from tpext.build.steps import Step, read_steps
from tpext.decode import Frame, frame_of
from tpext.process.threads import Once


class Model(Namespace):
    """The namespace that queries read. A public table is cast to its contract and lives in `main`."""

    def __init__(
        self,
        builder: Builder,
        options: Options,
        steps: Iterable[Step],
        others: Namespaces,
        files: Sequence[Decoded] = (),
    ) -> None:
        frames: Frames = {
            "_option": frame_of({"no_align": int}, [(None if options.align else 1,)]),
            "_stat_name": lambda _: _stat_names(),
            "_arg": lambda model: arg_rows(model, files),
        }
        super().__init__(builder, "model", others, steps, frames)
        self.native = GraphTables(self)
        self.others = {**others, "native": self.native}
        self._published: Once[None] = Once()

    def build(self, step: Step) -> str:
        if step.name not in contract.public_tables():
            return super().build(step)
        columns = contract.public_tables()[step.name].columns
        casts = ", ".join(f'"{column.name}"::{column.sql_type} AS "{column.name}"' for column in columns)
        query = f"SELECT {casts} FROM ({self.resolve(step.body)}\n)"
        return f"({query})" if step.kind == "VIEW" else self.builder.table(f"main.{step.name}", query)

    def publish(self, name: str) -> None:
        """Builds a table and lets any query read it by its name."""
        self._published.get(name, lambda: self._publish(name))

    def _publish(self, name: str) -> None:
        if (relation := self.relation(name)) != f"main.{name}":
            self.builder.run(f"CREATE OR REPLACE VIEW main.{name} AS SELECT * FROM {relation}")

    def is_published(self, name: str) -> bool:
        return name in self._published.done


def decoded_model(builder: Builder, options: Options, files: Sequence[Decoded]) -> Model:
    """sql/model/ over the staging tables."""
    return Model(builder, options, read_steps("model") + _shared_steps(), open_staging(builder, files, options), files)


def stored_model(builder: Builder, options: Options, select: Callable[[contract.Table], str | None]) -> Model:
    """A model whose public tables are the queries that `select` gives, or None for one that was not stored.

    Such a table is newer than the store. sql/upgrade/ works it out if it can, and otherwise it is empty.
    """
    tables = contract.public_tables().values()
    stored = [Step(table.name, "VIEW", query) for table in tables if (query := select(table))]
    empty = [Step(table.name, "VIEW", contract.no_rows(table)) for table in tables]
    return Model(builder, options, [*stored, *read_steps("upgrade"), *empty, *_shared_steps()], {})


def _shared_steps() -> tuple[Step, ...]:
    return read_steps("blocks") + read_steps("graph")


def _stat_names() -> Frame:
    return frame_of({"name": str, "severity": str, "description": str}, contract.stats().values())
