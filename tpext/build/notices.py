"""Turns the counts in `stats` into one warning line, without building a table just to count."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tpext.base.text import format_bytes, format_duration
from tpext.build import contract
from tpext.build.decoded import Decoded
from tpext.build.namespace import Namespace


class Notices:
    """Each count is reported once, when the table that it is about has been built."""

    def __init__(self, files: Sequence[Decoded], model: Namespace) -> None:
        self._files, self._namespaces = files, {model.name: model, **model.others}
        self._seen: set[tuple[str, str]] = set()

    def take(self) -> list[str]:
        """A line for each file with something new to report."""
        counts: dict[str, Counter[str]] = {}
        whole = " + ".join(file.name for file in self._files)
        files = {f"file{index}": file for index, file in enumerate(self._files)}
        for name, namespace in self._namespaces.items():
            file = files.get(name)
            found = counts.setdefault(file.name if file else whole, Counter())
            if file and self._is_new(name, "decoded"):
                found.update(file.counts)
            for step in [step for step in namespace.steps if step.lstrip("_").startswith("stats__")]:
                if namespace.is_at_hand(step) and self._is_new(name, step) and namespace.active_parts(step):
                    for stat, value in namespace.rows(f"SELECT name, value FROM {step}"):
                        found[stat] += value or 0
        lines = {file: describe(found) for file, found in counts.items()}
        return [f"{file}: {line}" for file, line in lines.items() if line]

    def _is_new(self, namespace: str, step: str) -> bool:
        is_new = (namespace, step) not in self._seen
        self._seen.add((namespace, step))
        return is_new


def describe(counts: Mapping[str, int]) -> str:
    """The counts that deserve a warning, in words."""
    phrases = []
    for name, value in counts.items():
        stat = contract.stats().get(name)
        if value and stat and stat.severity != "info":
            phrases.append(in_words(stat.description, value))
    return "; ".join(phrases)


def in_words(description: str, value: int) -> str:
    if description.endswith(" (ns)"):
        return f"{description.removesuffix(' (ns)')} {format_duration(value)}"
    if description.endswith(" (bytes)"):
        return f"{description.removesuffix(' (bytes)')} ({format_bytes(value)})"
    return f"{description} ({value:,})"
