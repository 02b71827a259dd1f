"""Advice for WebGPU's renderers, hitches, and loops that a display or a timer paces."""

import json
import random
from statistics import median

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows
from programs import Program

PAIRS = FIXTURES / "webgpu_pairs"
# Each pair's fix, and the function of benchmarks/webgpu/mistakes.mjs that makes the call.
FIXES = {
    "browser_awaited_bind_groups": ("reuse_bind_groups", "bind"),
    "browser_awaited_pipelines": ("reuse_pipelines", "build"),
    "browser_awaited_targets": ("reuse_resources", "target"),
    "browser_awaited_small_writes": ("merge_uploads", "move"),
    "browser_awaited_large_buffer": ("upload_less", "upload"),
    "browser_awaited_draws": ("render_bundle", "paint"),
    "browser_awaited_late_read": ("read_back_later", "read"),
    "browser_animated_image": ("upload_less", "upload"),
}
CONCRETE = "SELECT finding FROM diagnose WHERE kind = 'concrete'"
HITCHES = "SELECT target, evidence FROM diagnose WHERE finding = 'hitch'"
PACE = "SELECT pace FROM _outlook"


def answer(source, query):
    with load(source) as trace:
        return rows(trace, query)


def test_on_a_real_gpu_the_fix_comes_first_with_its_line_and_about_its_saving():
    times, errors = json.loads((PAIRS / "unrecorded_ms.json").read_text()), []
    for name, expected in FIXES.items():
        query = "SELECT finding, split_part(location, ' ', 1), saving_dur / 1e6, kind, effort, risk FROM diagnose"
        finding, function, saving, *rest = answer(PAIRS / f"{name}.before.jsonl.gz", query)[0]
        assert (finding, function) == expected
        assert rest[0] == "concrete"
        assert all(rest)
        before, after = median(times[f"{name}.before"]), median(times[f"{name}.after"])
        errors.append(abs(before - saving - after) / before)
    assert median(errors) < 0.1
    assert max(errors) < 0.25


@pytest.mark.parametrize("name", FIXES)
def test_a_mended_scene_is_not_blamed(name):
    still_draws_thousands = name == "browser_awaited_small_writes"
    assert answer(PAIRS / f"{name}.after.jsonl.gz", CONCRETE) == [("render_bundle",)] * still_draws_thousands


@needs_shared
def test_a_sound_three_js_scene_is_not_blamed():
    assert answer(SHARED / "truth/webgpu_engines/three_fixed.jsonl.gz", CONCRETE) == []


