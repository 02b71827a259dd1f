"""A namespace of tables that are built when they are first needed.

docs/architecture.md describes steps, their directives and `name__part` unions.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from tpext.decode import Frame, core, frame_of
from tpext.engine import joins, sqltext
from tpext.engine.steps import Step

if TYPE_CHECKING:
    from tpext.engine.builder import Builder

Frames = Mapping[str, Frame | Callable[["Scope"], Frame]]

_CALL = re.compile(r"\b(\w+)\(")


class Scope:
    def __init__(
        self,
        builder: "Builder",
        name: str,
        steps: Iterable[Step] = (),
        frames: Frames | None = None,
    ) -> None:
        self.builder, self.name = builder, name
        self.frames = dict(frames or {})
        self.steps: dict[str, list[Step]] = {}
        for step in steps:
            if step.kind == "MACRO":
                builder.macros.setdefault(step.name, step)
            else:
                self.steps.setdefault(step.name, []).append(step)
        self._relations: dict[str, str] = {}
        self._filled: dict[str, bool] = {}
        self._decoded = {name for name, frame in self.frames.items() if not callable(frame)}
        self._parts: dict[str, list[str]] = {}
        for part in {**self.frames, **self.steps}:
            self._parts.setdefault(part.partition("__")[0], []).append(part)
        builder.scopes[name] = self

    def parts(self, name: str) -> list[str]:
        """The steps and frames whose union is `name`."""
        return self._parts.get(name) or ([name] if name in self.steps else [])

    def active_parts(self, name: str) -> list[str]:
        return [part for part in self.parts(name) if part in self.frames or self._choose(part)]

    def relation(self, name: str) -> str:
        """Builds a table, with all that it reads, and gives the SQL that stands for it after FROM."""
        parts = self.active_parts(name)
        if not parts:
            raise LookupError(f"no step defines {self.name}.{name}")
        return self.part(parts[0]) if len(parts) == 1 else f"({self.union(parts)})"

    def union(self, parts: Iterable[str]) -> str:
        return " UNION ALL BY NAME ".join(f"SELECT * FROM {self.part(part)}" for part in parts)

    def part(self, name: str) -> str:
        if name not in self._relations:
            if not self._is_frame(name) and (step := self._choose(name)):
                self._relations[name] = self.build(step)
            else:
                self._relations[name] = self.builder.register(f"{self.name}_{name}", self.frame(name))
        return self._relations[name]

    def build(self, step: Step) -> str:
        """A view is pasted into the queries that read it, which saves a statement."""
        query = self.resolve(step.body)
        return f"({query}\n)" if step.kind == "VIEW" else self.builder.table(f"private.{self.name}_{step.name}", query)

    def frame(self, name: str) -> Frame:
        """A decoded table, or the result of a step with a kernel."""
        frame = self.frames.get(name)
        if frame is None:
            step = self._choose(name)
            assert step and step.kernel, f"{self.name}.{name} is not a frame"
            frame = self._run_kernels(step)
        elif callable(frame):
            frame = frame(self)
        self.frames[name] = frame
        self._decoded.add(name)
        return frame

    def _run_kernels(self, step: Step) -> Frame:
        kernels = [words.split() for words in (step.kernel or "").split(", ")]
        if kernels[0] == ["join"]:
            frame = joins.run(step.body, self._frame_with)
        else:
            frame = self.builder.gather(step.name, self.resolve(step.body))
        for kernel, *others in kernels[kernels[0] == ["join"] :]:
            frame = getattr(core, kernel)(frame, *map(self.frame, others))
        return frame

    def _frame_with(self, table: str, columns: list[str]) -> Frame:
        scope, local = self._locate(table)
        if scope.is_absent(local):
            return frame_of(dict.fromkeys(columns, int))
        if (frame := scope.sole_frame(local)) is not None:
            return frame
        return self.builder.gather(local, self.resolve(f"SELECT {', '.join(columns)} FROM {table}"))

    def is_absent(self, name: str) -> bool:
        return not self.active_parts(name)

    def sole_frame(self, name: str) -> Frame | None:
        """The frame that a table is, if it is one."""
        parts = self.active_parts(name)
        return self.frame(parts[0]) if len(parts) == 1 and self._is_frame(parts[0]) else None

    def _is_frame(self, part: str) -> bool:
        step = None if part in self.frames else self._choose(part)
        return step is None or bool(step.kernel)

    def stream(self, sql: str) -> Any:
        """The rows of a query over this scope, as an Arrow stream."""
        return self.builder.stream(self.resolve(sql))

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.builder.rows(self.resolve(sql))

    def resolve(self, sql: str) -> str:
        """Builds what `sql` reads, and gives it in a form that the database runs."""
        for macro in self.builder.macros.keys() & _CALL.findall(sql):
            self.builder.macro(macro, self.resolve)

        def rename(name: str) -> str:
            scope, local = self._locate(name)
            return scope.relation(local)

        return sqltext.replace_relations(sql, rename)

    def has(self, condition: str) -> bool:
        """Whether one condition of a `when` directive holds."""
        scope, local = self._locate(condition)
        if local not in scope._filled:
            scope._filled[local] = scope._test(*re.split("[. ]", local))
        return scope._filled[local]

    def _test(self, table: str, column: str = "", test: str = "") -> bool:
        if table.endswith("__*"):
            return any("__" in part for part in self.active_parts(table.removesuffix("__*")))
        if not test:
            return self.is_filled(table, column)
        frame = self.frame(table)
        return frame.repeats(column) if test == "repeats" else frame.count(column) < len(frame)

    def is_filled(self, table: str, column: str) -> bool:
        return any(self._part_is_filled(part, column) for part in self.active_parts(table))

    def _part_is_filled(self, part: str, column: str) -> bool:
        if self._is_frame(part):
            frame = self.frame(part)
            return any(is_set for name, _, is_set in frame.describe() if name == column) if column else bool(len(frame))
        return self.builder.is_filled(self.part(part), column)

    def is_at_hand(self, name: str) -> bool:
        """Whether a step's conditions, and the first table that it reads, are built already."""
        for step in self.steps.get(name, ()):
            needed = [*step.when, *sqltext.relations(step.body)[:1]]
            if not all(scope.is_built(local.partition(".")[0]) for scope, local in map(self._locate, needed)):
                return False
        return name in self.steps or self.is_built(name)

    def is_built(self, name: str) -> bool:
        return any(part in self._relations or part in self._decoded for part in self.parts(name))

    def _choose(self, name: str) -> Step | None:
        return next((step for step in self.steps[name] if not step.when or any(map(self.has, step.when))), None)

    def _locate(self, name: str) -> "tuple[Scope, str]":
        scope, _, local = name.partition(".")
        return (self.builder.scopes[scope], local) if local and scope in self.builder.scopes else (self, name)
