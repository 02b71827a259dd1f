"""The advice of `diagnose`, as a plan. Savings do not add up, so each is priced again on top of those before it."""

import json
from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations

from tpext.decode import Frame, frame_of
from tpext.replay.advice import EFFORTS, all_advice
from tpext.replay.asked import assumed
from tpext.replay.choices import choices
from tpext.replay.fixes import Fix, Fixes
from tpext.replay.price import LEAST_SHARE, Pricer
from tpext.replay.reader import Reader, Record, records
from tpext.replay.words import duration

COLUMNS = {
    "finding": str, "kind": str, "dur": int, "summary": str, "evidence": str, "next_query": str, "fix": str,
    "target": str, "saving_dur": int, "further_dur": int, "saving_min": int, "saving_max": int, "effort": str,
    "after": str, "risk": str, "ts": int, "end_ts": int, "location": str, "position": int, "rank_dur": int,
    "plan_step": int,
    "proof_dur": int,  # only for `tpext diff`
    "assumes": str, "choices": str,  # only for `tpext report`
    # Of the row about the whole plan. sql/parts/_outlook.sql reads them.
    "step_dur": int, "basis": str, "plan_steps": int, "planned_dur": int, "mean_saving_dur": int, "is_priced": int,
    "is_timed": int, "is_part": int, "exposed_dur": int, "late_rank": str, "lateness_dur": int, "late_wait_dur": int,
    "ranks": int, "traces": str,
}  # fmt: skip
# A fix that names no cause must save this share of a step.
_VAGUE_SHARE = 0.1
# Name one cause, unless a fix for all causes, or for an unnamed one, saves 1.67 times as much.
_UNNAMED_WEIGHT = 0.6
# Of two fixes that save about the same, the lesser effort comes first.
_EFFORT_WEIGHT = 0.9
_MOST_PAIRED = 4


