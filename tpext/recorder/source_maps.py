"""Takes the frames of a recording's stacks from a page's built scripts back to its source files."""

import json
import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from importlib.util import find_spec
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import DataHandler, Request

from tpext.base.errors import Error

Frame = dict[str, Any]
Fetch = Callable[[str], Awaitable[tuple[bytes, dict[str, str]]]]  # a body and its headers; raises Error

_COMMENT = re.compile(rb"//[#@] ?sourceMappingURL=(\S+)\s*\Z")


def origin(url: str) -> str:
    return "://".join(urlsplit(url)[:2])


class _Map:
    def __init__(self, script: bytes, text: bytes, url: str) -> None:
        if not find_spec("symbolic"):
            raise Error("the package `symbolic` is not installed")
        from symbolic.exceptions import SymbolicError
        from symbolic.sourcemap import SourceMapView, SourceView

        try:
            self._view = SourceMapView.from_json_bytes(text)
            fields = json.loads(text)
        except (SymbolicError, ValueError) as error:
            raise Error("it is not a source map") from error
        ignored = fields.get("ignoreList") or fields.get("x_google_ignoreList")
        self._ignored = ignored if isinstance(ignored, list) else []
        self._script, self._url = SourceView.from_bytes(script), url

    def resolve(self, frame: Frame) -> Frame:
        name = frame.get("function", "").rpartition(".")[2] or None
        token = self._view.lookup(frame["line"] - 1, frame["column"] - 1, name, self._script)
        if not token or not token.src or token.dst_line != frame["line"] - 1:
            return frame
        found = {"source": urljoin(self._url, token.src), "line": token.src_line + 1, "column": token.src_col + 1}
        found |= {"function": token.function_name} if token.function_name else {}
        return frame | found | ({"ignored": True} if token.src_id in self._ignored else {})


async def resolve(
    stacks: Iterable[dict[str, Any]], origins: Collection[str], fetch: Fetch, note: Callable[[str], None]
) -> list[dict[str, Any]]:
    """Those `stack` lines that source maps change. Only the page's own `origins` are asked for anything."""
    maps: dict[str, _Map | None] = {}
    changed = []
    for stack in stacks:
        frames = []
        for frame in stack["frames"]:
            url = frame["url"]
            if url not in maps:
                maps[url] = None
                is_script = url.startswith("http") and not frame.get("wasm")
                if is_script and origin(url) in origins and "/node_modules/" not in url:
                    try:
                        maps[url] = await _map_of(url, fetch)
                    except Error as error:
                        note(f"locations in {url} are those of the built file, as no source map was read: {error}")
            frames.append(found.resolve(frame) if (found := maps[url]) and "line" in frame else frame)
        if frames != stack["frames"]:
            changed.append(stack | {"frames": frames})
    return changed


async def _map_of(url: str, fetch: Fetch) -> _Map | None:
    script, headers = await fetch(url)
    comment = _COMMENT.search(script)
    name = headers.get("sourcemap") or (comment and comment[1].decode(errors="replace"))
    if not name:
        return None
    try:
        if name.startswith("data:"):
            return _Map(script, DataHandler().data_open(Request(name)).read(), url)
        address = urljoin(url, name)
    except ValueError as error:
        raise Error("its address is damaged") from error
    if origin(address) != origin(url):
        raise Error(f"{address} is on another origin")
    return _Map(script, (await fetch(address))[0], address)
