"""XLA's profile, the `.xplane.pb` of JAX and TensorFlow: a list of planes, each a device or the host."""

from contextlib import suppress
from functools import cache
from itertools import islice

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded, mixins
from tpext.decode import ColumnType, Frame, rows_of, wire
from tpext.decode.plan import Kind, Plan, Rule
from tpext.decode.shredding import run_plan
from tpext.process.spill import Spool
from tpext.sources.inputs import Input

_PLANE_NAMES = (b"/host:", b"/device:", b"Task Environment", b"Host CPUs")
_TYPES = {Kind.INT64: ColumnType.INT, Kind.DOUBLE: ColumnType.REAL, Kind.STRING: ColumnType.TEXT}

# For each table: its message's fields, as a column and its kind, or as the table of a nested message.
_Fields = dict[int, tuple[str, Kind] | str]
_STAT: _Fields = {
    1: ("stat_id", Kind.INT64),
    2: ("real_value", Kind.DOUBLE),
    3: ("int_value", Kind.INT64),
    4: ("int_value", Kind.INT64),
    5: ("text", Kind.STRING),
    7: ("text_id", Kind.INT64),
}
MESSAGES: dict[str, _Fields] = {
    "plane": {2: ("name", Kind.STRING), 3: "line", 4: "event_entry", 5: "stat_entry", 6: "plane_stat"},
    "line": {1: ("line_id", Kind.INT64), 2: ("name", Kind.STRING), 3: ("timestamp_ns", Kind.INT64), 4: "line_event"},
    "line_event": {
        1: ("type_id", Kind.INT64),
        2: ("offset_ps", Kind.INT64),
        3: ("duration_ps", Kind.INT64),
        4: "event_stat",
    },
    "event_entry": {2: "event_type"},
    "event_type": {1: ("type_id", Kind.INT64), 2: ("name", Kind.STRING), 4: ("display_name", Kind.STRING)},
    "stat_entry": {2: "stat_type"},
    "stat_type": {1: ("stat_id", Kind.INT64), 2: ("name", Kind.STRING)},
    "event_stat": _STAT,
    "plane_stat": _STAT,
}
# Beside its planes, a profile lists what failed, what the profiler warns of, and its hosts.
_NOTES = (2, 3, 4)


def claims(file: Input) -> bool:
    """It begins as a Perfetto trace does, but its first message has a plane's name."""
    head = file.head
    with suppress(wire.MalformedError):
        if head.startswith(b"\n"):
            _, start = wire.read_scalar(head, 1, len(head))
            for field in islice(wire.fields(head, start, len(head)), 2):
                if (field.number, field.wire) == (2, wire.BYTES):
                    return head[field.start : field.end].startswith(_PLANE_NAMES)
    return False


def read(file: Input, options: Options) -> Decoded:
    packets, left_bytes = _as_packets(file.view())
    tables, counts = run_plan(_plan(), packets, options.limits.nesting, options.progress.done)
    if not len(tables["line_event"]) and left_bytes:
        raise InputError(file.name, "an XLA profile that is cut off before the end of its first plane with events")
    stats = {
        "tpext_cut_off": left_bytes,
        "tpext_field_malformed": counts["malformed_fields"],
        "tpext_text_not_utf8": counts["bad_text"],
    }
    folders = (
        "xplane",
        "xla",
        *mixins("stream_work", "stream_rules", "host_spans", "gpu_lanes", "pairing", "allocations", "api_names"),
    )
    return Decoded(file.name, "xla", folders, {**tables}, stats, _epoch_ns(tables))


def _as_packets(data: memoryview) -> tuple[memoryview, int]:
    """Puts each top-level field in a packet of its own, which is what the shredder reads. Gives the bytes left over.

    A plane's names follow its events, so a plane that is cut off is of no use.
    """
    packets, at = Spool(), 0
    with suppress(wire.MalformedError):
        for field in wire.fields(data, 0, len(data)):
            if field.number in (1, *_NOTES):
                packets.append(b"\n" + wire.varint(field.end - at))
                packets.append(data[at : field.end])
            at = field.end
    return packets.finish(), len(data) - at


@cache
def _plan() -> Plan:
    """A row's `packet` tells its plane."""
    plan = Plan()

    def rows(number: int, table: str) -> Rule:
        index, message = plan.table(table, ("id", "parent", "packet")), plan.message()
        for inner, field in MESSAGES[table].items():
            plan.messages[message].rules.append(
                rows(inner, field)
                if isinstance(field, str)
                else Rule(inner, field[1], index, False, plan.column(table, field[0], _TYPES[field[1]]))
            )
        return Rule(number, Kind.MESSAGE, index, True, -1, message)

    top = plan.messages[plan.message()].rules
    notes, text = plan.table("note", ("tag",)), plan.column("note", "text", ColumnType.TEXT)
    top += [rows(1, "plane"), *(Rule(number, Kind.STRING, notes, True, text, 0, number) for number in _NOTES)]
    return plan


def _epoch_ns(tables: dict[str, Frame]) -> int | None:
    named = {
        (packet, key)
        for packet, key, name in rows_of(tables["stat_type"], "packet", "stat_id", "name")
        if name == "profile_start_time"
    }
    values = rows_of(tables["plane_stat"], "packet", "stat_id", "int_value")
    return next((value for packet, key, value in values if (packet, key) in named), None)
