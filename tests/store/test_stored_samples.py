"""The samples of each stored format, written by the release that introduced it, must always open whole."""

import gzip
import warnings

import duckdb
import pyarrow.parquet as pq
import pytest
from helpers import FIXTURES, load, rows

import tpext
from tpext.build import contract

pytestmark = pytest.mark.filterwarnings("ignore::tpext.TraceWarning")

CAUSES = """SELECT sum(host_call_dur), sum(queued_dur), sum(sync_wait_dur), sum(residual_dur)
FROM launch_latency WHERE trace LIKE '%multistream%'"""


def assert_holds(traces, stored):
    """Each stored value comes out, whatever has been added to the tables since."""
    assert len(stored) > 15
    for name, table in stored.items():
        assert traces.table(name).select(table.column_names).to_pylist() == table.to_pylist(), name
    assert rows(traces, CAUSES) == [(479978, 35411828, 17480642, 3074615)]
    assert sum(traces.query("latency")["count"].to_pylist()) == stored["launch_latency"].num_rows


def test_database_version_1(tmp_path):
    sample = FIXTURES / "database_v1.duckdb.gz"
    (tmp_path / "plain").write_bytes(gzip.decompress(sample.read_bytes()))
    with duckdb.connect(tmp_path / "plain", read_only=True) as plain:
        names = {name for (name,) in plain.sql("SHOW TABLES").fetchall()} & contract.public_tables().keys()
        stored = {name: plain.sql(f'FROM main."{name}"').to_arrow_table() for name in names}
    with load(sample) as traces:
        assert_holds(traces, stored)


def test_dataset_version_1():
    sample = FIXTURES / "dataset_v1"
    with load(sample) as traces:
        assert_holds(traces, {path.parent.name: pq.read_table(path) for path in sample.glob("*/*.parquet")})


@pytest.mark.parametrize("sample", ["database_v1.duckdb.gz", "dataset_v1"])
def test_tables_newer_than_a_store_are_worked_out(sample):
    copies = """SELECT direction, host_memory, count(*) FROM gpu_copy WHERE trace LIKE '%multistream%'
        GROUP BY ALL ORDER BY ALL"""
    with load(FIXTURES / sample) as stored, load(FIXTURES / "perfetto_multistream.pftrace") as fresh:
        assert rows(stored, copies) == rows(fresh, copies.replace("trace LIKE '%multistream%'", "true")) != []
        assert rows(stored, "SELECT count(*) FROM slice_role WHERE trace IS NOT NULL AND role = 'api_call'") != [(0,)]


@pytest.mark.parametrize(
    ("sample", "refusals"),
    [
        ("recording_v1.jsonl", {"cache_modes": "shows no buffers of onnxruntime"}),
        ("export_v1.pftrace", {"cache_modes": "shows no buffers of onnxruntime"}),
        (
            "database_v1.duckdb.gz",
            {
                "cache_modes": "marks no runs",
                "collectives": "are not ranks of one job",
                "stragglers": "are not one job",
            },
        ),
        ("dataset_v1", {"cache_modes": "marks no runs"}),
    ],
)
def test_every_analysis_runs_on_version_1_or_says_what_it_lacks(sample, refusals):
    said, empty = {}, set()
    with load(FIXTURES / sample) as trace:
        for name, cause in refusals.items():
            with pytest.raises(tpext.QueryError, match=cause):
                trace.query(name)
        for name in sorted(trace.analyses().keys() - refusals.keys()):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                empty |= set() if len(trace.query(name)) else {name}
            said[name] = " ".join(str(warning.message) for warning in caught)
    assert not empty & {"latency", "kernels", "critical_path", "what_if", "diagnose"}
    if sample != "recording_v1.jsonl":
        assert "no buffers" in said["memory"] or "memory" not in empty
        with (
            load(FIXTURES / sample) as trace,
            pytest.warns(tpext.TraceWarning, match="0.1 stored it without.*pipelines"),
        ):
            trace.query("pipelines")


def test_recording_version_3():
    with load(FIXTURES / "webgpu_pairs/browser_awaited_small_writes.before.jsonl.gz") as trace:
        assert rows(trace, "SELECT sum(calls) FROM gpu_upload WHERE bytes = 64 * calls") == [(28 * 4000,)]
        assert rows(trace, "SELECT name FROM stats WHERE value > 0 AND severity <> 'info'") == []


def test_recording_version_2():
    counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in ("gpu_render_stage", "gpu_pipeline", "phase"))
    with load(FIXTURES / "recording_v2.jsonl") as trace:
        assert rows(trace, f"SELECT {counts}, location FROM gpu_buffer") == [(4, 2, 3, "loadLevel app.js:7")]
        assert rows(trace, "SELECT name FROM stats WHERE value > 0 AND severity <> 'info'") == []
