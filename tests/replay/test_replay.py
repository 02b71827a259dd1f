"""The replay: its invariants, and its predictions against real fixes."""

import contextlib
import json
import os
import statistics
from pathlib import Path

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows, run_cli
from programs import random_program

from tpext import InputError
from tpext.base.options import Options
from tpext.session import open_session


def moves(source, *fixes):
    """For each fix: how many nodes it moves, and how far it moves the latest that it delays."""
    session = open_session([source], Options())
    one = session.only(session.timelines[0], "predict")
    sql = """WITH shift AS (
          SELECT unnest([new_ts - node.ts, new_end_ts - stage.ts - greatest(dur, 0)]) AS ns
          FROM moved_node AS node LEFT JOIN gpu_render_stage AS stage ON id = stage_id)
        SELECT count(*) FILTER (ns <> 0) AS moved, coalesce(max(ns), 0) AS delay FROM shift"""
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


@needs_shared
@pytest.mark.parametrize("folder", ["truth/fixes", "truth/webgpu_hardware", "truth/producers", "public", "faults"])
def test_with_no_change_the_replay_is_each_real_trace(folder):
    """All of them take a few minutes, so that needs TPEXT_SLOW_TESTS=1."""
    suffixes = (".json", ".jsonl", ".gz", ".zst", ".pftrace", ".sqlite", ".pb")
    paths = [path for path in sorted((SHARED / folder).rglob("*")) if path.suffix in suffixes]
    traces = [path for path in paths if not any(word in path.name for word in ("expected", ".tar.", "facts"))]
    checked = 0
    for path in traces if os.environ.get("TPEXT_SLOW_TESTS") else traces[:: len(traces) // 3]:
        with contextlib.suppress(InputError):
            assert moves(path, UNCHANGED) == [(0, 0)], path
            checked += 1
    assert checked


PINNED = json.loads(Path(__file__).with_name("predictions.json").read_text())


@pytest.mark.parametrize("name", PINNED)
def test_the_predictions_on_the_fixtures_stay_as_they_are(name):
    """A change that moves one is meant to, and then changes predictions.json."""
    with load(FIXTURES / name) as trace:
        found = rows(trace, "SELECT fix, target, step_dur, saving_dur, saving_min, saving_max FROM what_if")
    priced = {(fix, target): figures for fix, target, *figures in found}
    for fix, target, *figures in PINNED[name]:
        assert priced[fix, target] == pytest.approx(figures, abs=0.004 * figures[0]), (fix, target)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_fixes_does_not_matter(seed):
    fixes = ["remove_syncs", "graph", "faster_gpu", "remove_wait", "faster_host"]
    with load(random_program(seed).trace()) as trace:
        forward, backward = (
            rows(trace, "SELECT saving_dur FROM what_if", fix="+".join(fixes[::way])) for way in (1, -1)
        )
    assert forward == backward != [(0,)]


def test_the_critical_path_runs_along_the_edges_of_the_graph():
    sql = """WITH gap AS (FROM _path_link WHERE kind NOT IN ('host', 'gpu', 'unexplained'))
        SELECT count(*) > 20, count(*) FILTER (NOT EXISTS (
          FROM _dependency WHERE to_id = slice_id AND ts + dur = end_ts AND kind <> 'run')) FROM gap"""
    with load(random_program(1).trace()) as trace:
        assert rows(trace, sql) == [(True, 0)]
