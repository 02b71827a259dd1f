"""Writes a loaded trace as a Perfetto trace. sql/export/ decides what each packet holds."""

from collections.abc import Mapping
from itertools import islice
from typing import IO, Any

from tpext.engine.database import Database
from tpext.engine.queries import Queries, Record
from tpext.export.messages import trace_class
from tpext.sources.perfetto.exported import SHIFT_KEY, VERSION, VERSION_KEY

_PACKETS_PER_WRITE = 2048
_SEQUENCE = 1
_STATE_CLEARED = 1


def write_trace(database: Database, out: IO[bytes], window: Mapping[str, Any], flows: bool) -> None:
    """With `flows`, stages are track events and arrows are plain flows, which any Perfetto shows."""
    queries = Queries(database, "export")
    queries.check_window(window)
    [shift] = queries.records("shift")
    attributes = [
        {"key": VERSION_KEY, "long_value": VERSION},
        {"key": SHIFT_KEY, "long_value": shift["ns"]},
        *queries.records("attributes"),
    ]
    _write(out, [{"trace_attributes": {"attribute": attributes}, "sequence_flags": _STATE_CLEARED}])
    packets = queries.stream("packets", flows=flows, shift_ns=shift["ns"], **window)
    while batch := list(islice(packets, _PACKETS_PER_WRITE)):
        _write(out, batch)


def _write(out: IO[bytes], packets: list[Record]) -> None:
    """Traces that follow each other in a file are one trace."""
    for packet in packets:
        packet["trusted_packet_sequence_id"] = _SEQUENCE
    out.write(trace_class()(packet=packets).SerializeToString())
