"""Sources: one module for each producer of traces, which turns a file into a `Part`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING

from tpext.decode import Frame
from tpext.errors import InputError
from tpext.options import Options
from tpext.sources.inputs import Input

if TYPE_CHECKING:
    from tpext.engine.scope import Scope

# Each module has `claims(input) -> bool` and `read(input, options) -> Part`. The first claim wins.
SOURCES = ("recorder", "perfetto", "json.onnxruntime", "json.trace_events")

KNOWN = "a Perfetto trace, Trace Event JSON, an onnxruntime profile or console log, or a WebGPU recording"


@dataclass
class Part:
    """One file, decoded. The SQL in `folders` turns `tables` into the staging tables."""

    name: str
    source: str
    # Under sql/sources/. Where two define one step, the earlier wins.
    folders: tuple[str, ...]
    # A function is called when its table is first needed.
    tables: "dict[str, Frame | Callable[[Scope], Frame]]"
    # Rows for `stats` that decoding alone gives.
    counts: dict[str, int] = field(default_factory=dict)
    # The Unix time of this file's zero, if it says.
    epoch_ns: int | None = None
    # False if all its times are a GPU's, which the model aligns.
    has_host_clock: bool = True
    # What to add to its times, where the format made the writer move them.
    shift_ns: int = 0


def read(file: Input, options: Options) -> Part:
    """Decodes a file with the source that recognises its content."""
    for name in SOURCES:
        source = import_module(f"tpext.sources.{name}")
        if source.claims(file):
            part: Part = source.read(file, options)
            for stat, count in file.counts.items():
                part.counts[stat] = part.counts.get(stat, 0) + count
            return part
    raise InputError(file.name, f"not a trace that tpext reads ({KNOWN})")
