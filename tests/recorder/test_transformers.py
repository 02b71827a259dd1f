"""transformers.js in a bundled, minified worker of a page that marks nothing, in real Chromium."""

import json
import shutil
import subprocess

import pytest
from helpers import load, rows
from test_recorder import NODE_MODULES, PAGES, Recording, line_of, needs_npm
from test_recorder import pytestmark as needs_chromium

pytestmark = [needs_chromium, needs_npm]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    site = shutil.copytree(PAGES / "transformers", tmp_path_factory.mktemp("transformers") / "site")
    (site / "node_modules").symlink_to(NODE_MODULES)
    (site / "ort").mkdir()
    for file in (NODE_MODULES / "onnxruntime-web/dist").glob("ort-wasm-simd-threaded.asyncify.*"):
        shutil.copy(file, site / "ort")
    subprocess.run(["node", PAGES / "transformers/make_model.mjs", site / "models/tiny"], check=True)
    options = ["--bundle", "--minify", "--format=esm", "--sourcemap", "--outdir=out"]
    subprocess.run([NODE_MODULES / ".bin/esbuild", "worker.js", *options], cwd=site, check=True, capture_output=True)
    return Recording(str(site), site, until="document.title == 'done'", timeout=120)


def test_it_gets_its_runs_its_operators_its_compiles_and_the_users_line(recording):
    runs, asks = line_of("transformers/worker.js", "// runs"), line_of("transformers/index.html", "// asks")
    with load(recording.path) as trace:
        assert rows(trace, "SELECT name FROM stats WHERE value > 0 AND severity IN ('error', 'data_loss')") == []
        phases = [("loading", None)] + [(f"run {number}", "guessed") for number in (1, 2, 3, 4)]
        assert rows(trace, "SELECT phase, evidence FROM phases") == phases
        operators = "SELECT name, calls FROM operators WHERE shape IS NOT NULL ORDER BY name"
        assert rows(trace, operators, by="shape") == [("Gather", 4), ("MatMul", 4), ("Softmax", 4)]
        [(evidence,)] = rows(trace, "SELECT evidence FROM diagnose WHERE finding = 'slow_first_run'")
        assert "3 compiles" in evidence
        lines = "SELECT DISTINCT split_part(location, ' ', -1) FROM {}"
        for table in "gpu_pipeline", "host_launch WHERE name = 'beginComputePass'":
            assert rows(trace, lines.format(table)) == [(f"worker.js:{runs}",)]
        # Loading resumes from a promise before its first call, so only the page's message leads to it.
        assert rows(trace, lines.format("(FROM gpu_buffer ORDER BY id LIMIT 1)")) == [(f"index.html:{asks}",)]
        blamed = "SELECT finding FROM diagnose WHERE finding IN ('buffer_churn', 'many_submits', 'blocking_sync')"
        assert rows(trace, blamed) == []


def test_without_a_source_map_the_line_is_the_bundles_call_of_the_model(recording, tmp_path):
    stacks = recording.events("stack")
    mapped = [line for line in stacks if any("source" in frame for frame in line["frames"])]
    own = next(frame for line in mapped for frame in line["frames"] if frame.get("source", "").endswith("/worker.js"))
    (tmp_path / "bare.jsonl").write_text(
        "".join(json.dumps(one) + "\n" for one in recording.lines if one not in mapped)
    )
    with load(tmp_path / "bare.jsonl") as trace:
        [(location,)] = rows(trace, "SELECT DISTINCT location FROM gpu_pipeline")
        assert location.startswith(f"{own['function']} out/worker.js:")
