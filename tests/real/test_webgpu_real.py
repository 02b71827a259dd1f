"""Recordings of real engines and of a hardware GPU, against what their pages counted."""

import json

import pytest
from helpers import SHARED, load, needs_shared, rows

pytestmark = needs_shared

ENGINES, HARDWARE = SHARED / "truth/webgpu_engines", SHARED / "truth/webgpu_hardware"
PLANTED = """SELECT DISTINCT finding FROM diagnose
    WHERE regexp_matches(finding, 'sync|leak|pipeline|error|unhealthy') ORDER BY 1"""
ALL_THREE = [("blocking_sync",), ("buffer_leak",), ("late_pipeline",)]
LATE = "SELECT pipeline, phase FROM pipelines WHERE is_late"
LOST = "SELECT (SELECT count(*) FROM orphans), count(*) FROM health WHERE status = 'fault'"

ANSWERS = {
    "three_all_nomarks": {
        PLANTED: ALL_THREE,
        LATE: [("renderPipeline_lava_20", "step 16")],
        "SELECT buffers, made_by FROM buffer_leaks WHERE piles_up": [(30, "256x256x1 rgba8unorm")],
    },
    "three_bad": {
        PLANTED: ALL_THREE,
        LATE: [("renderPipeline_lava_20", "frame#9")],
        "SELECT count(*), sum(draws), max(passes), bool_and(host_dur + wait_dur <= dur) FROM frames": [
            (16, 392, 15, True)
        ],
        "SELECT round(sum(wait_dur) / 1e9, 2) FROM frames": [(7.56,)],
        "SELECT sum(size) FROM gpu_buffer WHERE destroy_ts IS NULL GROUP BY kind ORDER BY kind": [(8100,), (5363968,)],
        "SELECT sum(host_dur) <= (SELECT sum(host_dur) FROM frames) FROM operators": [(True,)],
        "SELECT DISTINCT name FROM gpu_render_stage WHERE name LIKE '%floor%'": [
            ("renderPipeline_box_19, renderPipeline_floor_18",)
        ],
    },
    "three_fixed": {PLANTED: []},
    "three_timer": {PLANTED: [("late_pipeline",)]},
    "minilm_default": {
        PLANTED: [],
        "SELECT role, count(*) FROM sync_edge JOIN slice_role ON id = wait_id GROUP BY role ORDER BY role": [
            ("api_call", 4),
            ("profiler", 44),
        ],
        "SELECT pipeline, round(dur / 1e9, 1) FROM pipelines ORDER BY dur DESC LIMIT 3": [
            ("MatMul", 12.0),
            ("LayerNorm", 8.1),
            ("MatMul", 8.1),
        ],
        "SELECT DISTINCT dispatches FROM frames": [(158,)],
        "SELECT max(peak_bytes) FROM memory": [(99_681_808,)],
    },
    "minilm_lazy": {
        "SELECT evidence LIKE '%14 compiles cover 32.5%' FROM diagnose WHERE finding = 'slow_first_run'": [(True,)],
        "SELECT mode, list(new_bytes ORDER BY run) FROM cache_modes WHERE mode IN ('simple', 'bucket before 1.31') "
        "GROUP BY mode ORDER BY mode": [
            ("bucket before 1.31", [102592, 0, 0, 204800]),
            ("simple", [156800, 0, 0, 319680]),
        ],
    },
    "bundles": {
        LOST: [(0, 0)],
        "SELECT draws FROM frames": [(101,)] * 6,
        "SELECT sum(size) FROM gpu_buffer WHERE kind = 'buffer' AND destroy_ts IS NULL": [(46464,)],
    },
    "mips": {
        PLANTED: [],
        LOST: [(0, 0)],
        "SELECT count(*) FROM host_launch": [(334,)],
        "SELECT count FROM transfers WHERE stage_name = 'copyExternalImageToTexture'": [(41,)],
    },
    "edge": {LOST: [(0, 0)], PLANTED: [("gpu_error",)], "SELECT passes FROM frames": [(2,)] * 4 + [(0,)] + [(2,)] * 3},
    "tfjs_leak": {PLANTED: [("buffer_leak",)], "SELECT count(DISTINCT pipeline) FROM pipelines": [(3,)]},
    "tfjs_tidy": {PLANTED: [], "SELECT live_bytes FROM memory WHERE phase = '(whole trace)'": [(65752,)]},
}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_engines_recording(name):
    with load(ENGINES / f"{name}.jsonl.gz") as trace:
        assert {query: rows(trace, query) for query in ANSWERS[name]} == ANSWERS[name]


def test_hardware_recordings_have_their_counts_and_need_no_warning():
    query = """SELECT count(*), sum(dur), (SELECT count(*) FROM gpu_submit),
        (SELECT count(*) FROM sync_edge WHERE direction = 'gpu_to_host'), (SELECT min(offset_ns) FROM clock_alignment)
        FROM gpu_render_stage"""
    keys = ("stages", "stage_dur_sum_ns", "submits", "host_waits", "offset_lower_ns")
    for name, expected in json.loads((HARDWARE / "expected.json").read_text())["recordings"].items():
        with load(HARDWARE / name) as trace:
            assert rows(trace, query) == [tuple(expected[key] for key in keys)], name
            warned = rows(
                trace, "SELECT name FROM stats WHERE value > 0 AND severity <> 'info' AND name LIKE '%clock%'"
            )
            assert warned == ([("tpext_clock_coarse",)] if "rounded" in name else []), name


@pytest.mark.parametrize(("version", "findings"), [("before", [("blocking_sync",)]), ("after", [])])
def test_reads_awaited_together_are_no_finding(version, findings):
    with load(HARDWARE / f"chromium_readback.{version}.jsonl.gz") as trace:
        assert rows(trace, PLANTED) == findings
