"""Paths and fsspec URLs. A file's address finds it again from any working directory."""

import glob
import os
import re
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from tpext.base.errors import InputError
from tpext.traces.storage import is_url, without_secrets


class Place:
    """A path, a pattern or a URL: its file system, and the absolute `path` in that."""

    def __init__(self, given: str) -> None:
        self.name = without_secrets(given)
        self._url, *self._chain = given.split("::") if is_url(given) else [given]
        if self._chain and not is_url(self._chain[-1]):
            self._chain[-1] = os.path.abspath(self._chain[-1])
        if not is_url(given):
            self.system, self.path = LocalFileSystem(), os.path.abspath(given).replace(os.sep, "/")
        else:
            try:
                self.system, self.path = fsspec.url_to_fs("::".join([self._url, *self._chain]))
            except Exception as error:  # each file system has errors of its own
                raise InputError(self.name, without_secrets(str(error))) from None
        self.is_local = isinstance(self.system, LocalFileSystem)

    def address(self, path: str) -> str:
        """That of another path in the file system, below this one or matching it. It keeps the host and the chain."""
        if self.is_local:
            return path
        if not self.system.storage_options:
            return str(self.system.unstrip_protocol(path))
        links = [self._url, *self._chain]
        at = next(number for number, link in enumerate(links) if is_url(link))  # after `simplecache::` and its like
        own, link = self.path.rstrip("/"), re.sub(r"(?<![:/])/+\Z", "", links[at])
        shared = next((n for n, (a, b) in enumerate(zip(own, path, strict=False)) if a != b), min(len(own), len(path)))
        links[at] = link.removesuffix(own[shared:]) + path[shared:]
        return "::".join(links)

    def stream(self, path: str) -> IO[bytes]:
        """A file to read from start to end. Over HTTP that is one request, as a server need not give ranges."""
        options = {"block_size": 0} if "http" in self.system.protocol else {}
        stream: IO[bytes] = self.system.open(path, "rb", **options)
        return stream

    def matches(self) -> list[str]:
        if self.system.exists(self.path):
            return [self.path]
        return list(self.system.glob(self.path)) if glob.has_magic(self.path) else []
