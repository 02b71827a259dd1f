import gc
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fleets import rank_trace
from helpers import FIXTURES, ROOT, load, rows

import tpext
from tpext.build import contract

TRACE = FIXTURES / "perfetto_multistream.pftrace"


@pytest.fixture(scope="module")
def trace():
    with tpext.load(TRACE) as loaded:
        yield loaded


def test_paths_bytes_and_files_give_the_same_rows(trace):
    content = TRACE.read_bytes()
    for source in (str(TRACE), content, memoryview(content), io.BytesIO(content), [TRACE]):
        with tpext.load(source) as other:
            assert other.table("launch_latency").sort_by("stage_id") == trace.table("launch_latency").sort_by(
                "stage_id"
            )


def test_parameters_are_values_and_never_sql(trace):
    text = "'; DROP TABLE slice; --"
    assert rows(trace, "SELECT $text, $n + 1, len($ids)", text=text, n=2**62, ids=[1, 2]) == [(text, 2**62 + 1, 2)]
    with pytest.raises(tpext.QueryError, match="needs a value for the parameter n"):
        trace.query("SELECT $n")
    with pytest.raises(tpext.QueryError, match="no parameter m"):
        trace.query("SELECT $n", n=1, m=2)


def test_a_stream_computes_only_what_is_read(trace):
    with trace.stream("FROM range(1_000_000_000_000)") as endless:
        first = endless.read_next_batch()
        assert trace.table("gpu_queue").num_rows == 3
        assert endless.read_next_batch()[0][0].as_py() == first.num_rows


def test_a_fault_late_in_a_stream_is_a_query_error(trace):
    sql = "SELECT CASE WHEN range < 9e6 THEN range ELSE error('late') END FROM range(10_000_000)"
    with pytest.raises(tpext.QueryError, match="late"):
        for _ in trace.stream(sql):
            pass


def test_a_stream_keeps_its_trace_alive(trace):
    reader = tpext.load(TRACE).stream("SELECT stage_name FROM launch_latency")
    gc.collect()
    assert reader.read_all().num_rows == trace.table("launch_latency").num_rows


def test_results_outlive_a_closed_trace():
    with tpext.load(TRACE) as closed:
        table = closed.table("gpu_render_stage")
    closed.close()
    assert table["kind"].to_pylist().count("copy") == 9
    assert (repr(closed), closed._repr_html_()) == ("<tpext.Trace, closed>", None)
    with pytest.raises(tpext.Error, match="closed"):
        closed.query("latency")


def test_threads_may_race_to_build_the_same_tables(trace):
    queries = ["latency", "kernels", "sync_stalls", "SELECT count(*) FROM args", "FROM slice ORDER BY id"] * 3
    with tpext.load(TRACE) as fresh, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fresh.query, queries)) == list(map(trace.query, queries))


def test_pandas_and_polars_share_the_memory_of_a_result(trace):
    table = trace.query("SELECT ts, parent_id, name FROM slice")

    def address(column):
        return pa.chunked_array(column).chunk(0).buffers()[-1].address

    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    assert list(map(address, pa.table(frame).columns)) == list(map(address, table.columns))
    polars = pl.from_arrow(table, rechunk=False)
    assert [address(polars[name]) for name in ("ts", "parent_id")] == list(map(address, table.columns[:2]))
    assert polars["parent_id"].null_count() == frame["parent_id"].isna().sum() > 0


def test_the_connection_has_every_table(trace):
    assert trace.connection.sql("SELECT count(*) FROM gpu_queue").fetchall() == [(3,)]


def test_a_notebook_shows_a_summary_in_which_names_stay_text():
    with load([rank_trace(0).replace(b"H200", b"<script>")] * 7) as traces:
        page = traces._repr_html_()
        assert repr(traces) == "<tpext.Trace '<bytes>' and 6 more>"
    assert "&lt;script&gt;" in page and "<script" not in page
    assert page.count("<table>") == 5 and "and 2 more" in page


def test_the_example_dashboard(tmp_path):
    (tmp_path / "trace.json").write_bytes(rank_trace(0).replace(b"gemm", b"<b>gemm"))
    command = [sys.executable, "-m", "examples.dashboard.app", tmp_path / "trace.json", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            address = server.stdout.readline().decode().strip()

            def page(**query):
                with build_opener(ProxyHandler({})).open(f"{address}?{urlencode(query)}") as reply:
                    return reply.read().decode()

            assert "&lt;b&gt;gemm<td><meter max=890000 value=100000>" in page()
            assert "<th>n<tr><td>2</table>" in page(sql="SELECT count(*) AS n FROM host_launch")
            assert page(sql="FROM range(1_000_000_000_000)").count("<tr><td>199<") == 1
            assert "only SELECT" in page(sql="DROP TABLE slice")
        finally:
            server.terminate()


def test_tables_have_their_contracts_columns_and_types():
    types = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "VARCHAR": pa.string(), "BOOLEAN": pa.bool_()}
    with load(TRACE) as trace:
        for table in contract.public_tables().values():
            expected = pa.schema((column.name, types[column.sql_type]) for column in table.columns)
            assert trace.table(table.name).schema == expected, table.name
