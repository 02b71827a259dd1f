"""`tpext.load(TraceProcessor)`: against a mock of its HTTP protocol, and against the real program."""

import gzip
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import FIXTURES, load, rows
from perfetto.trace_processor import TraceProcessor
from perfetto.trace_processor.platform import PlatformDelegate
from perfetto.trace_processor.protos import ProtoFactory
from processors import needs_processor, processor

import tpext
from tpext.sources import bridge

PROTOS = ProtoFactory(PlatformDelegate())

# As an old release has them, with tables and columns missing. `copy` runs 20..50 on one queue, and `blur`,
# launched at 12..15, waits for it and runs 52..60 on another. The host waits for `blur` from 30 on.
TABLES = """
CREATE TABLE slice(id, ts, dur, track_id, name, depth, arg_set_id);
INSERT INTO slice VALUES
  (0, 1, 4, 0, 'vkCopy', 0, 7), (1, 12, 3, 0, 'vkBlur', 0, 7), (2, 20, 30, 1, 'copy', 0, NULL),
  (3, 30, 35, 0, 'vkWaitForFences', 0, NULL), (4, 52, 8, 2, 'blur "é"', 0, NULL);
CREATE TABLE track(id, name, type);
INSERT INTO track VALUES
  (0, NULL, 'thread_execution'), (1, 'dma', 'gpu_render_stage'), (2, '3d', 'gpu_render_stage');
CREATE TABLE thread_track AS SELECT 0 AS id, 1 AS utid;
CREATE TABLE thread AS SELECT 1 AS id, 1 AS utid, 99 AS tid, 'main' AS name;
CREATE TABLE flow(id, slice_out, slice_in);
INSERT INTO flow VALUES (0, 0, 2), (1, 1, 4), (2, 2, 4), (3, 4, 3);
CREATE TABLE args(id, arg_set_id, key, int_value, real_value, value_type);
INSERT INTO args VALUES (0, 7, 'big', 9223372036854775807, NULL, 'int'),
  (1, 7, 'sum', NULL, 0.1 + 0.2, 'real');
CREATE TABLE trace_bounds AS SELECT 0 AS start_ts, 70 AS end_ts;
CREATE TABLE stats(name, severity, value);
"""


def answer(database, sql):
    result = PROTOS.QueryResult()
    try:
        cursor = database.execute(sql)
    except sqlite3.Error as error:
        result.error = "INCLUDE: unknown module" if sql.startswith("INCLUDE") else str(error)
        return result
    result.column_names.extend(column[0] for column in cursor.description)
    batch = result.batch.add(is_last_batch=True)
    for value in (value for row in cursor for value in row):
        if isinstance(value, str):
            batch.cells.append(batch.CELL_STRING)
            batch.string_cells += value + "\0"
        else:
            batch.cells.append(batch.CELL_VARINT)
            batch.varint_cells.append(value)
    return result


@contextmanager
def mock_processor(more=""):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/query"
            query = PROTOS.QueryArgs.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answer(database, query.sql_query).SerializeToString())

    with (
        closing(sqlite3.connect(":memory:", check_same_thread=False)) as database,
        HTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        database.executescript(TABLES + more)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield TraceProcessor(addr=f"127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def trace():
    """It is queried after the processor has gone, and came in several pieces."""
    with mock_processor() as remote, pytest.MonkeyPatch.context() as patch:
        patch.setattr(bridge, "_PIECE_ROWS", 2)
        loaded = tpext.load(remote)
    with loaded:
        yield loaded


def test_latency_comes_from_flows(trace):
    query = "SELECT stage_name, latency, host_call_dur, sync_wait_dur, residual_dur FROM launch_latency"
    assert sorted(rows(trace, query)) == [('blur "é"', 40, 3, 35, 2), ("copy", 19, 4, 0, 15)]


def test_waits_come_from_flows(trace):
    query = "SELECT signal_id, wait_id, direction, primitive, stall_dur, method FROM sync_edge ORDER BY 1"
    assert rows(trace, query) == [
        (2, 4, "gpu_to_gpu", "unknown", 35, "flow"),
        (4, 3, "gpu_to_host", "fence", 30, "flow"),
    ]


def test_capability_says_where_edges_come_from(trace):
    query = "SELECT name FROM capability WHERE recorded AND note LIKE '%from its flows%' ORDER BY 1"
    assert rows(trace, query) == [("gpu_waits",), ("host_waits",), ("launches",)]


def test_values_arrive_exactly(trace):
    query = """INCLUDE PERFETTO MODULE time.conversion;
        SELECT name, extract_arg(arg_set_id, 'big'), extract_arg(arg_set_id, 'sum'), trace_dur()
        FROM slice WHERE id < 2"""
    assert rows(trace, query) == [(name, 2**63 - 1, 0.1 + 0.2, 70) for name in ("vkCopy", "vkBlur")]


def test_every_table_and_analysis_runs(trace):
    assert trace.connection.sql("SELECT tid FROM host_launch JOIN thread USING (utid)").fetchall() == [(99,)] * 2
    assert rows(trace, "diagnose")


def test_the_processors_faults_are_told():
    faults = "INSERT INTO stats VALUES ('buffer_overrun', 'data_loss', 3), ('parse_ns', 'info', 9)"
    with mock_processor(faults) as remote, pytest.warns(tpext.TraceWarning, match=r"trace_processor.*\(3\)"):
        trace = tpext.load(remote)
    assert rows(trace, "SELECT key FROM stats WHERE name = 'tpext_processor_fault'") == [("buffer_overrun",)]


def test_a_refused_query_is_an_error():
    with (
        mock_processor("ALTER TABLE flow DROP COLUMN id") as remote,
        pytest.raises(tpext.InputError, match="refuses a query: no such column: id"),
    ):
        tpext.load(remote)


def test_a_processor_that_has_stopped_is_an_error():
    with mock_processor() as remote:
        pass
    with pytest.raises(tpext.InputError, match="<TraceProcessor>: does not answer"):
        tpext.load(remote)


@needs_processor
@pytest.mark.parametrize(
    "query",
    [
        "SELECT stage_name, launch_name, op, latency, queued_dur, sync_wait_dur FROM launch_latency",
        "SELECT direction, stall_dur FROM sync_edge",
        "SELECT ts, key, display_value FROM slice JOIN args USING (arg_set_id) WHERE key LIKE 'debug.%'",
        "SELECT name, kind, gpu_id FROM gpu_queue",
        "SELECT * FROM trace_bounds",
    ],
)
def test_the_real_program_gives_what_the_file_gives(query):
    path = FIXTURES / "perfetto_multistream.pftrace"
    with processor(path) as remote, load(remote) as bridged, load(path) as direct:
        assert rows(bridged, f"{query} ORDER BY ALL") == rows(direct, f"{query} ORDER BY ALL") != []


@needs_processor
def test_the_real_program_on_a_pytorch_trace(tmp_path):
    path = tmp_path / "torch.json"
    path.write_bytes(gzip.decompress((FIXTURES / "torch_multistream_events.json.gz").read_bytes()))
    query = "SELECT stage_name, launch_name, op, latency FROM launch_latency ORDER BY stage_ts"
    with processor(path) as remote, load(remote) as bridged, load(path) as direct:
        found, expected = rows(bridged, query), rows(direct, query)
    assert [row[:3] for row in found] == [row[:3] for row in expected]
    assert [row[3] for row in found] == pytest.approx([row[3] for row in expected], abs=2)
