"""A namespace of tables that are built when they are first needed.

docs/extending/architecture.md describes steps, their directives and `name__part` unions.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import duckdb

from tpext.build import arrow, contract, joins
from tpext.build.builder import Builder
from tpext.build.steps import Step, relations, replace_relations
from tpext.decode import Frame, core, frame_of
from tpext.process.threads import Once

Frames = Mapping[str, Frame | Callable[["Namespace"], Frame]]
Namespaces = Mapping[str, "Namespace"]

_CALL = re.compile(r"\b(_\w+)\(")
_RENAMING = re.compile(r"SELECT \* FROM ([\w.]+)")


class Namespace:
    """Its steps read each other by name, and the tables of `others` as `namespace.name`."""

    def __init__(
        self, builder: Builder, name: str, others: Namespaces, steps: Iterable[Step] = (), frames: Frames | None = None
    ) -> None:
        self.builder, self.name, self.others = builder, name, others
        self.frames = dict(frames or {})
        self.steps: dict[str, list[Step]] = {}
        for step in steps:
            if step.kind == "MACRO":
                builder.macros.setdefault(step.name, step)
            else:
                self.steps.setdefault(step.name, []).append(step)
        self._wholes: Once[str] = Once()
        self._relations: Once[str] = Once()
        self._filled: Once[bool] = Once()
        self._chosen: Once[Step | None] = Once()
        self._made: Once[Frame] = Once()
        self._made.done |= {name: frame for name, frame in self.frames.items() if not callable(frame)}
        self._parts: dict[str, list[str]] = {}
        for part in {**self.frames, **self.steps}:
            self._parts.setdefault(part.partition("__")[0], []).append(part)

    def parts(self, name: str) -> list[str]:
        """The steps and frames whose union is `name`."""
        return self._parts.get(name) or ([name] if name in self.steps else [])

    def active_parts(self, name: str) -> list[str]:
        parts = self.parts(name)
        self.builder.together(self.step, [part for part in parts if self._is_undecided(part)])
        return [part for part in parts if self.applies(part)]

    def _is_undecided(self, part: str) -> bool:
        return not self._chosen.is_begun(part) and any(step.when for step in self.steps.get(part, ()))

    def applies(self, part: str) -> bool:
        return part in self.frames or bool(self.step(part))

    def relation(self, name: str) -> str:
        """Builds a table, with all that it reads, and gives the SQL that stands for it after FROM."""
        return self._wholes.get(name, lambda: self.union(name))

    def union(self, name: str) -> str:
        built = self.builder.together(lambda part: self.applies(part) and self.part(part), self.parts(name))
        parts = [one for one in built if one]
        if not parts:
            raise LookupError(f"no step defines {self.name}.{name}")
        if len(parts) == 1:
            return parts[0]
        return f"({' UNION ALL BY NAME '.join(one if one.startswith('(') else f'FROM {one}' for one in parts)})"

    def part(self, name: str) -> str:
        return self._relations.get(name, lambda: self._new_part(name))

    def _new_part(self, name: str) -> str:
        if not self._is_frame(name) and (step := self.step(name)):
            return self.build(step)
        frame = self.frame(name)
        return self.builder.register(f"{self.name}_{name}", frame) if len(frame) else arrow.without_rows(frame)

    def build(self, step: Step) -> str:
        """A view is pasted into the queries that read it, which saves a statement."""
        if step.kind == "VIEW" and (renamed := _RENAMING.fullmatch(step.body)):
            namespace, local = self._locate(renamed[1])
            return namespace.relation(local)
        query = self.resolve(step.body)
        return f"({query}\n)" if step.kind == "VIEW" else self.builder.table(f"private.{self.name}_{step.name}", query)

    def frame(self, name: str) -> Frame:
        """A decoded table, or the result of a native step."""
        return self._made.get(name, lambda: self._new_frame(name))

    def _new_frame(self, name: str) -> Frame:
        if callable(make := self.frames.get(name)):
            return make(self)
        step = self.step(name)
        assert step and step.native, f"{self.name}.{name} is not a frame"
        return self._run_native(step)

    def _run_native(self, step: Step) -> Frame:
        is_join = step.native[0] == "join"
        if is_join:
            frame = joins.run(step, self._frame_with, self.builder.together)
        else:
            frame = self.builder.gather(step.name, self.resolve(step.body))
        for routine, *others in map(str.split, step.native[is_join:]):
            frame = getattr(core, routine)(frame, *map(self.frame, others))
        return frame

    def _frame_with(self, table: str, columns: list[str]) -> Frame:
        namespace, local = self._locate(table)
        if namespace.is_absent(local):
            return frame_of(dict.fromkeys(columns, int))
        if (frame := namespace.sole_frame(local)) is not None:
            return frame
        return self.builder.gather(local, self.resolve(f"SELECT {', '.join(columns)} FROM {table}"))

    def is_absent(self, name: str) -> bool:
        return not self.active_parts(name)

    def sole_frame(self, name: str) -> Frame | None:
        """The frame that a table is, if it is one."""
        if len(parts := self.active_parts(name)) != 1:
            return None
        if self._is_frame(parts[0]):
            return self.frame(parts[0])
        step = self.step(parts[0])
        renamed = step and _RENAMING.fullmatch(step.body)
        return self.sole_frame(renamed[1]) if renamed else None

    def _is_frame(self, part: str) -> bool:
        step = None if part in self.frames else self.step(part)
        return step is None or bool(step.native)

    def gather(self, name: str, sql: str) -> Frame:
        """The rows of a query over this namespace, in their order."""
        return self.builder.gather(name, self.resolve(sql), in_order=True)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.builder.rows(self.resolve(sql))

    def resolve(self, sql: str) -> str:
        """Builds what `sql` reads, and gives it in a form that the database runs."""
        for macro in self.builder.macros.keys() & _CALL.findall(sql):
            self.builder.macro(macro, self.resolve)

        def rename(name: str) -> str:
            namespace, local = self._locate(name)
            return namespace.relation(local)

        self.builder.together(rename, filter(self._is_new, dict.fromkeys(relations(sql))))
        return replace_relations(sql, rename)

    def _is_new(self, name: str) -> bool:
        namespace, local = self._locate(name)
        return not namespace._wholes.is_begun(local)

    def has(self, condition: str) -> bool:
        """Whether one condition of a `when` directive holds."""
        namespace, local = self._locate(condition)
        return namespace._filled.get(local, lambda: namespace._test(*re.split("[. ]", local)))

    def _test(self, table: str, column: str = "", test: str = "") -> bool:
        if not self.parts(table.removesuffix("__*")) and table not in contract.staging_tables():
            raise LookupError(f"there is no table {table}")
        if table.endswith("__*"):
            return any("__" in part for part in self.active_parts(table.removesuffix("__*")))
        if not test:
            return self.is_filled(table, column)
        frame = self._frame_having(table, column)
        return frame.repeats(column) if test == "repeats" else frame.count(column) < len(frame)

    def is_filled(self, table: str, column: str) -> bool:
        return any(self._part_is_filled(part, column) for part in self.active_parts(table))

    def _part_is_filled(self, part: str, column: str) -> bool:
        if not self._is_frame(part):
            return self.builder.is_filled(self.part(part), column)
        if not column:
            return bool(len(self.frame(part)))
        return any(is_set for name, _, is_set in self._frame_having(part, column).describe() if name == column)

    def _frame_having(self, table: str, column: str) -> Frame:
        frame = self.frame(table)
        if all(name != column for name, _, _ in frame.describe()):
            raise LookupError(f"{table} has no column {column}")
        return frame

    def is_at_hand(self, name: str) -> bool:
        """Whether a step's conditions, and the first table that it reads, are built already."""
        for step in self.steps.get(name, ()):
            needed = [*step.when, *relations(step.body)[:1]]
            if not all(namespace.is_built(local.partition(".")[0]) for namespace, local in map(self._locate, needed)):
                return False
        return name in self.steps or self.is_built(name)

    def is_built(self, name: str) -> bool:
        return any(part in self._relations.done or part in self._made.done for part in self.parts(name))

    def step(self, name: str) -> Step | None:
        """The first step of this name that applies."""
        return self._chosen.get(name, lambda: self._choose(name))

    def _choose(self, name: str) -> Step | None:
        for step in self.steps.get(name, ()):
            try:
                holds = self.builder.together(self.has, step.when)  # all, so that none hides a misspelt one
                if not holds or any(holds):
                    return step
            except (LookupError, duckdb.BinderException) as error:
                raise step.error(f"when: {str(error).splitlines()[0]}") from error
        return None

    def _locate(self, name: str) -> "tuple[Namespace, str]":
        other, _, local = name.partition(".")
        return (self.others[other], local) if local and other in self.others else (self, name)
