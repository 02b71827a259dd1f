"""The commands of the example workflow, on its page."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import ROOT

pytest.importorskip("playwright")

from tpext.recorder.browser import system_browser


@pytest.mark.skipif(not system_browser() and os.environ.get("CI") != "true", reason="no Chromium")
def test_a_push_stores_a_baseline_and_a_regression_fails_with_a_comment(tmp_path):
    workflow = yaml.safe_load((ROOT / "examples/ci/gpu.yml").read_text())
    commands = {step["id"]: step["run"] for step in workflow["jobs"]["compare"]["steps"] if "id" in step}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(*ids, query=""):
        env = os.environ | {"PATH": path, "PAGE": f"{ROOT / workflow['env']['PAGE']}{query}"}
        return subprocess.run(" && ".join(map(commands.get, ids)), shell=True, cwd=tmp_path, env=env).returncode

    [compare] = (step for step in workflow["jobs"]["compare"]["steps"] if step.get("id") == "compare")
    assert "baseline" not in compare["if"] and run("compare") == 1, "a missing baseline must not pass"
    assert run("record", "keep") == 0
    assert run("record", "compare", query="?regressed") == 3
    comment = (tmp_path / "comment.md").read_text().replace("\\", "")
    assert "Gate syncs>+0 FAILED" in comment and "Gate leaked>+0 passed" in comment
