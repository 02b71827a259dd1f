"""Turns the counts in `stats` into one warning line, without building a table just to count."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tpext.engine import contract
from tpext.engine.scope import Scope
from tpext.sources import Part
from tpext.text import format_bytes, format_duration


class Notices:
    """Each count is reported once, when the table that it is about has been built."""

    def __init__(self, parts: Sequence[Part], scopes: Mapping[str, Scope]) -> None:
        self._parts, self._scopes = parts, scopes
        self._seen: set[tuple[str, str]] = set()

    def take(self) -> list[str]:
        """A line for each file with something new to report."""
        counts: dict[str, Counter[str]] = {}
        whole = " + ".join(part.name for part in self._parts)
        files = {f"file{index}": part for index, part in enumerate(self._parts)}
        for name, scope in self._scopes.items():
            part = files.get(name)
            found = counts.setdefault(part.name if part else whole, Counter())
            if part and self._is_new(name, "decoded"):
                found.update(part.counts)
            for step in [step for step in scope.steps if step.lstrip("_").startswith("stats__")]:
                if scope.is_at_hand(step) and self._is_new(name, step) and scope.active_parts(step):
                    for stat, value in scope.rows(f"SELECT name, value FROM {step}"):
                        found[stat] += value or 0
        lines = {file: describe(found) for file, found in counts.items()}
        return [f"{file}: {line}" for file, line in lines.items() if line]

    def _is_new(self, scope: str, step: str) -> bool:
        is_new = (scope, step) not in self._seen
        self._seen.add((scope, step))
        return is_new


def describe(counts: Mapping[str, int]) -> str:
    """The counts that deserve a warning, in words."""
    phrases = []
    for name, value in counts.items():
        stat = contract.stats().get(name)
        if not value or not stat or stat.severity == "info":
            continue
        if stat.description.endswith(" (ns)"):
            phrases.append(f"{stat.description.removesuffix(' (ns)')} {format_duration(value)}")
        elif stat.description.endswith(" (bytes)"):
            phrases.append(f"{stat.description.removesuffix(' (bytes)')} ({format_bytes(value)})")
        else:
            phrases.append(f"{stat.description} ({value:,})")
    return "; ".join(phrases)
