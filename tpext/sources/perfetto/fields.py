"""From schemas/formats/perfetto.fields to the plans of the two decoding passes."""

from functools import cache
from typing import Literal, NamedTuple

from tpext.base.resources import SCHEMAS
from tpext.decode import ColumnType
from tpext.decode.plan import ENVELOPE_COLUMNS, ROW_COLUMNS, Kind, Plan, Rule

SCALARS = {
    "int64": (Kind.INT64, ColumnType.INT),
    "uint64": (Kind.INT64, ColumnType.INT),
    "bool": (Kind.INT64, ColumnType.INT),
    "int32": (Kind.INT32, ColumnType.INT),
    "enum": (Kind.INT32, ColumnType.INT),
    "uint32": (Kind.UINT32, ColumnType.INT),
    "sint32": (Kind.SINT, ColumnType.INT),
    "sint64": (Kind.SINT, ColumnType.INT),
    "fixed64": (Kind.FIXED64, ColumnType.INT),
    "sfixed64": (Kind.FIXED64, ColumnType.INT),
    "fixed32": (Kind.FIXED32, ColumnType.INT),
    "sfixed32": (Kind.SFIXED32, ColumnType.INT),
    "double": (Kind.DOUBLE, ColumnType.REAL),
    "float": (Kind.FLOAT, ColumnType.REAL),
    "string": (Kind.STRING, ColumnType.TEXT),
    "bytes": (Kind.STRING, ColumnType.BYTES),
}
# A counted message's tag in the table `unread` is its position here, from 1.
COUNTED = ("TracePacket", "TrackEvent", "FtraceEvent")
# The large tables leave out the row columns that no step reads.
_LEAN = {"track_event", "render_event"}
_EVENT_PACKETS = ("track_event", "trace_packet_defaults")


class Field(NamedTuple):
    number: int
    name: str
    type: str
    table: str | None
    flags: list[str]


@cache
def messages() -> dict[str, list[Field]]:
    found: dict[str, list[Field]] = {}
    for line in (SCHEMAS / "formats" / "perfetto.fields").read_text("utf-8").splitlines():
        if line.startswith("message "):
            fields = found[line.split()[1]] = []
        elif line.startswith("  "):
            number, name, kind, *rest = line.split()
            table, flags = (rest[1], rest[2:]) if rest[:1] == [">"] else (None, rest)
            fields.append(Field(int(number), name, kind, table, flags))
    return found


@cache
def plan(late: bool, half: Literal["events", "rest"] | None = None) -> Plan:
    """The first pass reads all but the `late` fields, and the second only those.

    A `half` reads only the packets of track events, or only the others.
    """
    left_out = {
        field.number
        for field in messages()["TracePacket"]
        if half and (field.name in _EVENT_PACKETS) != (half == "events")
    }
    builder = _PlanBuilder(late, left_out)
    builder.message("TracePacket", None, "", in_late=False)
    if half == "events":  # the other half counts the packets that neither reads
        builder.plan.messages[0] = builder.plan.messages[0]._replace(unread_tag=0)
    return builder.plan


class _PlanBuilder:
    def __init__(self, late: bool, packets_left_out: set[int]) -> None:
        self.plan, self._late, self._packets_left_out = Plan(), late, packets_left_out
        self._made: dict[tuple[str, str | None, str], int] = {}

    def message(self, kind: str, table: str | None, prefix: str, in_late: bool) -> int:
        """The plan of a message whose own fields go into `table`, under names that start with `prefix`."""
        if (kind, table, prefix) not in self._made:
            tag = COUNTED.index(kind) + 1 if kind in COUNTED and not self._late else 0
            index = self._made[kind, table, prefix] = self.plan.message(tag)
            rules = (
                Rule(field.number, Kind.SKIP)
                if kind == "TracePacket" and field.number in self._packets_left_out
                else self._rule(field, table, prefix, in_late or "late" in field.flags)
                for field in messages()[kind]
            )
            self.plan.messages[index].rules.extend(rules)
        return self._made[kind, table, prefix]

    def _rule(self, field: Field, table: str | None, prefix: str, in_late: bool) -> Rule:
        kind, column_type = SCALARS.get(field.type, (Kind.MESSAGE, ColumnType.INT))
        if in_late != self._late:
            if in_late or kind != Kind.MESSAGE or not _leads_to_late(field.type):
                return Rule(field.number, Kind.SKIP)
            return Rule(field.number, kind, message=self.message(field.type, None, "", in_late))

        def cell(table: str | None, name: str) -> tuple[int, int]:
            return (self.plan.table(table), self.plan.column(table, name, column_type)) if table else (0, -1)

        name = prefix + field.name
        if not field.table:
            inner = prefix if "bare" in field.flags else f"{name}_"
            nested = self.message(field.type, table, inner, in_late) if kind == Kind.MESSAGE else 0
            index, column = cell(table, name)
            return Rule(field.number, kind, index, False, column, nested)
        own = ("packet",) if field.table in _LEAN else ROW_COLUMNS
        index = self.plan.table(field.table, own + (ENVELOPE_COLUMNS if not table or "stamped" in field.flags else ()))
        tag = -field.number if "negated" in field.flags else field.number
        if kind == Kind.MESSAGE:
            return Rule(field.number, kind, index, True, -1, self.message(field.type, field.table, "", in_late), tag)
        first = cell(table if "first" in field.flags else None, name)
        return Rule(field.number, kind, index, True, cell(field.table, "value")[1], 0, tag, first)


def _leads_to_late(kind: str) -> bool:
    return any("late" in field.flags or _leads_to_late(field.type) for field in messages().get(kind, ()))
