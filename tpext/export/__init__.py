"""Writes a loaded trace as a Perfetto trace. sql/export/ decides what each packet holds."""

from collections.abc import Mapping
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from tpext.export.encode import encode_field
from tpext.export.messages import trace_class
from tpext.session import Session
from tpext.sources.perfetto.exported import SHIFT_KEY, VERSION, VERSION_KEY

_SEQUENCE = 1
_STATE_CLEARED = 1
_PACKETS_PER_WRITE = 65536
_ORDER = ("_part", "timestamp", "_turn", "_position")


def write_trace(session: Session, out: IO[bytes], window: Mapping[str, Any], flows: bool, with_args: bool) -> None:
    """With `flows`, stages are track events and arrows are plain flows, which any Perfetto shows."""
    one = session.only(session.timelines[0], "export")
    one.check_window(window)
    [shift] = one.records("shift")
    attributes = [
        {"key": VERSION_KEY, "long_value": VERSION},
        {"key": SHIFT_KEY, "long_value": shift["ns"]},
        *one.records("attributes"),
    ]
    first = {"trace_attributes": {"attribute": attributes}, "sequence_flags": _STATE_CLEARED}
    out.write(trace_class()(packet=[first | {"trusted_packet_sequence_id": _SEQUENCE}]).SerializeToString())
    arguments = {"flows": flows, "with_args": with_args, "shift_ns": shift["ns"], "sequence": _SEQUENCE, **window}
    packets = one.run("packets", arguments).reader()
    _write_in_order(pa.Table.from_batches(map(_encoded, packets)), out)


def _encoded(packets: pa.RecordBatch) -> pa.RecordBatch:
    field = trace_class().DESCRIPTOR.fields_by_name["packet"]
    return packets.select(_ORDER).append_column("bytes", encode_field(packets.to_struct_array(), field))


def _write_in_order(packets: pa.Table, out: IO[bytes]) -> None:
    """Sorting packets as bytes takes a fraction of the time and memory that their nested rows would."""
    order = pc.sort_indices(packets, [(column, "ascending") for column in _ORDER])
    encoded = packets["bytes"].combine_chunks()
    for start in range(0, len(order), _PACKETS_PER_WRITE):
        out.writelines(encoded.take(order[start : start + _PACKETS_PER_WRITE]).to_pylist())