def page(extra=lambda number, now: ([], 0, 0), frames=60, period=1000 / 60, is_animated=True):
    """A loop of one pass. `extra` gives a frame's first lines, and by how many ms its host and its GPU work longer."""
    lines = [
        {"event": "start", "time": 0, "format": "tpext-recording", "version": 3, "time_origin_ms": 1.7e12},
        {"event": "device", "time": 1, "id": 1, "timestamps": True},
        {"event": "create", "time": 2, "id": 1, "device": 1, "size": 10**8, "usage": 40},
        {"event": "write", "time": 3, "end": 4, "id": 1, "size": 4},
    ]
    now, jitter = 50, random.Random(1)
    for number in range(1, frames + 1):
        first, host, gpu = extra(number, now)
        start = now + host + jitter.uniform(0.1, 0.2)
        stamps = {"begin_ns": str(round((start + 1.2) * 1e6)), "end_ns": str(round((start + 3.2 + gpu) * 1e6))}
        lines += [
            *first,
            {"event": "pass", "time": start, "end": start + 1, "id": number, "kind": "render", "label": "scene"},
            {"event": "submit", "time": start + 1, "end": start + 1.1, "id": number, "device": 1, "passes": [number]},
            {"event": "gpu_time", "time": start + 3.5 + gpu, "submit": number, "pass": number, **stamps},
            *[{"event": "frame", "time": now, "end": start + 1.2, "vsync": now, "requested": now - 5}] * is_animated,
        ]
        now += period * (1 + (host + gpu + 3.5) // period)
    lines.append({"event": "stop", "time": now, "reason": "page"})
    return "".join(json.dumps({"event": None, "context": "c"} | line) + "\n" for line in lines).encode()


def write(now, dur, size):
    return {"event": "write", "time": now, "end": now + dur, "id": 1, "size": size}


def test_each_kind_of_hitch_is_a_finding_with_its_share():
    def extra(number, now):
        if number % 20 == 5:
            return [write(now, 40, 50_000_000)], 40, 0
        return [], 55 * (number % 20 == 10), 70 * (number % 30 == 17)

    with load(page(extra, frames=62)) as trace:
        found = dict(rows(trace, HITCHES))
        assert rows(trace, PACE) == [("The display sets the pace: the usual frame keeps up with it, but not all do.",)]
        assert rows(trace, "SELECT finding FROM diagnose WHERE finding IN ('nothing_to_gain', 'upload_less')") == []
    assert found == {
        "upload": "3 of 60 frames (5%) took about 50 ms instead of 16.7 ms; "
        "they uploaded 50 MB more, chiefly by writeBuffer",
        "host": "3 of 60 frames (5%) took about 66.7 ms instead of 16.7 ms; the host worked 55 ms longer in them",
        "gpu": "2 of 60 frames (3%) took about 83.3 ms instead of 16.7 ms; "
        "the GPU worked 70 ms longer, most of all on scene",
    }


def test_an_upload_of_the_usual_size_is_not_told_to_be_spread():
    def extra(number, now):
        dur = 50 if number % 10 == 5 else 3
        return [write(now, dur, 8_000_000)], dur, 0

    found = answer(page(extra), "SELECT finding, target FROM diagnose WHERE kind = 'concrete'")
    assert found == [("upload_less", None)]


def test_a_pipeline_built_in_each_frame_is_one_mistake_and_not_many_late_pipelines():
    def extra(number, now):
        built = {"event": "pipeline", "time": now, "end": now + 20, "id": number, "kind": "render", "label": "lit"}
        return [built | {"again": int(number > 1)}], 20, 0

    found = answer(
        page(extra, frames=30), "SELECT finding, round(saving_dur / 1e6) FROM diagnose WHERE kind = 'concrete'"
    )
    assert found == [("reuse_pipelines", 17)]


def test_calls_too_short_for_the_clock_are_found_too():
    def extra(number, now):
        made = {"event": "create", "time": now, "end": now, "id": number + 1, "kind": "texture", "size": 8_000_000}
        shader = {"event": "shader", "time": now, "end": now, "id": 1, "again": 1}
        return [{"event": "destroy", "time": now, "id": number}, made, shader], 0, 0

    assert sorted(answer(page(extra), CONCRETE)) == [("reuse_pipelines",), ("reuse_resources",)]


def test_what_only_loading_does_is_no_finding():
    def extra(number, now):
        return [write(now, 5, 20_000_000)] * (number < 5), 5 * (number < 5), 0

    assert answer(page(extra), "SELECT finding FROM diagnose") == [("nothing_to_gain",)]


def cuda_loop(period, noise, keeps_beat):
    program, rng = Program(), random.Random(2)
    for number in range(1, 41):
        start = program.now
        program.launch("decode", 2000)
        program.launch("detect", 3000)
        program.sync()
        program.now = (number * period if keeps_beat else start + period) + rng.randint(-noise, noise)
    return program.trace()


@pytest.mark.parametrize(
    ("source", "setter"),
    [
        (page(is_animated=False, period=1000 / 144), "The display"),
        (page(is_animated=False, period=20), "A timer"),
        (cuda_loop(40_000, 100, keeps_beat=True), "A timer"),
        (cuda_loop(33_333, 100, keeps_beat=True), "A timer"),
    ],
    ids=["webgpu at 144 Hz", "webgpu every 20 ms", "cuda every 40 ms", "cuda at 30 Hz"],
)
def test_a_loop_that_keeps_a_beat_has_headroom(source, setter):
    with load(source) as trace:
        assert rows(trace, "SELECT finding FROM diagnose") == [("nothing_to_gain",)]
        assert rows(trace, PACE)[0][0].startswith(f"{setter} sets the pace")


def test_host_work_that_lasts_as_long_as_a_timer_would_is_still_a_pause():
    assert ("host_pause",) in answer(cuda_loop(40_000, 2000, keeps_beat=False), CONCRETE)
