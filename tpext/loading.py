"""Opens traces. Files are decoded on another thread while this one imports DuckDB."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tpext import sources
from tpext.errors import InputError, UsageError
from tpext.options import Options
from tpext.sources import Part
from tpext.sources.inputs import Openable, name_of, open_input

if TYPE_CHECKING:
    from tpext.engine.database import Database


def open_databases(files: Sequence[Openable], options: Options) -> "list[Database]":
    """One database for each file, or one for all if they are merged."""
    if not files:
        raise UsageError("no trace was given")
    options = options.for_files([name_of(file) for file in files])
    decoder = _Decoder(files, options)
    decoder.start()

    from tpext.engine.builder import connect
    from tpext.engine.database import Database

    connections = [connect(options) for _ in files[: 1 if options.merge else None]]
    parts = decoder.result()
    groups = [parts] if options.merge else [[part] for part in parts]
    return [
        Database(connection, group, options) for connection, group in zip(connections, groups, strict=True)
    ]


class _Decoder(threading.Thread):
    def __init__(self, files: Sequence[Openable], options: Options) -> None:
        super().__init__(daemon=True)
        self._files, self._options = files, options
        self._parts: list[Part] = []
        self._error: BaseException | None = None

    def run(self) -> None:
        try:
            for file in self._files:
                self._parts.append(self._decode(file))
        except BaseException as error:
            self._error = error

    def _decode(self, source: Openable) -> Part:
        name = name_of(source)
        try:
            self._options.progress.start(f"opening {name}")
            file = open_input(source, self._options.limits)
            self._options.progress.start(f"reading {name}", file.size)
            return sources.read(file, self._options)
        except MemoryError:
            raise InputError(name, "out of memory; try --memory-limit") from None
        except (OSError, OverflowError) as error:
            raise InputError(name, str(error)) from error

    def result(self) -> list[Part]:
        self.join()
        if self._error:
            raise self._error
        return self._parts
