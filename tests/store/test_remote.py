"""Traces and datasets behind fsspec URLs. The servers are started here, on loopback."""

import base64
import gzip
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import zipfile
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from fleets import RANKS, ingest_here, rank_trace, write_ranks
from helpers import load, rows, run_cli

import tpext
from tpext.cli import main


def test_a_file_system_in_memory():
    memory = fsspec.filesystem("memory")
    memory.pipe_file("/tpext-test/in/rank3.json", rank_trace(3))
    for read in (["memory:///tpext-test/in/rank3.json"], []):
        assert ingest_here(["memory://tpext-test/in/*.json"], "memory://tpext-test/set") == read
    with load("memory://tpext-test/set") as traces:
        assert rows(traces, RANKS) == [(3,)]
        assert len(rows(traces, "latency")) == 2


def test_a_chain_keeps_its_archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rank, name in enumerate(("a.zip", "b.zip")):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr("run.json", rank_trace(rank))
    patterns = ["zip://*.json::a.zip", "zip://::b.zip"]
    assert ingest_here(patterns, "set") == [f"zip://run.json::{tmp_path}/{name}.zip" for name in "ab"]
    assert ingest_here(patterns, "set") == []
    with load("set") as traces:
        assert rows(traces, RANKS) == [(0,), (1,)]
    shutil.make_archive("packed", "zip", ".", "set")
    with pytest.raises(tpext.InputError, match="copy the dataset to a disk"):
        load("zip://set::packed.zip")


