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


def write_trace(session: Session, out: IO[bytes], window: Mapping[str, Any], flows: bool, with_args: bool) -> int:
    """Returns what was added to every time. With `flows`, stages are track events and arrows are plain flows."""
    one = session.only(session.timelines[0], "export")
    one.check_window(window)
    [shift] = one.records("shift")
    shared = {"with_args": with_args, "shift_ns": shift["ns"], **window}
    version = [{"key": VERSION_KEY, "long_value": VERSION}, {"key": SHIFT_KEY, "long_value": shift["ns"]}]
    write_packet(out, trace_attributes={"attribute": version}, sequence_flags=_STATE_CLEARED)
    for attribute in one.run("attributes", shared).records():
        write_packet(out, trace_attributes={"attribute": [attribute]})
    if window:  # the UI opens on the time for which tracing was on
        [bound] = one.records("bound", **window)
        write_packet(out, timestamp=bound["from_ts"] + shift["ns"], service_event={"tracing_started": True})
        write_packet(out, timestamp=bound["to_ts"] + shift["ns"], service_event={"tracing_disabled": True})
    packets = one.run("packets", {"flows": flows, "sequence": _SEQUENCE, **shared}).reader()
    _write_in_order(pa.Table.from_batches(map(_encoded, packets)), out)
    return int(shift["ns"])


def write_packet(out: IO[bytes], **fields: Any) -> None:
    out.write(trace_class()(packet=[fields | {"trusted_packet_sequence_id": _SEQUENCE}]).SerializeToString())


def _encoded(packets: pa.RecordBatch) -> pa.RecordBatch:
    field = trace_class().DESCRIPTOR.fields_by_name["packet"]
    return packets.select(_ORDER).append_column("bytes", encode_field(packets.to_struct_array(), field))


def _write_in_order(packets: pa.Table, out: IO[bytes]) -> None:
    """Sorting packets as bytes takes a fraction of the time and memory that their nested rows would."""
    order = pc.sort_indices(packets, [(column, "ascending") for column in _ORDER])
    encoded = packets["bytes"].combine_chunks()
    for start in range(0, len(order), _PACKETS_PER_WRITE):
        out.writelines(encoded.take(order[start : start + _PACKETS_PER_WRITE]).to_pylist())
