"""Predictions are for the program as it runs without the profiler."""

import json

import pytest
from helpers import SHARED, load, needs_shared, rows
from programs import Program

import tpext


def profiled(op="aten::add", **header):
    """Five steps of 20 operators, each of which takes 30 us: two events, of which one is a launch call of 8 us."""
    program = Program()
    for step in range(5):
        start = program.now
        for _ in range(20):
            program.span("cpu_op", op, program.now + 1, program.now + 29)
            program.now += 10
            program.launch("k", 2, call_dur=8)
            program.now += 12
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    return json.dumps(header | json.loads(program.trace())).encode()


def step_us(trace, **asked):
    with load(trace) as loaded:
        sql = "SELECT round(step_dur / 1000), round(predicted_dur / 1000) FROM what_if"
        return rows(loaded, sql, fix="faster_host", scale=0.5, **asked)[0]


def evidence(trace):
    with load(trace) as loaded:
        return rows(loaded, "SELECT evidence FROM diagnose")[0][0]


def test_what_if_keeps_the_cost_unless_it_is_asked_or_told_the_real_step():
    assert step_us(profiled()) == (600, 300)
    assert step_us(profiled(), real_step=400_000) == (400, 200)
    assert step_us(profiled(), profiler="remove") == (600 - 41 * 4, 218)


def test_the_step_that_the_capture_timed_is_the_default():
    trace = profiled(tpext={"real_step_ns": 400_000})
    assert step_us(trace) == (400, 200)
    assert evidence(trace).endswith("instead of 400 us (without the profiler)")


def test_diagnose_takes_off_an_estimate_and_says_so():
    assert evidence(profiled()).endswith("instead of 436 us (without the profiler, by estimate)")
    assert evidence(profiled(op="Conv")).endswith("instead of 600 us")


@pytest.mark.parametrize("real_step", [10 * 10**9, 1000])
def test_a_figure_that_cannot_be_the_programs_step_is_refused(real_step):
    with pytest.raises(tpext.Error, match="cannot be this program's step: the trace's takes 600 us"):
        step_us(profiled(), real_step=real_step)


@needs_shared
def test_no_saving_exceeds_the_step_that_was_measured_without_the_profiler():
    folder = SHARED / "truth/fixes"
    for name, pair in json.loads((folder / "expected.json").read_text())["pairs"].items():
        with load(folder / f"{name}.before.json.gz") as trace:
            [(most,)] = rows(trace, "SELECT max(saving_dur) FROM diagnose")
        assert most < pair["unprofiled"]["before_ns"], name


def test_a_step_that_the_gpu_paces_does_not_hide_the_cost():
    """The host takes 600 us with the profiler and 436 without, and the GPU 600 either way."""
    program = Program()
    for step in range(5):
        start = program.now
        for _ in range(20):
            program.span("cpu_op", "aten::add", program.now + 1, program.now + 29)
            program.now += 10
            program.launch("k", 30, call_dur=8)
            program.now += 12
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    with load(program.trace()) as trace:
        [(step, predicted)] = rows(
            trace, "SELECT step_dur, predicted_dur FROM what_if", fix="faster_gpu", real_step=600_000
        )
    assert step == 600_000 and predicted < 500_000
