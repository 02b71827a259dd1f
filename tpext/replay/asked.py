"""`what_if`: the fixes that a user asks for, or else each likely one."""

import re
from collections.abc import Sequence

from tpext.base.errors import QueryError
from tpext.decode import Frame, frame_of
from tpext.replay.advice import Advice, all_advice, by_fix
from tpext.replay.fixes import Fix, Fixes
from tpext.replay.price import Pricer
from tpext.replay.reader import Reader, Record, records
from tpext.replay.words import duration

_MOST_SCALE = 1000
COLUMNS = {
    "fix": str, "target": str, "scale": float, "step_dur": int, "predicted_dur": int, "saving_dur": int,
    "saving_min": int, "saving_max": int, "assumes": str,
}  # fmt: skip


def _scale(text: str) -> float | None:
    try:
        if not text.strip() or 0 <= float(text) <= _MOST_SCALE:
            return float(text) if text.strip() else None
    except ValueError:
        pass
    raise QueryError(f"scale must be a number from 0 to {_MOST_SCALE}, not {text.strip()}")


def is_asked(setting: Record) -> bool:
    return any(setting[name] is not None for name in ("fixes", "targets", "scales"))


def asked_fixes(fixes: Fixes) -> list[Fix]:
    setting, known = fixes.setting, by_fix(all_advice(fixes.reader.library))
    if setting["fixes"] is None:
        raise QueryError("a target or a scale needs a fix")
    names = re.split(r"\s*[+,]\s*", setting["fixes"].strip())
    for name in filter(lambda name: name not in known, names):
        raise QueryError(f"there is no fix {name}; there are {', '.join(sorted(known))}")
    targets = (setting["targets"] or "").split(";") if len(names) > 1 else [setting["targets"]]
    scales = (setting["scales"] or "").split(";")
    if {len(targets), len(scales)} - {1, len(names)}:
        raise QueryError("give one target and one scale, or one for each fix, parted by ;")
    return [
        fixes.asked(known[name], targets[i % len(targets)] or None, _scale(scales[i % len(scales)]))
        for i, name in enumerate(names)
    ]


def _assumes(fixes: Fixes, fix: Fix, known: dict[str, Advice]) -> str:
    """Advice with no `assumes` header takes that of its fix's own file."""
    advice = fix.advice if "assumes" in fix.advice.words else known[fix.advice.fix]
    key = "assumes" if fix.changes["changed"] else "unchanged"
    values = fixes.known(fix)
    named = re.findall(r"\w+", " ".join(re.findall(r"\{\w+", str(texts := advice.words.get(key, [])))))
    if {*named, *(one.removeprefix("not ") for conditions, _ in texts for one in conditions)} - values.keys():
        values = fixes.facts(fix) or values
    if key == "unchanged":
        return f"nothing changes: {advice.say(key, values) or f'{advice.fix} finds nothing to apply to'}"
    listed = (f"{one.meaning} is {one.usual:g}" for one in fix.advice.assumptions.values())
    return advice.say(key, values) or "; ".join(listed) or "the change can be made as it is described"


def _conditions(setting: Record, pricer: Pricer) -> list[str]:
    """What all predictions for this trace take for granted."""
    estimated = "" if pricer.real_step else "an estimated "
    said = {
        "nothing repeats, so the whole trace is one step": setting["unit"] == "trace",
        "steps are guessed from repetition": setting["is_guessed"],
        f"the display refreshes every {duration(setting['refresh_dur'] or 0)}": setting["is_paced"]
        and setting["refresh_dur"],
        "the GPU ran as early as its clock allows, or at the range's other end as late": setting["may_be_later"],
        "other ranks are not replayed": setting["has_collectives"],
        "the profiler's stated cost is taken off": setting["has_stated_cost"],
        f"the profiler cost {estimated}{duration(pricer.cost)} for each event": pricer.cost,
    }
    return [words for words, holds in said.items() if holds]


def assumed(fixes: Fixes, pricer: Pricer, groups: Sequence[Sequence[Fix]]) -> list[str]:
    """What each group's prediction takes for granted."""
    known, conditions = by_fix(all_advice(fixes.reader.library)), _conditions(fixes.setting, pricer)
    return ["; ".join([*(_assumes(fixes, fix, known) for fix in group), *conditions]) for group in groups]


def predicted(fixes: Fixes, pricer: Pricer, groups: Sequence[Sequence[Fix]]) -> list[Record]:
    rows = []
    for group, (least, most), assumes in zip(
        groups, pricer.ranges(groups), assumed(fixes, pricer, groups), strict=True
    ):
        price, scales = pricer.price(group), {fix.scale for fix in group} - {None}
        saving = price.step_dur - price.predicted_dur
        rows.append((
            "+".join(fix.advice.fix for fix in group),
            ";".join(fix.target or "" for fix in group) if any(fix.target for fix in group) else None,
            scales.pop() if len(scales) == 1 else None,
            price.step_dur, price.predicted_dur, saving, min(least, saving), max(most, saving), assumes,
        ))  # fmt: skip
    return [dict(zip(COLUMNS, row, strict=True)) for row in rows]


def predict(reader: Reader, asked: Frame) -> Frame:
    [setting], advice = records(asked), all_advice(reader.library)
    fixes = Fixes(reader, setting)
    groups: list[Sequence[Fix]] = []
    if is_asked(setting):
        groups = [asked_fixes(fixes)]
    elif setting["stage_count"]:  # without the GPU's times, nothing tells idle time from work
        groups = [[fix] for fix in fixes.likely(one for one in advice if "summary" in one.words)]
    rows = predicted(fixes, Pricer(fixes), groups) if len(fixes.steps) else []
    return frame_of(COLUMNS, (list(row.values()) for row in rows))


def move(reader: Reader, asked: Frame) -> Frame:
    """When each node of the graph is under the asked fixes."""
    fixes = Fixes(reader, records(asked)[0])
    group = asked_fixes(fixes)
    return reader.graph.move(Pricer(fixes).scenario(group) if len(fixes.steps) else ((), None, False))
