"""Reads a pickle as plain data. One that names a class or a function is refused before any of it is read."""

import io
import pickle
import pickletools
import re
from functools import cache
from typing import Any, NoReturn

from tpext.base.errors import InputError
from tpext.sources.inputs import JOINED, Input

_CODE = {
    *("GLOBAL", "STACK_GLOBAL", "INST", "OBJ", "NEWOBJ", "NEWOBJ_EX", "REDUCE", "BUILD"),
    *("EXT1", "EXT2", "EXT4", "PERSID", "BINPERSID"),
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names {module}.{name}")


@cache
def _plain_run() -> re.Pattern[bytes]:
    """Matches a run of the common instructions that only make data, so that Python need not look at each."""

    def counted(most: int, padding: bytes) -> bytes:
        return b"|".join(b"\\x%02x%s.{%d}" % (length, padding, length) for length in range(most))

    fixed = rb"[hKq].|[jJ]....|[\x94(}\]ues)at\x85-\x89N]|M..|r...\x00|[G\x95].{8}|\x80."
    sized = rb"\x8a(?:%s)|\x8c(?:%s)|X(?:%s)" % (counted(17, b""), counted(256, b""), counted(256, rb"\x00\x00\x00"))
    return re.compile(b"(?:%s|%s)*+" % (fixed, sized), re.DOTALL)


def load(file: Input) -> Any:
    content = bytes(file.view())
    try:
        _check(file.name, content)
        return _DataUnpickler(io.BytesIO(content)).load()
    except (pickle.UnpicklingError, ValueError, TypeError, EOFError, LookupError, AttributeError, OverflowError):
        raise InputError(file.name, "a pickle that is cut off or damaged") from None


def _check(name: str, content: bytes) -> None:
    stream = io.BytesIO(content)
    while run := _plain_run().match(content, stream.tell()):
        stream.seek(run.end())
        instruction, argument, _ = next(pickletools.genops(stream))
        if instruction.name in _CODE:
            raise InputError(name, "a pickle that names a class or a function; tpext reads only plain data")
        if instruction.name.endswith("PUT") and (argument or 0) > len(content):
            raise ValueError  # the unpickler would make a table of that length
        if instruction.name == "STOP":
            if stream.read(1) == pickle.PROTO:
                raise InputError(name, JOINED)
            return
