"""Hands one file to one web page, on loopback."""

import secrets
import shutil
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote


class FileServer(ThreadingHTTPServer):
    """`url` cannot be guessed, and a browser lets only pages of `origin` read it."""

    def __init__(self, file: Path, port: int, origin: str) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.file, self.origin = file, origin
        self.route = f"/{secrets.token_urlsafe(16)}/{quote(file.name)}"
        self.url = f"http://127.0.0.1:{self.server_port}{self.route}"
        self.fetched = threading.Event()
        self.timeout = 0.1

    def serve_until_fetched(self) -> None:
        while not self.fetched.is_set():
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    server: FileServer

    def do_GET(self) -> None:
        if self.path != self.server.route:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Access-Control-Allow-Origin", self.server.origin)
        self.send_header("Content-Type", "application/octet-stream")
        self.send_header("Content-Length", str(self.server.file.stat().st_size))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        with self.server.file.open("rb") as file:
            shutil.copyfileobj(file, self.wfile)
        self.server.fetched.set()

    def handle(self) -> None:
        with suppress(ConnectionError):  # a download that broke off may be tried again
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass
