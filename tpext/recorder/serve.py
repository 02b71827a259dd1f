"""Turns what the user named into a URL, serving local files on loopback."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from tpext.base.errors import Error

# Some systems' tables lack these, and browsers refuse modules of another type.
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}
# A name that starts with a dot, apart from the folders in which pnpm and Vite keep packages.
_HIDDEN = re.compile(r"(^|/)\.(?!(?<=node_modules/\.)(pnpm|vite)/)")


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, *args: Any, page: Path, on_refusal: Callable[[str], None]) -> None:
        self._page, self._on_refusal = page, on_refusal
        super().__init__(*args, directory=str(page if page.is_dir() else page.parent))

    def send_head(self) -> Any:
        # Another site can point a name of its own at this address, and would then be allowed to read the answers.
        port = self.connection.getsockname()[1]
        if self.headers["Host"] not in (f"127.0.0.1:{port}", f"localhost:{port}"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        path = Path(self.translate_path(self.path))
        name = path.relative_to(self.directory).as_posix()
        if path not in (self._page, Path(self.directory)) and _HIDDEN.search(name):
            if os.path.exists(path):
                self._on_refusal(f"{name!r} was asked for, but hidden files are not served")
            return self.send_error(HTTPStatus.NOT_FOUND)
        return super().send_head()

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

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
def reachable(page: str, on_refusal: Callable[[str], None] = lambda note: None) -> Iterator[str]:
    """The URL of `page`: a web address, or a file or folder with an optional `?query` or `#fragment`."""
    if re.match(r"https?://", page, re.IGNORECASE):
        yield page
        return
    path, suffix = _local_path(page)
    name = "" if path.is_dir() else path.name
    handler = functools.partial(_Handler, page=path, on_refusal=on_refusal)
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
