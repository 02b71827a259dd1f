"""Each figure in a finding's evidence equals what a plain query on the public tables gives."""

import re

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows

FIGURE = re.compile(r"(?<![\w.#])(\d[\d,]*(?:\.\d+)?)(?: ?(ns|us|ms|s|%))?(?![\w.]\w|\w)")
UNITS = {"": 1, "ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "%": 0.01}
# Counts and totals are those of the steady steps: here all that launch work, but for a slow first one.
STEADY = """EXISTS (
    FROM phase WHERE kind IN ('step', 'frame') AND {ts} >= phase.ts AND {ts} < phase.ts + phase.dur
    AND phase.ts NOT IN (SELECT ts FROM diagnose WHERE finding = 'slow_first_run'))"""
KERNELS = "FROM gpu_render_stage WHERE kind NOT IN ('copy', 'fill')"
PLAIN = {
    "launch_bound": f"SELECT count(*), quantile_disc(dur, 0.5) {KERNELS}",
    "tiny_kernels": f"SELECT count(*) FILTER (dur < 1e4), count(*), 1e4, sum(dur) FILTER (dur < 1e4) {KERNELS}",
    "queue_bound": "SELECT sum(dur) FILTER (contains(name, $named)) / sum(dur) FROM gpu_render_stage",
    "host_pause": f"SELECT count(*), sum(dur) FROM slice JOIN slice_role USING (id) WHERE name = $named AND {STEADY}",
    "pageable_copies": f"""SELECT count(*), sum(stage_dur) FROM launch_latency JOIN gpu_copy ON id = stage_id
        WHERE host_memory = 'pageable' AND direction = 'host_to_device' AND {STEADY.format(ts="launch_ts")}""",
    "blocking_sync": f"""SELECT count(*), sum(dur) FROM slice WHERE name = 'cudaStreamSynchronize' AND {STEADY}
        AND EXISTS (FROM slice AS op WHERE op.name = $named AND slice.ts BETWEEN op.ts AND op.ts + op.dur)""",
    "sync_bound": f"""SELECT count(*), 13, sum(stall_dur) FROM sync_edge JOIN slice ON id = via_id
        WHERE signal_id IS NOT NULL AND wait_id IN (SELECT id FROM gpu_copy) AND {STEADY}""",
    # All but the last of each step's.
    "many_submits": f"""SELECT count(*) - count(DISTINCT (SELECT max(ts) FROM phase WHERE ts <= slice.ts))
        FROM gpu_submit AS slice WHERE {STEADY}""",
    "slow_first_run": """SELECT 0, first(dur ORDER BY ts), quantile_disc(dur, 0.5) FILTER (name <> 'step 0')
        FROM phase WHERE kind = 'step'""",
}


def figures(text):
    return [float(number.replace(",", "")) * UNITS[unit] for number, unit in FIGURE.findall(text)]


def check(path, expected):
    with load(path) as trace:
        found = trace.query("diagnose").to_pylist()
        assert {row["finding"] for row in found} >= expected
        for row in filter(lambda row: row["finding"] in expected, found):
            sql = PLAIN[row["finding"]].replace("{ts}", "slice.ts")
            [plain] = rows(trace, sql, **({"named": row["target"]} if "$named" in sql else {}))
            said = figures(row["evidence"])
            assert said[: len(plain)] == pytest.approx(list(map(float, plain)), rel=0.02), row["evidence"]
            if row["fix"]:
                fix = {"fix": row["fix"], "target": row["target"], "scale": 0.5 * (row["kind"] == "hypothetical")}
                [priced] = rows(trace, "SELECT predicted_dur, step_dur FROM what_if", profiler="remove", **fix)
                assert said[len(plain) :][:2] == pytest.approx(priced, rel=0.005), row["evidence"]
                assert row["saving_dur"] == priced[1] - priced[0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("torch_regress_after.json.gz", {"blocking_sync", "launch_bound"}),
        ("train_before.json.gz", {"blocking_sync"}),
    ],
)
def test_the_fixtures(name, expected):
    check(FIXTURES / name, expected)


@needs_shared
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fixes/mlp_grad_norm_item.before.json.gz", {"blocking_sync", "launch_bound", "queue_bound"}),
        ("fixes/dlrm_loader.before.json.gz", {"host_pause"}),
        ("fixes/vit_pinned.before.json.gz", {"pageable_copies"}),
        ("fixes/prefetch_wait.before.json.gz", {"sync_bound"}),
        ("webgpu_hardware/node_submits.before.jsonl.gz", {"many_submits", "tiny_kernels", "slow_first_run"}),
    ],
)
def test_real_captures(name, expected):
    check(SHARED / "truth" / name, expected)
