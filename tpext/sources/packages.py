"""Sources that other packages add, by the entry point `tpext.sources`. See docs/extending/sources.md."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from tpext.base.errors import InputError
from tpext.build.decoded import Decoded, mixins
from tpext.sources.inputs import Input


@cache
def _installed() -> list[EntryPoint]:
    return sorted(entry_points(group="tpext.sources"), key=lambda entry: entry.name)


def read(file: Input) -> Decoded | None:
    """Decodes a file with the first package, by name, that claims it."""
    for entry in _installed():
        with _blaming(entry, file):
            source = entry.load()
            if source.claims(file):
                return _decoded(file, entry.name, source.read(file))
    return None


@contextmanager
def _blaming(entry: EntryPoint, file: Input) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(file.name, f"the source {entry.name} ({entry.value}) failed: {cause}") from error


def _decoded(file: Input, source: str, tables: Mapping[str, Any]) -> Decoded:
    from tpext.sources import staged  # which imports pyarrow

    frames = staged.frames(tables)
    frames["given_stage"] = frames.pop("stage")
    slices = () if "slice" in frames else ("package_slices", *mixins("gpu_lanes", "host_spans"))
    return Decoded(file.name, source, ("package", *slices), {**frames})
