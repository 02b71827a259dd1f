"""A large file that is read in place, while other programs may append to it, rewrite it or cut it."""

import os
import threading
import weakref

from tpext.base.errors import InputError
from tpext.decode import core
from tpext.process.spill import Mapping

_SAMPLES, _SAMPLE_BYTES = 64, 1024
# A writer that keeps its JSON whole writes over the closing brackets.
_OPEN_END_BYTES = 16


class MappedFile:
    """It stands for the bytes that were there when it was opened."""

    def __init__(self, name: str, descriptor: int) -> None:
        self._name = name
        self._file = open(descriptor, "rb", buffering=0)  # noqa: SIM115 (it closes with this object)
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        status = os.fstat(descriptor)
        self.size, self._changed_ns = status.st_size, status.st_mtime_ns
        self._fingerprint = self._sample()

    def _sample(self) -> int:
        last, pieces = self.size - _OPEN_END_BYTES - _SAMPLE_BYTES, []
        with self._lock:
            for number in range(_SAMPLES + 1):
                self._file.seek(last * number // _SAMPLES)
                pieces.append(self._file.read(_SAMPLE_BYTES))
        return hash(tuple(pieces))

    def check(self) -> None:
        """Raises unless the file is as it was, or has only grown."""
        status = os.fstat(self._file.fileno())
        if status.st_size < self.size:
            raise InputError(self._name, "the file was cut short while it was being read; load it again")
        if status.st_mtime_ns != self._changed_ns and (
            status.st_size == self.size or self._sample() != self._fingerprint
        ):
            raise InputError(self._name, "the file has changed since it was loaded; load it again")

    def view(self) -> memoryview:
        """Call `check` after reading it: what has been cut off in the meantime reads as zeros."""
        self.check()
        try:
            mapping = _Guarded(self._file.fileno(), self.size)
        except ValueError:  # it is shorter by now
            self.check()
            raise
        mapping.file, mapping.slot = self, core.guard(mapping)
        return memoryview(mapping if mapping.slot >= 0 else self._copy())

    def _copy(self) -> bytes:
        with self._lock:
            self._file.seek(0)
            return self._file.readall()[: self.size]


class _Guarded(Mapping):
    file: MappedFile
    slot = -1

    def __del__(self) -> None:
        core.unguard(self.slot)


def file_behind(view: memoryview) -> MappedFile | None:
    return view.obj.file if isinstance(view.obj, _Guarded) else None
