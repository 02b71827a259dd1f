"""Perfetto traces from protobuf text, with the `perfetto` package's own classes."""

from functools import cache

from google.protobuf import descriptor_pool, message_factory, text_format

from tpext.sources.perfetto.descriptors import full_schema


@cache
def _pool():
    pool = descriptor_pool.DescriptorPool()
    for file in full_schema():
        pool.Add(file)
    return pool


def message_class(name):
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(f"perfetto.protos.{name}"))


def trace_bytes(text):
    """Our extensions are written `[perfetto.protos.gpu_correlation] { ... }`."""
    return text_format.Parse(text, message_class("Trace")(), descriptor_pool=_pool()).SerializeToString()