class _Planner:
    def __init__(self, fixes: Fixes, pricer: Pricer, candidates: Sequence[Fix]) -> None:
        self.fixes, self.candidates, self.pricer = fixes, candidates, pricer
        self.pricer.run(map(self.pricer.scenario, [[], *([fix] for fix in candidates)]))
        self.alone = {fix: self.pricer.price([fix]) for fix in candidates}
        self.plan: list[Fix] = []
        self.steps: list[Fix] = []  # the start of the plan: all but alternatives and bounds
        self.after: dict[Fix, Fix] = {}

    def _is_enough(self, fix: Fix, saving: int) -> bool:
        return saving > 0 and saving >= (_VAGUE_SHARE if fix.is_vague else LEAST_SHARE) * self.alone[fix].step_dur

    def helps_alone(self, fix: Fix) -> bool:
        return self._is_enough(fix, self.alone[fix].saving)

    def _best_of_each_finding(self, is_concrete: bool) -> list[Fix]:
        def merit(fix: Fix) -> tuple[bool, float, int]:
            weight = _UNNAMED_WEIGHT if fix.is_vague or fix.target is None else 1
            return self.helps_alone(fix), weight * self.alone[fix].saving, fix.changes["dur"]

        best: dict[str, Fix] = {}
        for fix in sorted(self.candidates, key=merit, reverse=True):
            if fix.advice.is_concrete == is_concrete and not any(one.finding == fix.finding for one in self.plan):
                best.setdefault(fix.finding, fix)
        return list(best.values())

    def further(self, fixes: Sequence[Fix], before: Sequence[Fix]) -> int:
        if not before:
            return self.pricer.price(fixes).saving
        old, new = self.pricer.price(before), self.pricer.price([*before, *fixes])
        if any(self.alone[fix].is_uneven for fix in fixes):
            return max(new.total_saving - old.total_saving, 0) // new.steps
        return max(old.predicted_dur - new.predicted_dur, 0)

    def _with_prerequisite(self, fix: Fix) -> list[Fix]:
        """A prerequisite must be met everywhere, so of its fixes the one that changes most counts."""
        facts = self.fixes.facts(fix)
        name = facts and fix.advice.say("after", facts)
        named = (one for one in self.candidates if one.advice.fix == name and one is not fix)
        if needed := list(filter(self.fixes.facts, named)):
            self.after[fix] = max(needed, key=lambda one: one.changes["count"])
        return [self.after[fix], fix] if needed and self.after[fix] not in self.plan else [fix]

    def _best_move(self, moves: list[list[Fix]]) -> list[Fix]:
        """The fix, or pair of fixes, that adds most for its effort, if that is enough."""
        self.pricer.run(self.pricer.scenario([*self.plan, *move[:end]]) for move in moves for end in (1, 2))

        def merit(move: list[Fix]) -> float:
            effort = max(EFFORTS.index(fix.advice.effort or "edit") for fix in move)
            return self.further(move, self.plan) / len(move) * _EFFORT_WEIGHT**effort

        def pays(move: list[Fix]) -> bool:
            """A prerequisite may save nothing itself, but the fix that needs it must save enough on top of it."""
            return self._is_enough(move[-1], self.further(move[-1:], [*self.plan, *move[:-1]]))

        ranked = sorted(moves, key=merit, reverse=True)
        return next((move for move in ranked if pays(move) and all(map(self.fixes.facts, move))), [])

    def _yields(self, fix: Fix, others: Sequence[Fix]) -> bool:
        """Whether one of the others may be the cause of what it saves, as its file says, and saves half as much.

        One that is listed in any case need not save that much.
        """
        causes, least = fix.advice.settings.get("yields", "").split(", "), self.alone[fix].saving / 2
        return any(
            one.advice.fix in causes
            and (self.alone[one].saving >= least or one.advice.is_always)
            and self.fixes.facts(one)
            for one in others
        )

    def _extend(self, left: list[Fix]) -> None:
        """Takes the best, again and again. What helps alone but adds little then is an alternative, and comes last."""
        while left:
            move = self._best_move([[fix] for fix in left if not self._yields(fix, left)])
            move = move or self._best_move([[fix] for fix in left])
            if not move and not self.plan:
                move = self._best_move([list(pair) for pair in combinations(left[:_MOST_PAIRED], 2)])
            if move and "after" in move[-1].advice.words and len(self._with_prerequisite(move[-1])) > 1:
                others = [[fix] for fix in left if fix is not move[-1]]
                move = self._best_move([*others, self._with_prerequisite(move[-1])])
            if not move:
                break
            self.plan += move
            left = [fix for fix in left if all(one.finding != fix.finding for one in move)]
        self.steps = list(self.plan)
        for fix in left:
            if self.helps_alone(fix) and not self._yields(fix, self.plan) and self.fixes.facts(fix):
                self.plan += [one for one in self._with_prerequisite(fix) if one not in self.plan]
                self.steps = self.steps or list(self.plan)

    def make(self) -> None:
        self._extend(self._best_of_each_finding(is_concrete=True))
        slight = [fix for fix in self._best_of_each_finding(is_concrete=True) if fix.advice.is_always]
        self.plan += filter(self.fixes.facts, slight)
        bounds = [fix for fix in self._best_of_each_finding(is_concrete=False) if self.helps_alone(fix)]
        self.plan += filter(self.fixes.facts, sorted(bounds, key=lambda fix: -self.alone[fix].saving))

    def _is_slight(self, fix: Fix, before: Sequence[Fix]) -> bool:
        """Whether it is listed only because its file says `always`."""
        return fix.advice.is_always and not (self.helps_alone(fix) or self._is_enough(fix, self.further([fix], before)))

    def _effect(self, fix: Fix, before: Sequence[Fix]) -> str:
        setting, price = self.fixes.setting, self.alone[fix]
        if self._is_slight(fix, before):
            gain = "already keeps its pace" if setting["meets_refresh"] else "gains under 3%"
            return f"{setting['a_unit']} {gain} here, but a slower device may need that time"
        if before and not self.helps_alone(fix):
            step = self.pricer.price(before).predicted_dur
            change = f"and after the fixes above, {_change(setting, step, step - self.further([fix], before))}"
        elif price.is_uneven:
            change = f"a {setting['unit']} would take {duration(price.saving)} less on average, most of that in a few"
        else:
            change = _change(setting, price.step_dur, price.predicted_dur)
        remarks = ["steps are guessed"] if setting["is_guessed"] else []
        remarks += filter(None, [self._basis()])
        return change + f" ({'; '.join(remarks)})" * bool(remarks)

    def _basis(self) -> str | None:
        if self.pricer.real_step:
            return "without the profiler"
        is_estimated = self.pricer.cost or (self.pricer.is_removed and self.fixes.setting["has_stated_cost"])
        return "without the profiler, by estimate" if is_estimated else None

    def outlook(self) -> Record:
        price, parts = self.pricer.price(self.steps), self.fixes.steps.values("part_dur")
        is_uneven = any(self.alone[fix].is_uneven for fix in self.steps)
        savings = {fix: self.alone[fix].saving for fix in self.plan}
        exposed = next((savings[fix] for fix in savings if fix.advice.finding == "exposed_communication"), None)
        late_waits = next((savings[fix] for fix in savings if fix.advice.finding == "read_back_later"), None)
        late = max((fix for fix in savings if fix.advice.fix == "late_rank"), key=savings.__getitem__, default=None)
        return {
            "position": len(self.plan),
            "step_dur": price.step_dur,
            "basis": self._basis(),
            "plan_steps": len(self.steps),
            "planned_dur": price.predicted_dur if self.steps else None,
            "mean_saving_dur": price.total_saving // price.steps if is_uneven else None,
            "is_priced": 1,
            "is_timed": int(self.pricer.real_step is not None),
            "is_part": int(2 * parts.count(None) <= len(parts)),
            "exposed_dur": exposed,
            "late_wait_dur": late_waits,
            "late_rank": late and late.target,
            "lateness_dur": late and savings[late],
        }

    def _relation(self, fix: Fix, before: Sequence[Fix]) -> str:
        """Why a fix is listed though it adds little."""
        if (
            self._is_enough(fix, self.further([fix], before))
            or not fix.advice.is_concrete
            or self._is_slight(fix, before)
        ):
            return ""
        if needing := [one.advice.fix for one in self.plan if self.after.get(one) is fix]:
            return f"; {needing[0]} needs this first"
        return (
            "; an alternative to the fixes above" if self.helps_alone(fix) else "; it pays together with the next fix"
        )

    def row(self, position: int, least: int, most: int) -> Record:
        fix, before = self.plan[position], self.plan[:position]
        advice, price, further = fix.advice, self.alone[fix], self.further([fix], before)
        facts = (self.fixes.facts(fix) or self.fixes.known(fix)) | {"effect": self._effect(fix, before)}
        return {name: facts[name] for name in ("target", "ts", "end_ts", "location")} | {
            "finding": advice.say("finding", facts) or advice.finding,
            "kind": advice.settings["kind"],
            "dur": min((price.saving if self.helps_alone(fix) else further) * price.steps, price.total_dur),
            "summary": advice.say("summary", facts),
            "evidence": f"{advice.say('evidence', facts)}{self._relation(fix, before)}",
            "next_query": advice.say("next", facts),
            "fix": advice.fix,
            "saving_dur": price.saving,
            "further_dur": further,
            "saving_min": least,
            "saving_max": most,
            "effort": advice.effort,
            "after": self.after[fix].advice.fix if fix in self.after else None,
            "risk": advice.say("risk", facts),
            "position": position,
            "plan_step": position + 1 if fix in self.steps else None,
        }


