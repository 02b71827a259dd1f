"""Turns the counts in `stats` into one warning line, without building a table just to count."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tpext.base.text import format_bytes, format_duration
from tpext.build import contract
from tpext.build.decoded import Decoded
from tpext.build.namespace import Namespace


class _Count(NamedTuple):
    file: str
    namespace: Namespace
    step: str

    def rows(self) -> list[tuple[str, int | None]]:
        applies = self.namespace.applies(self.step)
        return self.namespace.rows(f"SELECT name, value FROM {self.step}") if applies else []


class Notices:
    """Each count is reported once, when the table that it is about has been built."""

    def __init__(self, files: Sequence[Decoded], model: Namespace) -> None:
        self._builder, whole = model.builder, " + ".join(file.name for file in files)
        names = {f"file{index}": file.name for index, file in enumerate(files)}
        self._new: dict[str, Counter[str]] = {name: Counter() for name in (whole, *names.values())}
        for file in files:
            self._new[file.name].update(file.counts)
        self._waiting = [
            _Count(names.get(name, whole), namespace, step)
            for name, namespace in {model.name: model, **model.others}.items()
            for step in namespace.steps
            if step.lstrip("_").startswith("stats__")
        ]

    def count(self) -> None:
        """Runs the counts whose tables are built. One may build the table of another, which then runs too."""
        while ready := [one for one in self._waiting if one.namespace.is_at_hand(one.step)]:
            for one, rows in zip(ready, self._builder.together(_Count.rows, ready), strict=True):
                self._waiting.remove(one)
                for stat, value in rows:
                    self._new[one.file][stat] += value or 0

    def take(self) -> list[str]:
        """A line for each file with something new to report."""
        self.count()
        lines = {file: describe(counts) for file, counts in self._new.items()}
        self._new = {file: Counter() for file in self._new}
        return [f"{file}: {line}" for file, line in lines.items() if line]


def describe(counts: Mapping[str, int]) -> str:
    """The counts that deserve a warning, in words and in the order of schemas/stats/."""
    told = (stat for stat in contract.stats().values() if stat.severity != "info" and counts.get(stat.name))
    return "; ".join(in_words(stat.description, counts[stat.name]) for stat in told)


def in_words(description: str, value: int) -> str:
    if description.endswith(" (ns)"):
        return f"{description.removesuffix(' (ns)')} {format_duration(value)}"
    if description.endswith(" (bytes)"):
        return f"{description.removesuffix(' (bytes)')} ({format_bytes(value)})"
    return f"{description} ({value:,})"
