"""Turns what the user named into a URL, serving local files on loopback."""

import contextlib
import functools
import re
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from tpext.errors import Error

# Some systems' tables lack these, and browsers refuse modules of another type.
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}


class _Handler(SimpleHTTPRequestHandler):
    def guess_type(self, path: Any) -> str:
        return _TYPES.get(Path(path).suffix) or super().guess_type(path)

    def end_headers(self) -> None:
        # Cross-origin isolation refines performance.now() from 100 us to 5 us. Unlike
        # `require-corp`, `credentialless` still lets the page load scripts from a CDN.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "credentialless")
        super().end_headers()

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the browser may close in mid-download
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextlib.contextmanager
def reachable(page: str) -> Iterator[str]:
    """The URL of `page`: a web address, or a file or folder with an optional `?query` or `#fragment`."""
    if re.match(r"https?://", page, re.IGNORECASE):
        yield page
        return
    path, suffix = _local_path(page)
    folder, name = (path, "") if path.is_dir() else (path.parent, path.name)
    handler = functools.partial(_Handler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{quote(name)}{suffix}"
        finally:
            server.shutdown()


def _local_path(page: str) -> tuple[Path, str]:
    name = page if Path(page).exists() else re.split(r"[?#]", page)[0]
    suffix = page[len(name) :]
    path = Path(url2pathname(urlsplit(name).path) if name.startswith("file:") else name)
    if not name or not path.exists():
        raise Error(f"{page}: no such file or folder; a web address starts with http:// or https://")
    if path.is_dir() and not (path / "index.html").is_file():
        raise Error(f"{page}: the folder has no index.html; name the page to open")
    return path.resolve(), suffix