def _change(setting: Record, step: int, predicted: int) -> str:
    return f"{setting['a_unit']} would take {duration(predicted)} instead of {duration(step)}"


def has_nothing_to_plan(setting: Record) -> bool:
    """Without the GPU's times nothing tells idle time from work, and a loop that meets its refreshes gains nothing."""
    return bool(not setting["stage_count"] or setting["step_dur"] is None or setting["meets_refresh"])


def no_plan(setting: Record) -> Record:
    """The row about the whole plan, where there is nothing to plan."""
    return {"position": 0, "step_dur": setting["step_dur"], "plan_steps": 0, "is_priced": 0, "is_part": 0}


def planned(fixes: Fixes, pricer: Pricer, candidates: Sequence[Fix]) -> tuple[list[tuple[Fix, Record]], Record]:
    """Each fix with its row, and the row about the whole plan."""
    planner = _Planner(fixes, pricer, candidates)
    planner.make()
    pricer.run(pricer.scenario(planner.plan[: end + 1]) for end in range(len(planner.plan)))
    ranges = pricer.ranges([[fix] for fix in planner.plan])
    rows = [planner.row(position, *extent) for position, extent in enumerate(ranges)]
    # Other findings are sorted in by their `dur`. This one never rises down the plan, so they leave its order alone.
    for row, rank_dur in zip(reversed(rows), accumulate((row["dur"] for row in reversed(rows)), max), strict=True):
        row["rank_dur"] = rank_dur
    is_rough = fixes.setting["is_pytorch"] and fixes.setting["has_python_frames"]
    if is_rough and (located := next((row for row in rows if row["location"]), None)):
        located["evidence"] += "; a location is the first line of a function"
    found, outlook = list(zip(planner.plan, rows, strict=True)), planner.outlook()
    if "remaining" in fixes.setting:
        _add_proofs(fixes.setting, pricer, found, outlook)
    if "most_drawn" in fixes.setting:
        for row, assumes in zip(rows, assumed(fixes, pricer, [[fix] for fix in planner.plan]), strict=True):
            row["assumes"] = assumes
        if planner.steps:
            outlook["choices"] = json.dumps(choices(fixes.setting, pricer, planner.steps, planner.after))
    return found, outlook


