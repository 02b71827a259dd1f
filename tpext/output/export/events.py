"""Which column of sql/commands/export/ goes into which field of Perfetto's events."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from tpext.decode import Frame
from tpext.decode.packing import Kind, Op
from tpext.output.export.messages import trace_class
from tpext.output.export.tables import FACTS, PACKETS, Tables, argument_tables

_BEGIN, _END, _COUNTER = 1, 2, 4  # Perfetto's types of track event
_WIRE_TYPES = {Kind.VARINT: 0, Kind.FIXED64: 1, Kind.TEXT: 2, Kind.MESSAGE: 2}
_KINDS = {
    FieldDescriptor.TYPE_DOUBLE: Kind.FIXED64,
    FieldDescriptor.TYPE_FIXED64: Kind.FIXED64,
    FieldDescriptor.TYPE_STRING: Kind.TEXT,
    FieldDescriptor.TYPE_MESSAGE: Kind.MESSAGE,
}


class Field:
    """A field of a message, which makes the ops that write it."""

    def __init__(self, descriptor: Any) -> None:
        self._descriptor = descriptor
        self._kind = _KINDS.get(descriptor.type, Kind.VARINT)
        self._tag = descriptor.number << 3 | _WIRE_TYPES[self._kind]

    def __getitem__(self, name: str) -> "Field":
        return Field(self._descriptor.message_type.fields_by_name[name])

    def cell(self, column: str) -> Op:
        return Op(self._kind, self._tag, column)

    def cells(self, *columns: str) -> Iterator[Op]:
        """Its fields of these names, from the columns of the same names."""
        return (self[column].cell(column) for column in columns)

    def constants(self, **values: Any) -> Op:
        message = GetMessageClass(self._descriptor.message_type)
        return Op(Kind.BYTES, constant=message(**values).SerializeToString())

    def message(self, *inner: Op, where: str | None = None) -> Op:
        return Op(Kind.MESSAGE, self._tag, where, inner)


def each(rows: Frame, key: str, *inner: Op) -> Op:
    return Op(Kind.EACH, 0, key, inner, rows=rows)


def case(column: str, text: str, *inner: Op) -> Op:
    return Op(Kind.CASE, 0, column, inner, text.encode())


def _own_columns(table: Frame) -> list[str]:
    return [name for name, _, is_set in table.describe() if is_set and not name.startswith("_")]


def own_names(tables: Tables) -> dict[str, int]:
    """The names of tpext's own arguments, with their interned ids, which follow those of the source's."""
    names = dict.fromkeys(f"tpext_{column}" for table in FACTS for column in _own_columns(tables[table]))
    return {name: iid for iid, name in enumerate(names, len(tables["argument_key"]) + 1)}


def packet_op(tables: Tables, sequence: int) -> Op:
    """Writes a row of `packets`."""
    packet = Field(trace_class().DESCRIPTOR.fields_by_name["packet"])
    event = packet["track_event"]

    def typed(kind: int, *inner: Op) -> Op:
        return event.message(event.constants(type=kind), *event.cells("track_uuid"), *inner)

    bodies = {
        ("span", ""): _beginning(event, tables),
        ("span", "end_"): typed(_END, event["gpu_correlation"].message(_awaited(event, tables, "number"))),
        ("path_span", ""): typed(_BEGIN, *event.cells("name_iid", "category_iids")),
        ("path_span", "end_"): typed(_END),
        ("sample", ""): typed(_COUNTER, *event.cells("double_counter_value")),
        ("stage_event", ""): _stage(packet["gpu_render_stage_event"], tables),
    }
    ops, first = [packet.constants(trusted_packet_sequence_id=sequence), packet["timestamp"].cell("ts")], 0
    for name, prefix in PACKETS:
        ops.append(Op(Kind.ROW, first, "id", (bodies[name, prefix],), rows=tables[name]))
        first += len(tables[name])
    return packet.message(*ops, where="ts")


def _awaited(event: Field, tables: Tables, column: str) -> Op:
    return each(tables["tip"], column, event["gpu_correlation"]["render_stage_wait_event_ids"].cell("awaited"))


def _arguments(tables: Tables, set_column: str, plain: Callable[[str], Op], rare: Op) -> list[Op]:
    """Integers and strings are written as they stand, by `plain` from their column."""
    cases = case("value_type", "int", plain("int_value")), case("value_type", "string", plain("string_value"))
    others = each(tables["rare_argument"], "id", rare)
    return [each(tables[name], set_column, *cases, others) for name in argument_tables(tables)]


def _beginning(event: Field, tables: Tables) -> Op:
    annotation, correlation, iids = event["debug_annotations"], event["gpu_correlation"], own_names(tables)

    def own(column: str) -> Op:
        name = annotation.constants(name_iid=iids[f"tpext_{column}"])
        return annotation.message(name, annotation["string_value"].cell(column), where=column)

    def given(set_column: str, iid: str) -> list[Op]:
        def plain(value: str) -> Op:
            return annotation.message(annotation["name_iid"].cell(iid), *annotation.cells(value), where=iid)

        rare = annotation.message(*annotation.cells("name_iid", "double_value", "string_value"))
        return _arguments(tables, set_column, plain, rare)

    return event.message(
        *event.cells("type", "track_uuid", "name_iid", "category_iids"),
        *given("arg_set_id", "iid"),
        *given("stage_set_id", "flow_iid"),
        *(each(tables[name], "facts_of", *map(own, _own_columns(tables[name]))) for name in FACTS),
        *event.cells("correlation_id_str", "gpu_api"),
        each(tables["tip"], "number", event["flow_ids"].cell("flow_id")),
        correlation.message(
            each(tables["tip"], "number", correlation["render_stage_submission_event_ids"].cell("submitted")),
            _awaited(event, tables, "waits_of"),
        ),
    )


def _stage(stage: Field, tables: Tables) -> Op:
    extra = stage["extra_data"]

    def named(name: str, column: str) -> Op:
        return extra.message(extra.constants(name=name), extra["value"].cell(column), where=column)

    def own(table: Frame) -> Op:
        return each(table, "event_id", *(named(f"tpext_{column}", column) for column in _own_columns(table)))

    def plain(value: str) -> Op:
        pair = extra.message(extra["name"].cell("stage_name"), extra["value"].cell(value), where="stage_name")
        return case(value, "", pair)

    rare = extra.message(*extra.cells("name"), extra["value"].cell("string_value"))
    return stage.message(
        *stage.cells(
            "event_id", "duration", "name_iid", "hw_queue_iid", "stage_iid", "gpu_id", "context", "submission_id"
        ),
        each(tables["tip"], "event_id", stage["event_wait_ids"].cell("awaited")),
        *_arguments(tables, "arg_set_id", plain, rare),
        named("correlation_id", "correlation_id_str"),
        *(own(tables[name]) for name in FACTS),
        named("wait_primitive", "primitives"),
    )
