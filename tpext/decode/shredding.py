"""Runs a plan on the core."""

from array import array

from tpext.decode import Frame, core
from tpext.decode.plan import COUNTS, DEEPEST_NESTING, MessagePlan, Plan


def run_plan(
    plan: Plan, data: bytes | memoryview, max_depth: int, progress: "array[int] | None" = None
) -> tuple[dict[str, Frame], dict[str, int]]:
    """Shreds a Perfetto trace into the plan's tables, and gives the `COUNTS` too."""
    messages = [MessagePlan(sorted(rules), tag) for rules, tag in plan.messages]
    depth = min(max_depth, DEEPEST_NESTING)
    frames, counts = core.shred(data, list(plan.tables.values()), messages, depth, progress or array("q", [0]))
    return dict(zip(plan.tables, frames, strict=True)), dict(zip(COUNTS, array("q", counts), strict=True))
