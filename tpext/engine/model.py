"""The model's tables: sql/model/ over the staging tables of one file, or of several merged ones."""

from collections.abc import Sequence

from tpext.decode import IS_NATIVE, Frame, frame_of
from tpext.engine import contract, merge
from tpext.engine.builder import Builder
from tpext.engine.scope import Frames, Scope
from tpext.engine.staging import Contributor, Staging
from tpext.engine.steps import Step, read_steps
from tpext.options import Options
from tpext.sources import Part


class Model(Scope):
    """A public table is cast to its contract and lives in `main` under its own name."""

    def __init__(self, builder: Builder, options: Options) -> None:
        frames: Frames = {
            "_option": frame_of({"no_align": int}, [(None if options.align else 1,)]),
            "_stat_name": lambda _: _stat_names(),
        }
        super().__init__(builder, "model", read_steps("model") + read_steps("blocks"), frames)
        self._published: set[str] = set()

    def build(self, step: Step) -> str:
        if step.name not in contract.public_tables():
            return super().build(step)
        columns = contract.public_tables()[step.name].columns
        casts = ", ".join(f'"{column.name}"::{column.sql_type} AS "{column.name}"' for column in columns)
        query = f"SELECT {casts} FROM ({self.resolve(step.body)}\n)"
        return f"({query})" if step.kind == "VIEW" else self.builder.table(f"main.{step.name}", query)

    def publish(self, name: str) -> None:
        """Builds a table and lets any query read it by its name."""
        if name not in self._published:
            if (relation := self.relation(name)) != f"main.{name}":
                self.builder.cursor.execute(f"CREATE OR REPLACE VIEW main.{name} AS SELECT * FROM {relation}")
            self._published.add(name)


def stage(builder: Builder, parts: Sequence[Part], options: Options) -> Staging:
    """Sets up each file's scope, and `staged` over them all.

    For several files there is also `files`, their plain union, which the rules in sql/merge/ read in
    order to add to `staged`.
    """
    scopes = [_file_scope(builder, f"file{index}", part) for index, part in enumerate(parts)]
    places = merge.place(parts, scopes, options)
    shifts = [place + part.shift_ns for place, part in zip(places, parts, strict=True)]
    contributors = [Contributor(scope, index, shifts[index]) for index, scope in enumerate(scopes)]
    if len(parts) > 1:
        Staging(builder, "files", contributors)
        contributors = [
            *contributors,
            Contributor(
                Scope(builder, "merged", read_steps("merge") + read_steps("sources/dispatches")), None
            ),
        ]
    return Staging(builder, "staged", contributors)


def _file_scope(builder: Builder, name: str, part: Part) -> Scope:
    facts = [
        ("tpext_file", part.name.encode(errors="replace").decode()),
        ("tpext_source", part.source),
        ("tpext_decoder", "native" if IS_NATIVE else "reference"),
    ]
    frames: Frames = {
        **part.tables,
        "metadata__file": frame_of({"name": str, "str_value": str}, facts),
        "stats__decoded": lambda _: frame_of({"name": str, "value": int}, part.counts.items()),
    }
    steps = [step for folder in part.folders for step in read_steps(f"sources/{folder}")]
    return Scope(builder, name, steps, frames)


def _stat_names() -> Frame:
    return frame_of({"name": str, "severity": str, "description": str}, contract.stats().values())
