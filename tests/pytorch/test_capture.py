"""`tpext.capture`, against a stand-in for PyTorch, and against PyTorch on a GPU where there is one."""

import itertools
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from helpers import rows

import tpext


@pytest.fixture
def actions(monkeypatch):
    """What the schedule told the stand-in to do in each step. Like PyTorch, it saves when recording stops."""
    told = []

    @contextmanager
    def profile(schedule, on_trace_ready, **options):
        def step():
            if told[-1] == "save":
                on_trace_ready(profiler)
            told.append(schedule(len(told)))

        stored = {}
        profiler = SimpleNamespace(step=step, preset_metadata_json=stored.__setitem__, activities=[])
        profiler.export_chrome_trace = lambda path: Path(path).write_text(stored.get("tpext", ""))
        told.append(schedule(0))
        yield profiler
        if told[-1] in ("record", "save"):
            on_trace_ready(profiler)

    torch = Mock(version=SimpleNamespace(cuda=None))
    torch.profiler.ProfilerAction = SimpleNamespace(NONE="off", WARMUP="warm", RECORD="record", RECORD_AND_SAVE="save")
    torch.profiler.profile = profile
    torch.cuda.is_initialized.return_value = False
    monkeypatch.setitem(sys.modules, "torch", torch)
    return told


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "record record record record record"),
        ({"warmup": 1, "steps": 2}, "warm record save off off"),
        ({"warmup": 3, "steps": 9}, "off off warm record record"),
    ],
)
def test_the_steps_that_are_recorded(options, expected, actions, tmp_path):
    with tpext.capture(tmp_path / "trace.json", **options) as profiler:
        for _ in range(4):
            profiler.step()
    assert actions == expected.split() and (tmp_path / "trace.json").exists()


@pytest.mark.parametrize(("warmup", "stored"), [(6, '{"real_step_ns": 700}'), (5, "")])
def test_steps_that_ran_without_the_profiler_are_timed(warmup, stored, actions, tmp_path, monkeypatch):
    monkeypatch.setattr(time, "perf_counter_ns", itertools.chain([0, 9000], itertools.count(9700, 700)).__next__)
    with tpext.capture(tmp_path / "trace.json", warmup=warmup) as profiler:
        for _ in range(8):
            profiler.step()
    assert (tmp_path / "trace.json").read_text() == stored


def test_a_trace_that_was_not_written_is_an_error(actions, tmp_path):
    with pytest.raises(tpext.Error, match="ended in its warmup"), tpext.capture(tmp_path / "t.json", warmup=1):
        pass
    with pytest.raises(tpext.Error, match="cannot be written"), tpext.capture(tmp_path / "absent" / "t.json"):
        pass


def test_pytorch_is_optional(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(tpext.Error, match="needs PyTorch"), tpext.capture(tmp_path / "t.json"):
        pass


def test_a_real_capture_has_steps_and_names_its_event_waits(tmp_path):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    values, side = torch.ones(1 << 20, device="cuda"), torch.cuda.Stream()
    with tpext.capture(tmp_path / "t.json.gz", warmup=8, steps=3) as profiler:
        for _ in range(12):
            values.sin_()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                values.cos_()
            torch.cuda.synchronize()
            profiler.step()
    with tpext.load(tmp_path / "t.json.gz") as trace:
        assert rows(trace, "SELECT name FROM phase ORDER BY ts") == [("step 8",), ("step 9",), ("step 10",)]
        assert rows(trace, "SELECT int_value < 1e7 FROM metadata WHERE name = 'tpext_real_step_ns'") == [(True,)]
        assert rows(trace, "SELECT count(signal_id) FROM sync_edge WHERE method = 'stream_wait_event'") == [(3,)]