@pytest.fixture
def web():
    """A server that answers each request with its `status`, `headers` and `body`, and gives no ranges."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(server.status)
            for name, value in {"Content-Type": "application/json", **server.headers}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.headers, server.body = 200, {}, rank_trace(0)
        server.url = f"http://127.0.0.1:{server.server_port}/run.json"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("header", ["Last-Modified", "Content-MD5", "Digest", "X-Nothing", None])
def test_a_changed_file_of_the_same_size_is_seen_without_an_etag(web, tmp_path, header):
    for rank, read in ((0, [web.url]), (0, []), (1, [f"{web.url} (2)"])):
        web.body = rank_trace(rank)
        web.headers = {header: f"v{rank}", "Content-Length": len(web.body)} if header else {}
        assert ingest_here([web.url], tmp_path / "set") == read


def test_the_token_of_a_signed_address_is_neither_stored_nor_printed(web, tmp_path):
    for rank, query in ((0, "id=0&token=secret"), (1, "id=1&token=secret"), (1, "id=1&token=newsecret")):
        web.body = rank_trace(rank)
        ingest_here([f"{web.url}?{query}"], tmp_path / "set")
    with load(tmp_path / "set") as traces:
        assert rows(traces, RANKS) == [(0,), (1,)]
        assert "secret" not in str(rows(traces, "FROM trace_info"))
    assert not any(b"secret" in path.read_bytes() + bytes(path) for path in (tmp_path / "set").rglob("*.*"))
    web.status = 403
    with pytest.raises(tpext.InputError) as error:
        ingest_here([f"{web.url}?token=secret"], tmp_path / "set")
    assert web.url in str(error.value) and "secret" not in str(error.value)


def test_a_datasets_password_reaches_no_report_and_no_error(tmp_path, capsys):
    url, page = "memory://me:secret@host/set", tmp_path / "report.html"
    ingest_here(write_ranks(tmp_path, 2), url)
    assert main(["query", "latency", url, "--no-align"]) == 2
    assert main(["export", url, "-o", str(tmp_path / "out")]) == 1
    assert main(["report", url, "-o", str(page)]) == 0
    packed = re.findall(r"H4sI[\w+/=]+", page.read_text())
    data = gzip.decompress(base64.b64decode(min(packed, key=len))).decode()
    for text in (data, capsys.readouterr().err):
        assert "memory://me@host/set" in text and "secret" not in text


@pytest.fixture
def ftp(tmp_path):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.servers import FTPServer

    write_ranks(tmp_path / "served" / "in", 1)
    users = DummyAuthorizer()
    users.add_user("me", "secret", str(tmp_path / "served"), perm="elradfmw")
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users}))
    is_done = threading.Event()

    def serve():
        while not is_done.is_set():
            server.serve_forever(timeout=0.01, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve)
    thread.start()
    yield f"127.0.0.1:{server.address[1]}"
    is_done.set()
    thread.join()


@pytest.mark.filterwarnings("ignore:The async:DeprecationWarning")
def test_a_url_keeps_its_host_and_hides_its_password(ftp, tmp_path):
    done = run_cli("ingest", f"ftp://me:secret@{ftp}/in/*.json", "-o", f"ftp://me:secret@{ftp}/set")
    assert done.stderr == f"ftp://me@{ftp}/set: 1 added, 0 unchanged, 0 skipped\n"
    assert ingest_here([f"ftp://me:secret@{ftp}"], f"ftp://me:secret@{ftp}/set") == []
    with load(tmp_path / "served" / "set") as traces:
        assert rows(traces, "SELECT trace FROM trace_info") == [(f"ftp://me@{ftp}/in/rank0.json",)]
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "served").rglob("*.json"))
    with pytest.raises(tpext.InputError, match=f"^ftp://nobody@{ftp}/set: 530"):
        load(f"ftp://nobody:wrong@{ftp}/set")


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """SeaweedFS with an empty bucket, and the environment that leads to it."""
    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on PATH")
    names = [f"{server}.port{kind}" for server in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    with ExitStack() as stack:
        ports = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}
    settings = {
        "AWS_ACCESS_KEY_ID": "tpext",
        "AWS_SECRET_ACCESS_KEY": "tpext-secret",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    flags = "-s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3.port.iceberg=0 -master.raftHashicorp"
    command = [weed, "server", f"-dir={tmp_path}", "-master.volumeSizeLimitMB=16", *flags.split()]
    command += [f"-{name}={port}" for name, port in ports.items()]
    command += [f"-{server}.localSocket={tmp_path / server}.sock" for server in ("filer", "s3")]
    with open(tmp_path / "log", "w") as log, subprocess.Popen(command, cwd=tmp_path, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 120
            while not _answers(ports["s3.port"]):
                assert server.poll() is None and time.monotonic() < deadline, (tmp_path / "log").read_text()
                time.sleep(0.1)
            system = fsspec.filesystem("s3", skip_instance_cache=True)
            system.mkdir("bucket")
            yield system
        finally:
            server.kill()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_dataset_on_s3(s3):
    for rank in (0, 1):
        s3.pipe_file(f"bucket/in/rank{rank}.json", rank_trace(rank))
    done = run_cli("ingest", "s3://bucket/in", "-o", "s3://bucket/set", "--workers", 1)
    assert done.stderr == "s3://bucket/set: 2 added, 0 unchanged, 0 skipped\n"
    s3.mv("bucket/in/rank1.json", "bucket/in/moved.json")
    assert ingest_here(["s3://bucket/in/*.json"], "s3://bucket/set") == []
    with load("s3://bucket/set") as traces:
        assert rows(traces, RANKS) == [(0,), (1,)]
        s3.pipe_file("bucket/in/moved.json", rank_trace(9))
        assert ingest_here(["s3://bucket/in"], "s3://bucket/set", replace=True) == ["s3://bucket/in/rank1.json"]
        assert rows(traces, RANKS) == [(0,), (9,)]
        s3.rm_file(min(s3.ls("bucket/set/slice", refresh=True)))
        with pytest.raises(tpext.Error, match="is missing or damaged"):
            rows(traces, "SELECT sum(dur) FROM slice")
        assert ingest_here(["s3://bucket/in"], "s3://bucket/set") == ["s3://bucket/in/rank0.json"]
        assert rows(traces, "SELECT count(dur) FROM slice") == [(10,)]
    refused = run_cli("query", "latency", "s3://bucket/set", env=os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong"})
    assert (refused.returncode, len(refused.stderr.splitlines())) == (1, 1), refused.stderr
