"""Refuses a trace whose long interned strings would fill the memory, once tables repeat them for each use."""

from typing import TYPE_CHECKING

from tpext.base.options import Options
from tpext.decode import ColumnType, Frame, core

if TYPE_CHECKING:
    from tpext.build.namespace import Namespace

# The views of sql/sources/perfetto/interned.sql, and the tables whose strings each counts.
NAMES = "name_size", ("interned_name", "interned_spec")
TEXTS = "text_size", ("interned_text", "source_location", "compute_kernel")
# Shorter ones grow no more than a compressed file may.
_LONG_BYTES = 4096


def check(kind: tuple[str, tuple[str, ...]], namespace: "Namespace", options: Options, file: str) -> None:
    view, tables = kind
    if any(_may_be_long(namespace.frame(table)) for table in tables):
        [(total,)] = namespace.rows(f"SELECT sum(bytes * uses) FROM {view} WHERE bytes > {_LONG_BYTES}")
        options.limits.check("interned_bytes", total or 0, file)


def _may_be_long(frame: Frame) -> bool:
    """A row has up to two strings, and a character up to four bytes."""
    texts = [(name, name) for name, kind, _ in frame.describe() if kind == ColumnType.TEXT]
    distinct = core.shapes(picked := core.select(frame, texts), picked)
    return any(max(map(len, filter(None, distinct.values(name))), default=0) > _LONG_BYTES // 8 for name, _ in texts)
