"""Compressed data, unpacked as far as it can be read and no further than the limit."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from tpext.base.options import Limits
from tpext.process.spill import Spool


class Unpacked(NamedTuple):
    content: memoryview
    is_whole: bool
    starts: list[int]  # where in the content each stream starts, as joined files have several


# Takes the packed bytes, the file's name and the limits.
Unpacker = Callable[[memoryview, str, Limits], Unpacked]

# Some content, and how many packed bytes have been read so far. None starts a stream.
Piece = tuple[bytes | None, int]

# Small enough that one step of a hostile file cannot fill memory.
STEP, _ZSTD_STEP = 1 << 16, 1 << 12
_GZIP, _ZSTD, _XZ = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0"
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")


def unpacker(head: bytes) -> Unpacker | None:
    if head.startswith(_GZIP):
        return inflate
    if head.startswith(_ZSTD) or head[1:4] == b"\x2a\x4d\x18":  # the second is a skippable frame
        return unzstd
    if head.startswith(_XZ):
        return _unxz
    return _unbzip2 if _BZIP2.match(head) else None


def inflate(packed: memoryview, name: str, limits: Limits) -> Unpacked:
    from isal import isal_zlib

    fault: Any = isal_zlib.error  # its stubs take the class for an instance
    return collect(_streams(packed, lambda: isal_zlib.decompressobj(47), STEP), (fault,), name, limits)


def unzstd(packed: memoryview, name: str, limits: Limits) -> Unpacked:
    import zstandard

    new_decoder = zstandard.ZstdDecompressor(max_window_size=1 << 31).decompressobj
    return collect(_streams(packed, new_decoder, _ZSTD_STEP), (zstandard.ZstdError,), name, limits)


def _unxz(packed: memoryview, name: str, limits: Limits) -> Unpacked:
    import lzma

    return collect(_streams(packed, lzma.LZMADecompressor, STEP), (lzma.LZMAError,), name, limits)


def _unbzip2(packed: memoryview, name: str, limits: Limits) -> Unpacked:
    import bz2

    return collect(_streams(packed, bz2.BZ2Decompressor, STEP), (), name, limits)


def _streams(packed: memoryview, new_decoder: Callable[[], Any], step: int) -> Iterator[Piece]:
    """The content of compressed streams that follow one another."""
    at = 0
    while at < len(packed):
        decoder = new_decoder()
        yield None, at
        while not decoder.eof:
            if at >= len(packed):
                raise EOFError
            piece = packed[at : at + step]
            at += len(piece)
            yield from ((content, at) for content in _decoded(decoder, piece))
        at -= len(decoder.unused_data)
        if len(packed) - at < step and not any(packed[at:]):  # padding
            return


def _decoded(decoder: Any, piece: memoryview) -> Iterator[bytes]:
    """A few bytes of bzip2 or xz can hold gigabytes, so their decoders are asked for a little at a time."""
    if not hasattr(decoder, "needs_input"):
        yield decoder.decompress(piece)
        return
    yield decoder.decompress(piece, STEP)
    while not decoder.needs_input and not decoder.eof:
        yield decoder.decompress(b"", STEP)


def collect(pieces: Iterable[Piece], faults: tuple[type[Exception], ...], name: str, limits: Limits) -> Unpacked:
    """Gathers the pieces until one of `faults`, or an early end, shows that the data is damaged."""
    content, remaining = Spool(), iter(pieces)
    faults += (EOFError, OSError)
    starts: list[int] = []
    while True:
        try:
            piece, packed_size = next(remaining)
        except StopIteration:
            return Unpacked(content.finish(), True, starts)
        except faults:
            return Unpacked(content.finish(), False, starts)
        if piece is None:
            starts.append(content.size)
        else:
            limits.check_unpacked(content.size + len(piece), packed_size, name)
            content.append(piece)
