"""Perfetto's whole schema, from the `perfetto` package, with the GPU extensions that it lacks."""

from functools import cache
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from perfetto.protos.perfetto.trace import perfetto_trace_pb2

from tpext.decode import Frame, frame_of, rows_of
from tpext.sources.perfetto.fields import COUNTED

PACKAGE = "perfetto.protos"
_GPU_APIS = ("UNDEFINED", "OPEN_GL", "VULKAN", "OPEN_CL", "CUDA", "HIP")


@cache
def full_schema() -> list[Any]:
    """`FileDescriptorProto`s, each after those that it needs."""
    stock = FileDescriptorProto.FromString(perfetto_trace_pb2.DESCRIPTOR.serialized_pb)
    ours = FileDescriptorProto(name="tpext/gpu.proto", package=PACKAGE, dependency=[stock.name])
    optional, repeated = FieldDescriptorProto.LABEL_OPTIONAL, FieldDescriptorProto.LABEL_REPEATED
    known = {definition.name for definition in (*stock.message_type, *stock.enum_type)}
    if "GpuCorrelation" not in known:
        ids = ours.message_type.add(name="GpuCorrelation").field
        for number, name in enumerate(("render_stage_submission_event_ids", "render_stage_wait_event_ids"), 1):
            ids.add(name=name, number=number, label=repeated, type=FieldDescriptorProto.TYPE_UINT64)
    if "GpuApi" not in known:
        values = ours.enum_type.add(name="GpuApi").value
        for number, name in enumerate(_GPU_APIS):
            values.add(name=f"GPU_API_{name}", number=number)
    for extended, name, number, label, kind in (
        ("TrackEvent", "gpu_correlation", 3000, optional, "GpuCorrelation"),
        ("TrackEvent", "gpu_api", 3001, optional, "GpuApi"),
        ("InternedData", "compute_kernels", 1000, repeated, "InternedComputeKernel"),
        ("InternedData", "compute_arg_names", 1001, repeated, "InternedComputeArgName"),
    ):
        ours.extension.add(
            extendee=f".{PACKAGE}.{extended}",
            name=name,
            number=number,
            label=label,
            type=FieldDescriptorProto.TYPE_ENUM if kind == "GpuApi" else FieldDescriptorProto.TYPE_MESSAGE,
            type_name=f".{PACKAGE}.{kind}",
        )
    return [stock, ours]


def name_unread(unread: Frame) -> Frame:
    """Rows for `stats` about the kinds of packet and ftrace event that were not read."""
    stats = {"TracePacket": "tpext_unread_packet", "FtraceEvent": "tpext_unread_ftrace_event"}
    rows = []
    for tag, number, count in rows_of(unread, "tag", "number", "count"):
        if stat := stats.get(COUNTED[tag - 1]):
            field = getattr(perfetto_trace_pb2, COUNTED[tag - 1]).DESCRIPTOR.fields_by_number.get(number)
            if not field or field.message_type:
                rows.append((stat, field.name if field else f"field {number}", number, count))
    return frame_of({"name": str, "key": str, "idx": int, "value": int}, rows)
