"""Runs a file of advice, and has the graph turn its rows into an edit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.base.text import did_you_mean
from tpext.decode import Frame, frame_of, rows_of
from tpext.replay.advice import Advice
from tpext.replay.reader import Reader, Record, records

_COLUMNS = {
    "edit": "VARCHAR", "id": "BIGINT", "site_id": "BIGINT", "dependency_id": "BIGINT", "subject_id": "BIGINT",
    "other_id": "BIGINT", "group_id": "BIGINT", "scale": "DOUBLE", "max_dur": "BIGINT", "cost": "BIGINT",
    "stage_cost": "BIGINT", "target": "VARCHAR", "is_usual": "BOOLEAN",
}  # fmt: skip
_CASTS = ", ".join(f"{name}::{kind} AS {name}" for name, kind in _COLUMNS.items())
_NULLS = ", ".join(f"NULL AS {name}" for name in _COLUMNS)
_TYPED = f"SELECT * REPLACE ({_CASTS}){{named}} FROM (FROM ({{query}}\n) UNION ALL BY NAME SELECT {_NULLS} WHERE false)"
# Targets that stand for a kind of thing, so a trace without any is no mistake.
_KINDS = ("(pauses)", "(launches)", "(compiles)", "(cpu operators)")
_USUAL_TARGETS = "3"


@dataclass(eq=False)
class Fix:
    """One advice, applied to one target or to all."""

    advice: Advice
    target: str | None
    scale: float | None
    is_asked: bool  # whether `target` is a user's pattern, and not a value of the advice's own column
    edit: object = None
    # What it changes in the steps that count: `count` things that took `dur`, and the longest as an example.
    changes: Record = field(default_factory=dict)
    weights: dict[str, int] = field(default_factory=dict)  # how much each of the advice's targets covers
    is_vague: bool = False

    @property
    def finding(self) -> str:
        """The name of its finding. A plan has at most one fix for each finding."""
        return self.advice.finding


class Fixes:
    """Makes the fixes for one trace and window."""

    def __init__(self, reader: Reader, setting: Record) -> None:
        self.reader, self.setting = reader, setting
        self.steps = reader.frame("FROM _chosen_step")
        self._facts: dict[Fix, Record | None] = {}
        self._gpu: int | None = None

    def limited(self, gpu: int | None, setting: Record) -> "Fixes":
        """The same for one GPU and the threads that drive it, and with more in its setting."""
        other = copy(self)
        other._windows, other._gpu, other.setting = self._windows, gpu, self.setting | setting
        return other

    @cached_property
    def _windows(self) -> Frame:
        return self.reader.frame("SELECT ts, end_ts FROM _window")

    @cached_property
    def _recorded(self) -> dict[str, int]:
        return dict(rows_of(self.reader.frame("SELECT name, recorded FROM capability"), "name", "recorded"))

    def applies(self, advice: Advice) -> bool:
        """Whether the trace has what it needs. If not, none of its SQL runs."""
        for need in filter(None, advice.settings.get("needs", "").split(", ")):
            known = self.setting if need.startswith("is_") and need in self.setting else self._recorded
            if need not in known:
                raise advice.error(f"needs {need}, which is no row of `capability`{did_you_mean(need, known)}")
            if not known[need]:
                return False
        try:
            return "when" not in advice.settings or self.reader.has_rows(advice.settings["when"])
        except LookupError as error:
            raise advice.error(error) from None

    def _query(self, advice: Advice, sql: str, values: Mapping[str, Any]) -> Frame:
        texts = {name: f"({sqltext.literal(value)})" for name, value in values.items()}
        texts["target"] += "::VARCHAR"
        try:
            return self.reader.frame(sqltext.substitute(sql, texts), advice.file, advice.is_ours)
        except TypeError:
            raise advice.error("a column is no text, boolean, BIGINT or DOUBLE; cast it") from None
        except QueryError as error:
            raise advice.error(error) from error

    def _values(self, fix: Fix, end: str = "usual") -> Record:
        assumed = {name: getattr(one, end) for name, one in fix.advice.assumptions.items()}
        return self.setting | assumed | {"target": fix.target, "scale": fix.scale, "steps": len(self.steps)}

    def _rows(self, fix: Fix, end: str = "usual") -> Frame:
        if not self.applies(fix.advice):
            return frame_of({})
        named = ", _is_named(target::VARCHAR, $target) AS is_named" if fix.is_asked else ""
        sql = _TYPED.format(query=fix.advice.edits_sql, named=named)
        rows = self._query(fix.advice, sql, self._values(fix, end) | ({} if fix.is_asked else {"target": None}))
        for name in sorted({name for name, _, _ in rows.describe()} - {*_COLUMNS, "is_named"}):
            raise fix.advice.error(f"an edit has no column {name}{did_you_mean(name, _COLUMNS)}")
        return rows

    def _named_sites(self, fix: Fix, rows: Frame) -> Frame | None:
        """A file that reads `$target` does its own matching."""
        if not fix.is_asked or fix.target is None or "target" in sqltext.parameters(fix.advice.edits_sql):
            return None
        sites = self.reader.frame("FROM _named_site", target=fix.target)
        if not len(sites) and fix.target not in _KINDS and not (len(rows) and any(rows.values("is_named"))):
            raise QueryError(f"no stage, call or host slice is called {fix.target}; * and ? are wildcards")
        return sites

    def _made(self, fix: Fix, rows: Frame) -> Fix:
        own_target = None if fix.is_asked else fix.target
        try:
            fix.edit, changes, weights = self.reader.graph.edit(
                rows, self._windows, self.steps, self._named_sites(fix, rows), own_target, self._gpu
            )
        except ValueError as error:
            raise fix.advice.error(error) from None
        [fix.changes], fix.weights = records(changes), dict(rows_of(weights, "target", "weight"))
        return fix

    def asked(self, advice: Advice, target: str | None, scale: float | None) -> Fix:
        fix = Fix(advice, target, advice.scale if scale is None or advice.scale is None else scale, is_asked=True)
        return self._made(fix, self._rows(fix))

    def likely(self, advice: Iterable[Advice]) -> Sequence[Fix]:
        """The fixes that are worth a try. The queries of several files run side by side."""
        found = self.reader.together(lambda one: list(self._likely(one)), advice)
        return [fix for fixes in found for fix in fixes]

    def _likely(self, advice: Advice) -> Iterator[Fix]:
        """One for each of its weightiest targets, or one for all of its rows."""
        whole = Fix(advice, None, advice.scale, is_asked=False)
        if not len(rows := self._rows(whole)) or not self._made(whole, rows).changes["count"]:
            return
        is_vague = advice.settings.get("vague") == "yes"
        most, _, also = advice.settings.get("targets", _USUAL_TARGETS).partition(", ")
        if len(whole.weights) == 1 and rows.count("target") == len(rows) and not rows.count("is_usual"):
            whole.target, whole.is_vague = next(iter(whole.weights)), is_vague
            yield whole
            return
        for target in sorted(whole.weights, key=lambda name: (-whole.weights[name], name))[: int(most)]:
            yield self._made(Fix(advice, target, advice.scale, is_asked=False, is_vague=is_vague), rows)
        if not rows.count("target") or (also and len(whole.weights) > 1):
            whole.is_vague = is_vague
            yield whole

    def again(self, fix: Fix, end: str = "usual") -> Fix:
        """A copy within these limits, with its assumptions at that end of their ranges."""
        return self._made(replace(fix), self._rows(fix, end))

    def at_ends(self, fix: Fix) -> dict[str, object]:
        """Its edit with all assumptions at the low and at the high end of their ranges, where that differs."""
        ends = [end for end in ("low", "high") if self._values(fix, end) != self._values(fix)]
        return {end: self.again(fix, end).edit for end in ends}

    def known(self, fix: Fix) -> Record:
        """The values of the placeholders that need no second query."""
        return self._values(fix) | fix.changes | {"is_example": fix.target == fix.changes["example"]}

    def facts(self, fix: Fix) -> Record | None:
        """All placeholders, with those of its second query. None if that has no row, and so withdraws the finding."""
        if fix not in self._facts:
            known, sql = self.known(fix), fix.advice.facts_sql
            found = records(self._query(fix.advice, sql, known)) if sql else [{}]
            self._facts[fix] = known | found[0] if found else None
        return self._facts[fix]