def is_among(finding: str, target: str | None, others: Iterable[Sequence[str | None]]) -> bool:
    """Whether another trace has this finding. One with no target stands for all."""
    return any(name == finding and (other == target or None in (other, target)) for name, other in others)


def _add_proofs(setting: Record, pricer: Pricer, found: Sequence[tuple[Fix, Record]], outlook: Record) -> None:
    """What each fix, and all that a later trace no longer needs, would save in the median step as both can show it."""
    pricer = pricer if pricer.real_step and setting["is_new_timed"] else pricer.as_traced()
    remaining = json.loads(setting["remaining"])
    concrete = [(fix, row) for fix, row in found if fix.advice.is_concrete]
    gone = [fix for fix, row in concrete if not is_among(row["finding"], row["target"], remaining)]
    groups = [([fix], row) for fix, row in concrete] + [(gone, outlook)] * bool(gone)
    pricer.run(pricer.scenario(group) for group, _ in groups)
    for group, row in groups:
        price = pricer.price(group)
        row["proof_dur"] = price.step_dur - price.predicted_dur


def plan(reader: Reader, asked: Frame) -> Frame:
    [setting], advice = records(asked), all_advice(reader.library)
    if setting["stage_count"] and setting["meets_refresh"]:
        advice = [one for one in advice if one.is_always]
    elif has_nothing_to_plan(setting):
        return _frame([no_plan(setting)])
    fixes = Fixes(reader, setting)
    candidates = fixes.likely(one for one in advice if "summary" in one.words)
    found, outlook = planned(fixes, Pricer(fixes), candidates)
    return _frame([*(row for _, row in found), outlook])


def _frame(rows: Sequence[Record]) -> Frame:
    return frame_of(COLUMNS, ([row.get(name) for name in COLUMNS] for row in rows))
