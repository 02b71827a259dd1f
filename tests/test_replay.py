"""The replay: its invariants, and its predictions against real fixes."""

import json
import statistics

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows, run_cli
from programs import random_program

from tpext.options import Options
from tpext.session import open_session


def moves(source, *fixes):
    """For each fix: how many nodes it moves, and how far it moves the latest that it delays."""
    session = open_session([source], Options())
    one = session.only(session.timelines[0], "predict")
    sql = """SELECT count(*) FILTER (new.ts <> old.ts) AS moved, coalesce(max(new.ts::BIGINT - old.ts), 0) AS delay
        FROM (SELECT unnest([from_node, to_node]) AS mark, unnest([from_ts, to_ts]) AS ts FROM _edge) AS old
        JOIN node_replay AS new USING (mark)"""
    try:
        return [tuple(one.records(sql, **fix)[0].values()) for fix in fixes]
    finally:
        session.close()


UNCHANGED = {"fix": "faster_gpu+faster_host", "scale": 1}


@pytest.mark.parametrize("seed", range(4))
def test_scale_1_changes_nothing_and_a_shortening_delays_nothing(seed):
    shortenings = [
        {"fix": "faster_gpu+faster_host", "target": "a;op1", "scale": "0.3;0"},
        {"fix": "remove_syncs+remove_wait", "target": "*"},
    ]
    unchanged, *shortened = moves(random_program(seed).trace(), UNCHANGED, *shortenings)
    assert unchanged == (0, 0)
    assert all(moved > 0 and delay == 0 for moved, delay in shortened)


@pytest.mark.parametrize(
    "name", ["torch_multistream_events.json.gz", "perfetto_multistream.pftrace", "wide_lazyRelease.jsonl"]
)
def test_with_no_change_the_replay_is_the_trace(name):
    assert moves(FIXTURES / name, UNCHANGED) == [(0, 0)]


def test_the_predicted_timeline_has_the_predicted_steps(tmp_path):
    real, predicted = FIXTURES / "torch_regress_after.json.gz", tmp_path / "predicted.pftrace"
    done = run_cli("export", real, "-o", predicted, "--fix", "remove_syncs", "--target", "aten::item")
    assert (done.returncode, done.stderr) == (0, "")
    with load(real) as trace:
        expected = rows(trace, "SELECT predicted_dur FROM what_if", fix="remove_syncs", target="aten::item")
        stages = rows(trace, "SELECT count(*) FROM launch_latency")
    with load(predicted) as trace:
        assert rows(trace, "SELECT quantile_disc(dur, 0.5) FROM phase") == expected
        assert rows(trace, "SELECT count(*) FROM launch_latency WHERE latency >= 0") == stages


FIXES = {"cuda_graph": "graph", "faster_kernel": "faster_gpu", "shorter_span": "faster_host"}


@needs_shared
def test_predictions_of_real_fixes():
    folder, traced, real = SHARED / "truth/fixes", [], []
    for name, pair in json.loads((folder / "expected.json").read_text())["pairs"].items():
        fix, bare = pair["fix"], pair["unprofiled"]
        asked = {"fix": FIXES.get(fix["kind"], fix["kind"]), "target": fix.get("span") or fix.get("operator")}
        asked["scale"] = 1 / fix["factor"] if fix.get("factor") else 0
        with load(folder / f"{name}.before.json.gz") as trace:
            [(step, predicted)] = rows(trace, "SELECT step_dur, predicted_dur FROM what_if", **asked)
            traced.append(abs(predicted - pair["after_ns"]) / step)
            [(predicted,)] = rows(trace, "SELECT predicted_dur FROM what_if", real_step=bare["before_ns"], **asked)
            real.append(abs(predicted - bare["after_ns"]) / bare["before_ns"])
            found = rows(trace, "SELECT fix, target, saving_dur FROM diagnose")
        assert step == pair["before_ns"]
        named = (None, asked["target"], fix.get("kernel"))
        offers = [saving if kind == asked["fix"] and target in named else 0 for kind, target, saving in found]
        assert max(offers) <= 0.06 * step if pair["decoy"] else any(offers[:3]), name
    assert max(traced) <= 0.06 and statistics.median(traced) <= 0.02
    assert max(real) <= 0.1 and statistics.median(real) <= 0.03


@needs_shared
@pytest.mark.parametrize("runtime", ["chromium", "node", "deno"])
def test_predictions_of_read_backs(runtime):
    steps = {}
    for side in ("before", "after"):
        with load(SHARED / f"truth/webgpu_hardware/{runtime}_readback.{side}.jsonl.gz") as trace:
            sql = "SELECT step_dur, predicted_dur FROM what_if"
            [steps[side]] = rows(trace, sql, fix="remove_syncs", target="mapAsync")
    assert abs(steps["before"][1] - steps["after"][0]) <= 0.1 * steps["before"][0]
    assert steps["after"][0] == steps["after"][1]


def test_edges_are_numbered_in_one_order_whatever_order_their_rows_come_in():
    """Several waits of a step defer the same work to its end, in edges that differ only by `via_id`."""
    with load(FIXTURES / "torch_regress_after.json.gz") as trace:
        keys = rows(trace, "SELECT to_node, kind, from_node, coalesce(via_id, 0) FROM _edge ORDER BY id")
    assert len({key[:3] for key in keys}) < len(set(keys))
    assert keys == sorted(keys)
