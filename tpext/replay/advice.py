"""Reads and checks a file of advice. docs/extending/advice.md describes them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.base.resources import SQL
from tpext.base.text import did_you_mean
from tpext.query.library import Library, read_sql
from tpext.replay.words import worded

EFFORTS = ("setting", "edit", "rework")

_CHOICES = {"kind": ("concrete", "hypothetical"), "effort": EFFORTS, "vague": ("yes", "no"), "always": ("yes", "no")}
_FORMS = {
    "fix": r"\w+", "needs": r"\w+(, \w+)*", "when": r"\w+(\.\w+)?", "yields": r"\w+(, \w+)*",
    "targets": r"\d+(, all)?", "scale": r"\d+(\.\d+)?",
}  # fmt: skip
# These may stand several times, each with a condition, and hold placeholders.
_WORDS = ("finding", "summary", "evidence", "next", "risk", "after", "assumes", "unchanged")
_HEADER = re.compile(r"(?:[ \t]*(?:--.*)?\n)*")
_ENTRY = re.compile(r"^-- ([a-z_]+)((?: if | (?=\w+ =))[^:\n]*)?: *(.*(?:\n--  +.*)*)", re.M)
_NUMBER = r"(\d+(?:\.\d+)?(?:e-?\d+)?)"
_ASSUMPTION = re.compile(rf" (\w+) = {_NUMBER} \({_NUMBER} to {_NUMBER}\)")
_CONDITION = re.compile(r" if (not )?\w+( and (not )?\w+)*")
_PLACEHOLDER = re.compile(r"\{(\w+)(?::([\w ]+)(?:/([\w ]+))?)?\}")


class Assumption(NamedTuple):
    usual: float
    low: float
    high: float
    meaning: str


@dataclass(eq=False)
class Advice:
    name: str
    file: str
    is_ours: bool
    edits_sql: str = ""
    facts_sql: str | None = None
    settings: dict[str, str] = field(default_factory=dict)
    assumptions: dict[str, Assumption] = field(default_factory=dict)
    words: dict[str, list[tuple[list[str], str]]] = field(default_factory=dict)  # each with its conditions

    @property
    def finding(self) -> str:
        """Files `NAME__part` compete with `NAME` for one finding."""
        return self.name.partition("__")[0]

    @property
    def fix(self) -> str:
        return self.settings.get("fix", self.name)

    @property
    def is_concrete(self) -> bool:
        return self.settings.get("kind") == "concrete"

    @property
    def is_always(self) -> bool:
        """Whether it is a finding however little it saves."""
        return self.settings.get("always") == "yes"

    @property
    def effort(self) -> str | None:
        return self.settings.get("effort", "edit" if self.is_concrete else None)

    @property
    def scale(self) -> float | None:
        return float(self.settings["scale"]) if "scale" in self.settings else None

    def error(self, cause: object) -> QueryError:
        return QueryError(f"{self.file}: {cause}")

    def say(self, key: str, values: Mapping[str, Any]) -> str | None:
        """The first text under this key whose conditions hold, filled in."""

        def value_of(name: str) -> Any:
            if name not in values:
                raise self.error(f"`{key}` names {name}, which is not known{did_you_mean(name, values)}")
            return values[name]

        for conditions, text in self.words.get(key, ()):
            if all(bool(value_of(one.removeprefix("not "))) != one.startswith("not ") for one in conditions):
                return _PLACEHOLDER.sub(lambda match: worded(value_of(match[1]), *match.groups()), text)
        return None


def _entries(header: str) -> Iterator[tuple[str, str, str]]:
    for key, extra, text in _ENTRY.findall(header):
        yield key, extra, " ".join(text.replace("\n--", "").split())


def parse(name: str, text: str, file: str, is_ours: bool = False) -> Advice:
    advice = Advice(name, file, is_ours)
    header = _HEADER.match(text)
    for key, extra, value in _entries(header[0] if header else ""):
        if key == "assume":
            if not (match := _ASSUMPTION.fullmatch(extra)):
                raise advice.error("write an assumption as `-- assume kept = 0.8 (0.5 to 1): what it means`")
            advice.assumptions[match[1]] = Assumption(float(match[2]), float(match[3]), float(match[4]), value)
        elif key in _WORDS and (not extra or _CONDITION.fullmatch(extra)):
            advice.words.setdefault(key, []).append((extra[4:].split(" and ") if extra else [], value))
        elif extra or (key not in _CHOICES and key not in _FORMS):
            hint = did_you_mean(key, [*_CHOICES, *_FORMS, *_WORDS]) * (not extra)
            raise advice.error(f"`-- {key}{extra}:` is no header of advice{hint}")
        elif not re.fullmatch(_FORMS.get(key) or "|".join(_CHOICES[key]), value):
            raise advice.error(
                f"`{key}` cannot be {value}" + f"; it is {' or '.join(_CHOICES.get(key, ()))}" * (key in _CHOICES)
            )
        else:
            advice.settings[key] = value
    given = {*advice.settings, *(key for key, texts in advice.words.items() if not texts[-1][0])}
    is_finding = bool({"kind", "summary", "evidence"} & {*advice.settings, *advice.words})
    for key in ("kind", "summary", "evidence") if is_finding else ("assumes",):
        if key not in given:
            raise advice.error(f"has no header `-- {key}:`" + "" if is_finding else "has no header `-- summary:`")
    queries = sqltext.statements(text)
    if len(queries) not in (1, 2):
        raise advice.error("must hold a query that gives edits, and at most one more that gives facts for its words")
    advice.edits_sql, advice.facts_sql = queries[0], queries[1] if len(queries) == 2 else None
    return advice


@lru_cache(maxsize=256)
def _ours(path: Path) -> Advice:
    return parse(path.stem, read_sql(path), f"sql/advice/{path.name}", is_ours=True)


def all_advice(library: Library) -> list[Advice]:
    return [
        _ours(path) if path.is_relative_to(SQL) else parse(name, read_sql(path), str(path))
        for name, path in sorted(library.advice.items())
    ]


def by_fix(advice: list[Advice]) -> dict[str, Advice]:
    """The file that `what_if` runs for each fix: the one of that name, or else the first that names it."""
    return {one.fix: one for one in reversed(advice)} | {one.name: one for one in advice if one.name == one.fix}
