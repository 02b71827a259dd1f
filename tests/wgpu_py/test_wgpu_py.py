"""`tpext run` on programs that use wgpu-py, with whatever adapter the machine has: in CI, Mesa's lavapipe."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from helpers import FIXTURES, ROOT, load, rows

if os.environ.get("CI") != "true":
    pytest.importorskip("wgpu")

APP = Path(__file__).with_name("app.py")
DEVICE = "import wgpu\ndevice = wgpu.gpu.request_adapter_sync().request_device_sync()\n"


def run(folder, *program, flags=()):
    command = [sys.executable, "-m", "tpext", "run", *flags, "--", sys.executable, *program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def place(function, remark):
    number = next(number for number, line in enumerate(APP.read_text().splitlines(), 1) if line.endswith(remark))
    return f"{function} {APP}:{number}"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wgpu")
    done = run(folder, APP, "8", flags=["-o", "app.jsonl"])
    assert (done.returncode, done.stdout) == (0, "0.854 255\n"), done.stderr
    assert "buffer_leak" in done.stderr
    return folder / "app.jsonl"


def test_every_line_follows_the_schema(recorded):
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/formats/recording.json").read_text()))
    shapes = {(line["event"], *line): line for line in map(json.loads, recorded.read_text().splitlines())}
    assert [error.instance for line in shapes.values() for error in validator.iter_errors(line)] == []


def test_passes_buffers_and_waits_have_their_times_and_lines(recorded):
    with load(recorded) as trace:
        assert rows(trace, "SELECT name FROM stats WHERE value > 0 AND severity <> 'info'") == []
        steps = ["light", "heavy", "paint", "copyBufferToBuffer"] * 8 + ["copyTextureToBuffer"]
        assert rows(trace, "SELECT name FROM gpu_render_stage WHERE dur > 0 ORDER BY ts") == [(one,) for one in steps]
        assert rows(trace, "SELECT status FROM clock_alignment") == [("bounded",)]
        passes = "SELECT DISTINCT location FROM host_launch WHERE name = 'beginComputePass'"
        assert rows(trace, passes) == [(place("step", "# computes"),)]
        waits = """SELECT location, count(*) FROM sync_edge JOIN call_site ON id = wait_id
            WHERE primitive = 'map' GROUP BY ALL ORDER BY ALL"""
        assert rows(trace, waits) == [(place("<module>", "# reads"), 1), (place("step", "# waits"), 8)]
        barriers = """SELECT count(*) FROM sync_edge
            JOIN slice AS a ON a.id = signal_id JOIN slice AS b ON b.id = wait_id
            WHERE a.name = 'light' AND b.name = 'heavy'"""
        assert rows(trace, barriers) == [(8,)]
        freed = "SELECT size, count(*), count(destroy_ts) FROM gpu_buffer GROUP BY ALL ORDER BY ALL"
        assert rows(trace, freed) == [(16, 1, 0), (4096, 1, 0), (8192, 1, 1), (65536, 3, 0), (1 << 20, 8, 0)]
        assert rows(trace, "SELECT sum(bytes) FROM gpu_upload") == [(8 * 65536,)]
        assert rows(trace, "SELECT location FROM diagnose WHERE finding = 'buffer_leak'") == [
            (place("step", "# leaks"),)
        ]


def test_a_program_that_fails_is_recorded_with_its_error(tmp_path):
    script = """encoder = device.create_command_encoder()
encoder.clear_buffer(dropped := device.create_buffer(size=64, usage="COPY_DST"))
device.queue.submit([encoder.finish()])
del dropped
device.create_buffer(size=64, usage="MAP_READ|MAP_WRITE|STORAGE")"""
    done = run(tmp_path, "-c", DEVICE + script)
    assert done.returncode == 1 and "GPUValidationError" in done.stderr
    with load(tmp_path / "tpext-run.json.gz") as trace:
        assert rows(trace, "SELECT kind, location FROM gpu_error") == [("validation", "<module> /<string>:7")]
        assert rows(trace, "SELECT size, freed_by FROM gpu_buffer") == [(64, "call")]
        assert rows(trace, "SELECT name FROM gpu_render_stage") == [("clearBuffer",)]


def test_a_program_without_work_leaves_no_file(tmp_path):
    done = run(tmp_path, "-c", DEVICE)
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])
    assert "nothing was recorded: the program gave wgpu no pass or copy to run" in done.stderr


def test_on_a_real_gpu_times_follow_the_arithmetic():
    with load(FIXTURES / "wgpu_py.jsonl.gz") as trace:
        lengths = dict(rows(trace, "SELECT stage_name, p50 FROM kernels"))
        assert lengths["heavy"] > 3 * lengths["light"] > 0
