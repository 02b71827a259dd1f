"""Sources: one module for each producer of traces, which decodes a file into frames."""

from collections.abc import Iterable
from copy import copy
from importlib import import_module

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded
from tpext.sources import foreign
from tpext.sources.inputs import Input, NoTraceError

# Each module has `claims(input) -> bool` and `read(input, options) -> Decoded`. The first claim wins.
BINARY_SOURCES = ("snapshot", "xplane", "perfetto", "nsight")
TEXT_SOURCES = ("recorder", "wgpu_profiler", "json.onnxruntime", "json.trace_events")  # these see the file in UTF-8

KNOWN = (
    "a Perfetto trace, Trace Event JSON, an Nsight Systems export, an XLA profile, "
    "an onnxruntime profile or console log, a PyTorch memory snapshot, or a WebGPU recording"
)


def read(file: Input, options: Options) -> Decoded:
    """Decodes a file with the source that recognises its content."""
    with file.reading():
        stored = copy(file)  # reading may convert or unpack the content
        try:
            decoded = _read_built_in(file, options)
        except InputError:
            from tpext.sources import packages  # only now, as finding packages takes time

            if (added := packages.read(stored)) is None:
                raise
            decoded = added
    file.beside = None  # which would keep its whole archive in memory
    if file.is_mapped:  # later passes read it again
        decoded.tables |= {name: file.reading()(make) for name, make in decoded.tables.items() if callable(make)}
        decoded.args = decoded.args and file.reading()(decoded.args)
    for stat, count in file.counts.items():
        decoded.counts[stat] = decoded.counts.get(stat, 0) + count
    return decoded


def _read_built_in(file: Input, options: Options) -> Decoded:
    decoded = _read_with(BINARY_SOURCES, file, options)
    if decoded is None:
        file.convert_to_utf8()
        foreign.refuse(file)
        decoded = _read_with(TEXT_SOURCES, file, options)
    if decoded is None:
        raise NoTraceError(file.name, f"not a trace that tpext reads ({KNOWN})")
    return decoded


def _read_with(names: Iterable[str], file: Input, options: Options) -> Decoded | None:
    sources = (import_module(f"tpext.sources.{name}") for name in names)
    return next((source.read(file, options) for source in sources if source.claims(file)), None)
