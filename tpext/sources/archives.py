"""gzip, zlib, zstd and zip, unpacked as far as they can be read and no further than the limit."""

import zlib
from collections.abc import Callable, Iterator
from typing import Any

from tpext.errors import InputError
from tpext.options import Limits
from tpext.spill import Spool

# Takes the packed bytes, the file's name and the limits; gives the content and whether it is whole.
Unpacker = Callable[[memoryview, str, Limits], tuple[memoryview, bool]]

# Some content, and how many packed bytes have been read so far.
_Piece = tuple[bytes, int]

# Small enough that one step of a hostile file cannot fill memory.
_INFLATE_STEP, _ZSTD_STEP = 1 << 16, 1 << 12
_GZIP, _ZSTD, _ZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04"


class _DamagedError(Exception):
    pass


def unpacker(head: bytes) -> Unpacker | None:
    if head.startswith(_GZIP):
        return inflate
    if head.startswith(_ZSTD) or head[1:4] == b"\x2a\x4d\x18":  # the second is a skippable frame
        return unzstd
    return _unzip if head.startswith(_ZIP) else None


def inflate(packed: memoryview, name: str, limits: Limits) -> tuple[memoryview, bool]:
    def pieces() -> Iterator[_Piece]:
        try:
            yield from _streams(packed, lambda: zlib.decompressobj(wbits=47), _INFLATE_STEP)
        except zlib.error:
            raise _DamagedError from None

    return _collect(pieces(), name, limits)


def unzstd(packed: memoryview, name: str, limits: Limits) -> tuple[memoryview, bool]:
    import zstandard

    def pieces() -> Iterator[_Piece]:
        try:
            yield from _streams(packed, zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj, _ZSTD_STEP)
        except zstandard.ZstdError:
            raise _DamagedError from None

    return _collect(pieces(), name, limits)


def _streams(packed: memoryview, new_decoder: Callable[[], Any], step: int) -> Iterator[_Piece]:
    """The content of compressed streams that follow one another."""
    at = 0
    while at < len(packed):
        decoder = new_decoder()
        while not decoder.eof:
            if at >= len(packed):
                raise _DamagedError
            piece = packed[at : at + step]
            at += len(piece)
            yield decoder.decompress(piece), at
        at -= len(decoder.unused_data)
        if len(packed) - at < step and not any(packed[at:]):  # padding
            return


def _unzip(packed: memoryview, name: str, limits: Limits) -> tuple[memoryview, bool]:
    import io
    import lzma
    import zipfile

    faults = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError, RuntimeError)

    def pieces() -> Iterator[_Piece]:
        try:
            with zipfile.ZipFile(io.BytesIO(packed)) as archive:
                members = [member for member in archive.namelist() if not _is_clutter(member)]
                if len(members) != 1:
                    raise InputError(name, f"the zip file holds {len(members)} files; unzip it and name the trace")
                entry = archive.getinfo(members[0])
                if entry.compress_type == zipfile.ZIP_BZIP2:  # which zipfile cannot unpack a little at a time
                    raise InputError(name, "the zip file is packed with bzip2; unzip it and name the trace")
                limits.check_unpacked(entry.file_size, len(packed), name)
                with archive.open(entry) as member:
                    while piece := member.read(_INFLATE_STEP):
                        yield piece, len(packed)
        except faults:
            raise _DamagedError from None

    return _collect(pieces(), name, limits)


def _is_clutter(member: str) -> bool:
    return member.endswith(("/", ".DS_Store")) or member.startswith("__MACOSX/")


def _collect(pieces: Iterator[_Piece], name: str, limits: Limits) -> tuple[memoryview, bool]:
    content = Spool()
    try:
        for piece, packed_size in pieces:
            limits.check_unpacked(content.size + len(piece), packed_size, name)
            content.append(piece)
    except _DamagedError:
        return content.finish(), False
    return content.finish(), True
