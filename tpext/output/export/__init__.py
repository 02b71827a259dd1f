"""Writes a loaded trace as a Perfetto trace. sql/commands/export/ decides what each packet holds."""

from collections.abc import Mapping
from typing import IO, Any

from tpext.decode import Frame, core
from tpext.output.export import events
from tpext.output.export.messages import trace_class
from tpext.process.threads import ahead
from tpext.query.script import AnalysisScript
from tpext.session import Session
from tpext.sources.perfetto.exported import SHIFT_KEY, VERSION, VERSION_KEY

_SEQUENCE = 1
_STATE_CLEARED = 1
_PACKETS_PER_WRITE = 8192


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
    arguments = {"flows": flows, "bins": 0, **shared}  # every change of memory and of queue depth
    tables = one.timelines[0].frames(AnalysisScript(one.library.get("event"), one.library, arguments), events.TABLES)
    del arguments["shift_ns"]
    for head in one.run("head_packet", arguments).records():
        write_packet(out, interned_data=head["interned_data"], track_descriptor=head["track_descriptor"])
    names = [{"iid": iid, "name": name} for name, iid in events.own_names(tables).items()]
    write_packet(out, interned_data={"debug_annotation_names": names})
    _write_events(tables, out, one.options.cores)
    return int(shift["ns"])


def write_packet(out: IO[bytes], **fields: Any) -> None:
    out.write(trace_class()(packet=[fields | {"trusted_packet_sequence_id": _SEQUENCE}]).SerializeToString())


def _write_events(tables: Mapping[str, Frame], out: IO[bytes], threads: int) -> None:
    ops = (events.packet_op(tables, _SEQUENCE),)
    starts = range(0, len(tables["event"]), _PACKETS_PER_WRITE)

    def pack(first: int) -> bytes:
        return core.pack(tables["event"], ops, first, first + _PACKETS_PER_WRITE)

    out.writelines(ahead(pack, starts, threads))
