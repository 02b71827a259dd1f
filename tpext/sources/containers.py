"""The files inside a tar or zip archive, or inside compressed files that were joined with `cat`."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from tpext.base.errors import InputError
from tpext.base.options import Limits
from tpext.decode import wire
from tpext.sources import archives
from tpext.sources.archives import Unpacked


class Listing(NamedTuple):
    members: list[tuple[str, Callable[[], Unpacked]]]  # each file's name, and how to get its content
    is_whole: bool = True


def listing(content: memoryview, name: str, limits: Limits) -> Listing | None:
    """None if this is no archive."""
    if bytes(content[:4]) in (b"PK\x03\x04", b"PK\x05\x06"):
        return _zip(content, name, limits)
    return _tar(content) if bytes(content[257:262]) == b"ustar" else None


class _Reader(io.RawIOBase):
    """Unlike BytesIO, it makes no copy."""

    def __init__(self, content: memoryview) -> None:
        self._content, self._at = content, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(offset + (0, self._at, len(self._content))[whence], 0)
        return self._at

    def read(self, size: int | None = -1) -> bytes:
        piece = bytes(self._content[self._at :][: None if size is None or size < 0 else size])
        self._at += len(piece)
        return piece


def _tar(content: memoryview) -> Listing:
    import tarfile

    members: list[tuple[str, Callable[[], Unpacked]]] = []
    end = len(content)
    with suppress(tarfile.TarError, ValueError, RecursionError), tarfile.TarFile(fileobj=_Reader(content)) as archive:
        for entry in archive:
            if entry.size < 0:
                break
            if entry.isfile() and not entry.issparse():
                piece = content[entry.offset_data :][: entry.size]
                members.append((entry.name, partial(Unpacked, piece, len(piece) == entry.size, [])))
        end = archive.offset
    # A whole archive ends in zeros.
    return Listing(members, bytes(content[end : end + 512]) == bytes(512))


def _zip(content: memoryview, name: str, limits: Limits) -> Listing:
    import lzma
    import zipfile
    import zlib

    faults = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, ValueError, RuntimeError)
    try:
        archive = zipfile.ZipFile(_Reader(content))
    except (*faults, OSError):
        raise InputError(name, "the zip file is cut off or damaged") from None

    def pieces(entry: zipfile.ZipInfo) -> Iterator[archives.Piece]:
        with archive.open(entry) as member:
            while piece := member.read(archives.STEP):
                yield piece, len(content)

    def unpack(entry: zipfile.ZipInfo) -> Unpacked:
        if entry.flag_bits & 1:
            raise InputError(name, "the zip file has a password; unzip it and name the trace")
        if entry.compress_type == zipfile.ZIP_BZIP2:  # which zipfile cannot unpack a little at a time
            raise InputError(name, "the zip file is packed with bzip2; unzip it and name the trace")
        return archives.collect(pieces(entry), faults, name, limits)

    limits.check_unpacked(sum(entry.file_size for entry in archive.infolist()), len(content), name)
    entries = (entry for entry in archive.infolist() if not entry.filename.endswith("/"))
    return Listing([(entry.filename, partial(unpack, entry)) for entry in entries])


def joined(unpacked: Unpacked) -> Listing | None:
    """One trace may be packed as many streams too, so only a stream that begins as a trace does starts a file."""
    content = unpacked.content
    starts = [
        start
        for start, end in pairwise([*unpacked.starts, len(content)])
        if 0 < start < end and _begins_trace(content[:start], content[start:end])
    ]
    spans = enumerate(pairwise([0, *starts, len(content)]), 1)
    members: list[tuple[str, Callable[[], Unpacked]]] = [
        (f"part {number:0{len(str(len(starts) + 1))}}", partial(Unpacked, content[start:end], True, []))
        for number, (start, end) in spans
    ]
    return Listing(members) if starts else None


_JSON_END = re.compile(rb"[\]}]\s*\Z")
_JSON_START = re.compile(rb'\s*(?:\[\s*\{|\{(?s:.*?)"traceEvents"|\{[^\n]*"tpext-recording"[^\n]*"window")')
_SIGNS = re.compile(rb"SQLite format 3\0|\n[\x80-\xff]{0,4}[\0-\x7f](?:\x08[\0-\x7f])?\x12[\0-\x7f]/(?:host|device):")
# Fields of the packets that a Perfetto trace may open with: clocks, config, system, a track, interned data, its uuid.
_OPENING_FIELDS = {6, 33, 45, 60, 12, 89}


def _begins_trace(before: memoryview, stream: memoryview) -> bool:
    head = bytes(stream[: archives.STEP])
    if _JSON_END.search(bytes(before[-64:])) and _JSON_START.match(head):
        return True
    if _SIGNS.match(head):
        return True
    return bool(_opening(before) & _opening(stream))


def _opening(trace: memoryview) -> set[int]:
    with suppress(wire.MalformedError):
        packet = next(wire.fields(trace, 0, len(trace)))
        if (packet.number, packet.wire) == (1, wire.BYTES) and packet.value < archives.STEP:
            return _OPENING_FIELDS & {field.number for field in wire.fields(trace, packet.start, packet.end)}
    return set()
