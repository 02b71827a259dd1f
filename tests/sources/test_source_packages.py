"""A package adds a source. The package here is the example in docs/extending/sources.md."""

import gzip
import os
import re
import subprocess
import sys
import tomllib

import pytest
from helpers import FIXTURES, ROOT, load, rows, run_cli

import tpext
from tpext.sources import packages

PAGE = (ROOT / "docs/extending/sources.md").read_text("utf-8")
SETTINGS, MODULE = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.M | re.S)
LOG = b"kernel,call_ts,call_dur,ts,dur\ngemm,100,5,120,40\nrelu,110,5,162,8\n"


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(module=MODULE):
        [(group, entries)] = tomllib.loads(SETTINGS)["project"]["entry-points"].items()
        (info := tmp_path / "kernel_csv-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: kernel_csv\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[{group}]\nkernel_csv = {entries['kernel_csv']}\n")
        (tmp_path / "kernel_csv.py").write_text(module)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), str(tmp_path)]))
        packages._installed.cache_clear()

    yield install
    packages._installed.cache_clear()
    sys.modules.pop("kernel_csv", None)


def test_the_example_gives_latencies_and_slices(install):
    install()
    with tpext.load(gzip.compress(LOG)) as trace:
        causes = "SELECT stage_name, latency, latency_max, host_call_dur, queued_dur FROM launch_latency ORDER BY 1"
        assert rows(trace, causes) == [("gemm", 20, 20, 5, 0), ("relu", 52, 52, 5, 45)]
        assert rows(trace, "SELECT name FROM slice ORDER BY ts") == [("launch",), ("launch",), ("gemm",), ("relu",)]
        assert rows(trace, "SELECT source FROM trace_info") == [("kernel_csv",)]
        assert rows(trace, "SELECT detail FROM health WHERE status = 'fault'") == []
        assert rows(trace, "SELECT max(busy_dur) FROM utilization") == [(48,)]


def test_commands_take_its_files(install, tmp_path):
    install()
    (tmp_path / "log.csv").write_bytes(LOG)
    for command in (("info",), ("export", "-o", tmp_path / "log.pftrace")):
        done = run_cli(*command, tmp_path / "log.csv")
        assert done.returncode == 0, done.stderr
    with load(tmp_path / "log.pftrace") as trace:
        assert rows(trace, "SELECT sum(latency) FROM launch_latency") == [(72,)]


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ('"link":', '"links":', "no staging table links"),
        ('"raw_ts"', '"ts"', "stage has no column ts"),
        (', "is_primary": [True] * count', "", "link.is_primary needs a value"),
        ("range(count, 2 * count)", "range(count)", "an id repeats in stage and launch"),
        ('"queue_id": [0]', '"queue_id": [1]', "stage.queue_id has an id that is not in queue"),
        ('log["ts"]', "[2**62] * count", "stage.raw_ts has a value outside"),
        ('log["ts"]', "[0.5] * count", "truncated"),
        ("import pyarrow.csv", "import absent", "ModuleNotFoundError"),
    ],
)
def test_a_mistake_names_the_source(install, right, wrong, words):
    install(MODULE.replace(right, wrong))
    with pytest.raises(tpext.InputError, match=f"<bytes>: the source kernel_csv .* failed: .*{words}"):
        tpext.load(LOG)


def test_a_file_that_no_package_claims_keeps_its_error(install):
    install()
    with pytest.raises(tpext.InputError, match="not a trace that tpext reads"):
        tpext.load(b"some text")


def test_a_built_in_format_looks_for_no_package():
    program = "import sys, tpext; tpext.load(sys.argv[1]).close(); assert 'tpext.sources.packages' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, FIXTURES / "perfetto_multistream.pftrace"], check=True, cwd=ROOT)
