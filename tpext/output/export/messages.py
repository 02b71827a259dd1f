"""Perfetto's messages, with the GPU extensions as plain fields so that they are found by name."""

from functools import cache
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from tpext.sources.perfetto.descriptors import PACKAGE, full_schema


@cache
def trace_class() -> Any:
    stock, ours = full_schema()
    schema = FileDescriptorProto()
    schema.CopyFrom(stock)
    schema.message_type.extend(ours.message_type)
    schema.enum_type.extend(ours.enum_type)
    messages = {f".{PACKAGE}.{message.name}": message for message in schema.message_type}
    for extension in ours.extension:
        extended = messages[extension.extendee]
        extended.ClearField("extension_range")
        extended.field.append(extension)
        extended.field[-1].ClearField("extendee")
    pool = DescriptorPool()
    pool.Add(schema)
    return GetMessageClass(pool.FindMessageTypeByName(f"{PACKAGE}.Trace"))
