"""A small dashboard: charts drawn from Arrow tables, and a box for a visitor's own SQL.

python examples/dashboard/app.py TRACE [PORT]
"""

import sys
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pyarrow.compute as pc

import tpext

MOST_ROWS = 200
CHARTS = {
    "GPU time": "SELECT name, sum(dur) AS ns FROM gpu_render_stage WHERE dur > 0 GROUP BY name",
    "Queue idle with work asked for": "SELECT stage_name AS name, idle_dur AS ns FROM latency",
}
STYLE = """body { font: 14px sans-serif; margin: 2em } textarea { width: 60em } meter { width: 20em }
td, th { text-align: left; padding: 0 1em 0 0; max-width: 36em; overflow: hidden; white-space: nowrap;
text-overflow: ellipsis }"""


def chart(title: str, table: pa.Table) -> str:
    top = table.drop_null().sort_by([("ns", "descending")]).slice(0, 8)
    longest = pc.max(top["ns"]).as_py()
    bars = "".join(
        f"<tr><td>{escape(name)}<td><meter max={longest} value={ns}></meter><td>{ns / 1e6:.3f} ms"
        for name, ns in zip(top["name"].to_pylist(), top["ns"].to_pylist(), strict=True)
    )
    return f"<h2>{title}</h2><table>{bars}</table>"


def answer(trace: tpext.Trace, sql: str) -> str:
    """Reads only the first batch, however many rows the visitor asks for."""
    try:
        with trace.stream(sql) as reader:
            head = "".join(f"<th>{escape(name)}" for name in reader.schema.names)
            first = next(iter(reader), None)
    except tpext.QueryError as error:
        return f"<p>{escape(str(error))}</p>"
    columns = [column.to_pylist() for column in first.slice(0, MOST_ROWS).columns] if first else []
    lines = ("".join(f"<td>{escape(str(value))}" for value in row) for row in zip(*columns, strict=True))
    return f"<table><tr>{head}{''.join(f'<tr>{line}' for line in lines)}</table>"


def make_server(trace: tpext.Trace, port: int) -> ThreadingHTTPServer:
    """Each request has a thread, and all share the trace."""
    charts = "".join(chart(title, trace.query(sql)) for title, sql in CHARTS.items())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            [sql, *_] = parse_qs(urlsplit(self.path).query).get("sql", ["diagnose"])
            form = f"<form><textarea name=sql>{escape(sql)}</textarea><p><button>Run</button></form>"
            page = f"<!doctype html><title>tpext</title><style>{STYLE}</style>{charts}<h2>Query</h2>{form}"
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write((page + answer(trace, sql)).encode())

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tpext.load(sys.argv[1], sandbox=True, time_limit=30) as loaded:
        server = make_server(loaded, int(sys.argv[2]) if len(sys.argv) > 2 else 8000)
        print(f"http://127.0.0.1:{server.server_port}/", flush=True)
        server.serve_forever()
