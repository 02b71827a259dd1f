"""Writes a loaded trace as a Perfetto trace. sql/export/ decides what each packet holds."""

from collections.abc import Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

from tpext.engine.database import query_errors
from tpext.engine.library import Library
from tpext.engine.statement import prepare
from tpext.export.messages import trace_class
from tpext.export.window import Window
from tpext.resources import SQL
from tpext.sources.perfetto.exported import SHIFT_KEY, VERSION, VERSION_KEY

if TYPE_CHECKING:
    from tpext.engine.database import Database

Packet = dict[str, Any]

_PACKETS_PER_WRITE = 2048
_SEQUENCE = 1
_STATE_CLEARED = 1


def write_trace(database: "Database", out: IO[bytes], window: Window, flows: bool) -> None:
    """With `flows`, stages are track events and arrows are plain flows, which any Perfetto shows."""
    library = Library([SQL / "export"])

    def records(name: str, **arguments: Any) -> Iterator[dict[str, Any]]:
        relation = database.execute(prepare(library.get(name), library, arguments))
        columns = relation.columns
        with query_errors():
            yield from (dict(zip(columns, row, strict=True)) for row in relation.iter_rows())

    # Perfetto drops events with a negative time.
    [(earliest,)] = database.rows(
        "SELECT least((SELECT start_ts FROM trace_bounds), (SELECT min(ts) FROM phase),"
        " (SELECT min(least(create_ts, destroy_ts)) FROM gpu_buffer))"
    )
    shift_ns = max(-earliest, 0)
    attributes = [
        {"key": VERSION_KEY, "long_value": VERSION},
        {"key": SHIFT_KEY, "long_value": shift_ns},
        *(
            {"key": f"tpext.{row['name']}", "string_value": row["value"] or "[]"}
            for row in records("attributes")
        ),
    ]
    _write(out, [{"trace_attributes": {"attribute": attributes}, "sequence_flags": _STATE_CLEARED}])
    packets = records("packets", **window._asdict(), flows=flows, shift_ns=shift_ns)
    while batch := list(islice(packets, _PACKETS_PER_WRITE)):
        _write(out, batch)


def _write(out: IO[bytes], packets: list[Packet]) -> None:
    """Traces that follow each other in a file are one trace."""
    for packet in packets:
        packet["trusted_packet_sequence_id"] = _SEQUENCE
    out.write(trace_class()(packet=packets).SerializeToString())
