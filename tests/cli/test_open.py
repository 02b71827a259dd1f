"""`tpext open`, with a stand-in for the browser that fetches what the UI would."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urljoin
from urllib.request import ProxyHandler, build_opener

import pytest
from helpers import FIXTURES, load, rows

from tpext.cli import main
from tpext.output.export.findings import view_of
from tpext.output.export.serve import FileServer

TRACE = FIXTURES / "torch_regress_after.json.gz"
fetch = build_opener(ProxyHandler({})).open


@pytest.fixture
def ui():
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        yield f"http://127.0.0.1:{server.server_port}"


def test_the_browser_gets_the_trace_at_its_top_finding(ui, monkeypatch, capsys):
    seen, done = {}, threading.Event()

    def browser(address):
        seen.update(parse_qsl(address.partition("#!/?")[2]), address=address)
        with fetch(seen["url"]) as response:
            seen.update(origin=response.headers["Access-Control-Allow-Origin"], trace=response.read())
        done.set()

    monkeypatch.setattr("webbrowser.open", browser)
    assert main(["open", str(TRACE), "--ui", f"{ui}/v52/", "--port", "0", "--no-args"]) == 0
    assert done.wait(30)
    out, err = capsys.readouterr()
    assert out == seen["address"] + "\n" and out.startswith(f"{ui}/v52/#!/?url=http%3A%2F%2F127.0.0.1")
    assert "showing: blocking_sync: The host waits" in err
    assert seen["origin"] == ui
    start, dur = int(seen["ts"]), int(seen["dur"])
    assert int(seen["visStart"]) < start < start + dur < int(seen["visEnd"])
    with load(seen["trace"]) as trace:
        assert rows(trace, f"SELECT name, category FROM slice WHERE ts = {start} AND dur = {dur} ORDER BY 1") == [
            ("blocking_sync", "tpext"),
            ("cudaStreamSynchronize", "cuda_runtime"),
        ]


def test_only_the_one_file_is_served(ui, tmp_path):
    (tmp_path / "a.pftrace").write_bytes(b"trace")
    (tmp_path / "other").write_bytes(b"other")
    with FileServer(tmp_path / "a.pftrace", 0, ui) as server:
        assert server.server_address[0] == "127.0.0.1"
        serving = threading.Thread(target=server.serve_until_fetched, daemon=True)
        serving.start()
        for path in ("/", "/a.pftrace", ".", "other"):
            with pytest.raises(HTTPError, match="404") as refusal:
                fetch(urljoin(server.url, path))
            refusal.value.close()
        with fetch(server.url) as response:
            assert response.read() == b"trace"
        serving.join(30)
        assert not serving.is_alive()


def test_a_view_stays_within_the_file_and_has_its_shift():
    view = view_of({"ts": -90, "end_ts": -70}, first_ts=-100, last_ts=500, shift_ns=100)
    assert view == {"ts": 10, "dur": 20, "visStart": 0, "visEnd": 70}


def test_a_port_in_use_is_an_error(ui, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["open", str(TRACE), "--ui", ui, "--port", str(port), "--no-browser"]) == 1
    assert f"cannot serve on port {port}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--ui", "perfetto"], 2, "expected an address"),
        (["--port", "70000"], 2, "expected a number"),
        (["--phase", "nope"], 1, "no phase or host slice is called nope"),
    ],
)
def test_bad_flags_are_an_error(flags, status, words, ui, capsys):
    assert main(["open", str(TRACE), "--ui", ui, "--port", "0", "--no-browser", *flags]) == status
    assert words in capsys.readouterr().err
