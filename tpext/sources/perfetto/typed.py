"""A plan that reads a track event's typed fields and extensions as a tree, for `args`.

Their schemas come from the `perfetto` package and from the trace's own extension descriptors.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from tpext.base.options import Limits
from tpext.decode import ColumnType, Frame, frame_of, rows_of
from tpext.decode.plan import ROW_COLUMNS, Kind, Plan, Rule
from tpext.sources import archives
from tpext.sources.perfetto import fields
from tpext.sources.perfetto.descriptors import PACKAGE, full_schema

_TRACK_EVENT = f".{PACKAGE}.TrackEvent"
_TRACK_EVENT_FIELD = 11
# Call stacks and screenshots are too large to be arguments.
_LEFT_OUT = {50, 55, 56, 57}
# The first pass reads these too, for their meaning.
_ALSO_ARGUMENTS = {49, 3000, 3001}
_COLUMNS = {ColumnType.INT: "int_value", ColumnType.REAL: "real_value", ColumnType.TEXT: "string_value"}
# Other types of `args` follow from the column that holds the value.
_VALUE_TYPES = {"bool": "bool", **dict.fromkeys(("uint32", "uint64", "fixed32", "fixed64"), "uint")}
_LIMITS = Limits(unpacked_bytes=64 << 20)


def plan(extension_descriptors: Frame) -> tuple[Plan, dict[str, Frame]]:
    """The plan, which fills `typed_node`, and the tables that say what a node's `tag` means."""
    schema = _Schema([*full_schema(), *_trace_files(extension_descriptors)])
    result = Plan()
    table = result.table("typed_node", ROW_COLUMNS)
    columns = {kind: result.column("typed_node", name, kind) for kind, name in _COLUMNS.items()}
    root = result.message()
    indices = {_TRACK_EVENT: result.message(unread_tag=1)}
    pending = [_TRACK_EVENT]
    result.messages[root].rules.append(Rule(_TRACK_EVENT_FIELD, Kind.MESSAGE, message=indices[_TRACK_EVENT]))
    skipped = {field.number for field in fields.messages()["TrackEvent"]} - _ALSO_ARGUMENTS | _LEFT_OUT
    result.messages[indices[_TRACK_EVENT]].rules.extend(Rule(number, Kind.SKIP) for number in skipped)
    described: list[tuple[int, str, str | None, str, bool, bool, bool]] = []
    while pending:
        message = pending.pop()
        for field in schema.fields[message].values():
            type_name = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
            is_root = message == _TRACK_EVENT
            if (
                type_name in ("bytes", "group")
                or field.type_name == _TRACK_EVENT
                or (is_root and field.number in skipped)
            ):
                continue
            kind, column_type = fields.SCALARS.get(type_name, (Kind.MESSAGE, None))
            if kind == Kind.MESSAGE and field.type_name not in indices:
                indices[field.type_name] = result.message()
                pending.append(field.type_name)
            column = -1 if column_type is None else columns[column_type]
            rule = Rule(field.number, kind, table, True, column, indices.get(field.type_name, 0), len(described))
            result.messages[indices[message]].rules.append(rule)
            is_repeated = field.label == FieldDescriptorProto.LABEL_REPEATED
            texts = _text(field.name), _VALUE_TYPES.get(type_name), _text(field.type_name)
            described.append((rule.tag, *texts, is_repeated, is_root, kind == Kind.MESSAGE))
    used = {row[3] for row in described}
    field_columns = {
        "tag": int,
        "name": str,
        "value_type": str,
        "type_name": str,
        "is_repeated": int,
        "is_root": int,
        "is_message": int,
    }
    enum_rows = ((*key, name) for key, name in schema.enums.items() if key[0] in used)
    return result, {
        "typed_field": frame_of(field_columns, described),
        "typed_enum": frame_of({"type_name": str, "number": int, "name": str}, enum_rows),
    }


def _text(name: str | bytes) -> str:
    """protobuf gives bytes for a string that is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="replace")


def _trace_files(extension_descriptors: Frame) -> Iterator[Any]:
    """One that cannot be read leaves its extensions unknown, and they are counted as that."""
    for plain, packed in dict.fromkeys(rows_of(extension_descriptors, "extension_set", "extension_set_gzip")):
        content = plain or bytes(archives.inflate(memoryview(packed or b""), "an extension descriptor", _LIMITS)[0])
        try:
            yield from FileDescriptorSet.FromString(content).file
        except DecodeError:
            continue


class _Schema:
    """Fields and enum values by their type's full name. The first definition of each wins."""

    def __init__(self, files: list[Any]) -> None:
        self.fields: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        self.enums: dict[tuple[str, int], str] = {}
        for file in files:
            self._add(f".{_text(file.package)}" if file.package else "", file, file.message_type)

    def _add(self, package: str, holder: Any, messages: Any) -> None:
        for field in holder.extension:
            self.fields[_text(field.extendee)].setdefault(field.number, field)
        for enum in holder.enum_type:
            for value in enum.value:
                self.enums.setdefault((f"{package}.{_text(enum.name)}", value.number), _text(value.name))
        for message in messages:
            name = f"{package}.{_text(message.name)}"
            for field in message.field:
                self.fields[name].setdefault(field.number, field)
            self._add(name, message, message.nested_type)
