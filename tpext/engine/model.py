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

    def __init__(self, builder: Builder, options: Options, steps: Sequence[Step]) -> None:
        frames: Frames = {
            "_option": frame_of({"no_align": int}, [(None if options.align else 1,)]),
            "_stat_name": lambda _: _stat_names(),
        }
        super().__init__(builder, "model", steps, frames)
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

    For several files there is also `files`, their plain union. The rules in sql/merge/ add to that, which
    gives `linked`, and those in sql/merge/revise/ replace tables of it.
    """
    scopes = [_file_scope(builder, f"file{index}", part) for index, part in enumerate(parts)]
    is_merged = len(parts) > 1
    places = merge.place(parts, scopes, options, _linked_anchors(builder, scopes) if is_merged else ())
    shifts = [place + part.shift_ns for place, part in zip(places, parts, strict=True)]
    if is_merged:
        return Staging(builder, "staged", _link(builder, scopes, shifts), read_steps("merge/revise"))
    return Staging(builder, "staged", [Contributor(scopes[0], 0, shifts[0])])


def _linked_anchors(builder: Builder, scopes: Sequence[Scope]) -> list[tuple[int, str, int]]:
    """Links do not depend on where files lie, so they can tell where to put one that has no anchor."""
    rules = _link(builder, scopes, [0] * len(scopes))[-1].scope
    return rules.rows("SELECT file, key, ts FROM linked_anchor") if rules.has("linked_anchor") else []


def _link(builder: Builder, scopes: Sequence[Scope], shifts: Sequence[int]) -> list[Contributor]:
    """The files, then the rules that link them."""
    files = [Contributor(scope, index, shifts[index]) for index, scope in enumerate(scopes)]
    rules = Scope(builder, "merged", read_steps("merge") + read_steps("sources/dispatches"))
    contributors = [*files, Contributor(rules, None)]
    Staging(builder, "files", files)
    Staging(builder, "linked", contributors)
    return contributors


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
