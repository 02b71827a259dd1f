"""From a path, bytes or a stream to its content, in UTF-8 where a source wants text."""

import json
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, Protocol, runtime_checkable

from tpext.base.errors import InputError
from tpext.base.text import BAD_BYTE, decode_text
from tpext.sources import paths
from tpext.sources.mapping import MappedFile, file_behind


@runtime_checkable
class Processor(Protocol):
    """A `perfetto.trace_processor.TraceProcessor`, told without the cost of importing it."""

    def query(self, sql: str) -> Any: ...

    def metric(self, metrics: list[str]) -> Any: ...


Openable = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | IO[str] | Processor

PROCESSOR_NAME = "<TraceProcessor>"
JOINED = "holds several traces one after another, as `cat` joins them; put them in a folder or an archive"

HEAD_BYTES = 1 << 16
# Smaller files are read whole, so that nothing depends on them afterwards.
_MAP_FROM_BYTES = 8 << 20


class NoTraceError(InputError):
    """The file is of no kind that holds a trace. In a folder or an archive, such a file is passed over."""


class Input:
    """A file's content. `counts` holds what unpacking it had to mend, by name in `stats`."""

    def __init__(self, name: str, content: bytes | bytearray | memoryview) -> None:
        self.name = name
        self.counts: Counter[str] = Counter()
        # Opens the file whose name is this one's plus a suffix, if it is there and not empty.
        # None for a file that came without its folder or archive.
        self.beside: Callable[[str], Input | None] | None = None
        self.replace(content)

    def replace(self, content: bytes | bytearray | memoryview) -> None:
        self.path: str | None = None  # of a file that holds just this content
        self._content = memoryview(content)
        self.size, self.head = len(content), bytes(content[:HEAD_BYTES])

    def view(self) -> memoryview:
        """The whole content. Let go of it after use: a large file stays mapped while it is held."""
        return self._content

    @contextmanager
    def reading(self) -> Iterator[None]:
        """If the file changes under the block, that is the error, whatever the block made of it."""
        mapped = self._mapped_file()
        try:
            yield
        finally:
            if mapped:
                mapped.check()

    @property
    def is_mapped(self) -> bool:
        return self._mapped_file() is not None

    def _mapped_file(self) -> MappedFile | None:
        return file_behind(self._content)

    def text(self, content: bytes | None = None) -> str:
        """The file as text, or some `content` taken from it."""
        text = decode_text(self.view() if content is None else content)
        self.counts["tpext_text_not_utf8"] |= BAD_BYTE in text
        return text

    def convert_to_utf8(self) -> None:
        """The native decoders read plain UTF-8 in place, and count its bad bytes themselves."""
        if json.detect_encoding(self.head) != "utf-8":
            self.replace(self.text().encode())


class _MappedInput(Input):
    def __init__(self, name: str, file: MappedFile) -> None:
        super().__init__(name, b"")
        self._file = file
        with self.reading():
            self.size, self.head = file.size, bytes(self.view()[:HEAD_BYTES])

    def _mapped_file(self) -> MappedFile | None:
        return super()._mapped_file() if self._content else self._file

    def view(self) -> memoryview:
        return self._content or self._file.view()


def name_of(source: Openable) -> str:
    if isinstance(source, str | os.PathLike):
        return "<stdin>" if source == "-" else os.fsdecode(source)
    name = PROCESSOR_NAME if isinstance(source, Processor) else getattr(source, "name", None)
    return name if isinstance(name, str) else "<bytes>"


def open_input(source: Openable) -> Input:
    """A file as it is stored. The path `-` is standard input."""
    name = name_of(source)
    try:
        return _open(name, source)
    except OSError as error:
        raise InputError(name, (error.strerror or str(error)).lower()) from None


def _open(name: str, source: Openable) -> Input:
    if isinstance(source, bytes | bytearray | memoryview):
        return Input(name, bytes(source))
    if not isinstance(source, str | os.PathLike):
        if isinstance(source, Processor) or not hasattr(source, "read"):
            raise InputError(type(source).__name__, "not a path, bytes or a file object")
        content = source.read()
        return Input(name, content.encode(errors="replace") if isinstance(content, str) else content)
    if source == "-":
        return Input(name, sys.stdin.buffer.read())
    with open(source, "rb") as stream:
        status = os.fstat(stream.fileno())
        is_plain = stat.S_ISREG(status.st_mode)
        if is_plain and status.st_size >= _MAP_FROM_BYTES:
            file: Input = _MappedInput(name, MappedFile(name, os.dup(stream.fileno())))
        else:
            file = Input(name, stream.read())
        if is_plain:
            file.path, file.beside = name, partial(_beside, name)
        return file


def _beside(path: str, suffix: str) -> Input | None:
    for stem in (os.path.realpath(path), paths.unpacked_name(path)):
        if os.path.isfile(stem + suffix) and os.path.getsize(stem + suffix):
            return open_input(stem + suffix)
    return None
