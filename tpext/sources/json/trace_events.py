"""Trace Event JSON, as Chrome and others write it, and as PyTorch's profiler (Kineto) and XLA do.

The rows differ from trace_processor's in these ways:
- fractional times: exact (trace_processor: go through a double, which moves epoch times by up to 250 ns and so
  changes nesting).
- negative times: kept (trace_processor: dropped).
- a pid or tid above 32 bits: kept (trace_processor: becomes 0).
- a pid or tid that is a string: gets one from 10^9 up (trace_processor: gets an arbitrary number).
- pid 0 with tid 0: the idle thread (trace_processor: a thread besides the idle one).
- a begin and its end at one time, in a file with complete events: a slice of length 0 (trace_processor: swapped, so
  the slice stays open).
- a thread's instant with no tid, a process's instant or an async event with no pid: kept, as id 0 (trace_processor:
  dropped).
- an arg from 2^63 to 2^64: `uint` (trace_processor: `real`).
- onnxruntime's GPU events: on GPU tracks, aligned (trace_processor: nested on thread 0, as written).
- a `GPU::ORT::` mark: the instant, and a stage (trace_processor: an instant).
- invalid or cut-off JSON: what can be read loads (trace_processor: fails the load).
"""

import re

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded, mixins
from tpext.decode import Frame
from tpext.decode.fields import Lift
from tpext.sources.inputs import JOINED, Input, NoTraceError
from tpext.sources.json import header
from tpext.sources.json.records import EVENT_FIELDS, EVENT_LIST, Reader, arg_field
from tpext.sources.python_frames import standard_modules

_JSON = re.compile(rb'\s*(?:\[\s*(?:[{\]]|\Z)|\{\s*")')
_ARRAY = re.compile(rb"\s*\[")
# XLA names its processes first, after its planes.
_XLA_PLANE = re.compile(rb'"name"\s*:\s*"(?:[^"\s]+ )?/(?:host:CPU|device:[GT]PU:\d+)(?: \(pid \d+\))?"')
_EVENT = re.compile(rb'"ph"\s*:')

_FIELDS = [
    *EVENT_FIELDS,
    *(arg_field(name, Lift.INT) for name in ("correlation", "device", "stream", "bytes", "wait_on_stream")),
    arg_field("record_correlation", Lift.INT, "wait_on_cuda_event_record_corr_id"),
    arg_field("stream", Lift.INT, "stream_id"),
    arg_field("bytes", Lift.INT, "size"),
    arg_field("direction", Lift.TEXT),
    arg_field("mtia_sequence", Lift.INT, "seq_num"),
    arg_field("external_id", Lift.INT, "External id"),
    arg_field("external_id", Lift.INT, "external id"),
    arg_field("grid_blocks", Lift.PRODUCT, "grid"),
    arg_field("block_threads", Lift.PRODUCT, "block"),
    arg_field("shapes", Lift.ANY, "Input Dims"),
    arg_field("shapes", Lift.ANY, "Input dims"),
    arg_field("types", Lift.ANY, "Input type"),
    arg_field("arguments", Lift.ANY, "Concrete Inputs"),
    arg_field("collective_name", Lift.TEXT, "Collective name"),
    arg_field("process_group", Lift.TEXT, "Process Group Name"),
    arg_field("group_size", Lift.INT, "Group size"),
    arg_field("group_ranks", Lift.ANY, "Process Group Ranks"),
    arg_field("collective_seq", Lift.INT, "Seq"),
    arg_field("comms_id", Lift.INT, "Comms Id"),
    arg_field("peer_rank", Lift.INT, "Src Rank"),
    arg_field("peer_rank", Lift.INT, "Dst Rank"),
    arg_field("elements_in", Lift.INT, "In msg nelems"),
    arg_field("elements_out", Lift.INT, "Out msg nelems"),
    arg_field("element_type", Lift.TEXT, "dtype"),
    arg_field("memory_address", Lift.INT, "Addr"),
    arg_field("memory_bytes", Lift.INT, "Bytes"),
    arg_field("memory_device_type", Lift.INT, "Device Type"),
    arg_field("memory_device_id", Lift.INT, "Device Id"),
    arg_field("memory_allocated", Lift.INT, "Total Allocated"),
    arg_field("memory_reserved", Lift.INT, "Total Reserved"),
    # Where Chrome puts the label of a console.timeStamp().
    ("message", ("args", "data", "message"), Lift.TEXT),
]
_XLA_FIELDS = [
    *EVENT_FIELDS,
    *(
        arg_field(name, Lift.INT)
        for name in ("correlation_id", "step_num", "addr", "allocation_bytes", "bytes_allocated")
    ),
    *(arg_field(f"{kind}_details", Lift.TEXT) for kind in ("kernel", "memcpy", "memset")),
    *(arg_field(name, Lift.TEXT) for name in ("tf_op", "hlo_op", "hlo_module", "allocator_name")),
]
_KINETO_COLUMNS = {"correlation", "external_id", "memory_address"}
_STREAM_MIXINS = mixins("stream_work", "stream_rules", "trace_events", "pairing", "allocations", "api_names")


def claims(file: Input) -> bool:
    return bool(_JSON.match(file.head) or EVENT_LIST.search(file.head))


def read(file: Input, options: Options) -> Decoded:
    array = _ARRAY.match(file.head)
    opening = None if array else _find_event_list(file)
    reader = Reader(file.name, file.view, options)
    is_xla = bool(_XLA_PLANE.search(file.head)) and b'"process_name"' in file.head
    start = array.end() if array else opening or 0
    records, tally = reader.tokenize(start, _XLA_FIELDS if is_xla else _FIELDS, must_close=bool(opening))
    if not len(records) and (any(reader.counts.values()) or not tally.is_closed):
        raise InputError(file.name, "it is JSON, but holds no whole trace event")

    after = bytes(file.view()[tally.end :]) if tally.is_closed else b""
    keys, is_whole = header.parse(bytes(file.view()[:opening]), after) if opening else ({}, not after.strip())
    if not is_whole and EVENT_LIST.search(after):
        raise InputError(file.name, JOINED)
    reader.counts["tpext_json_header_broken"] += tally.is_closed and not is_whole
    tables = reader.event_tables(records)
    tables["metadata"] = lambda _: header.metadata(keys)
    if is_xla:
        return Decoded(file.name, "xla", ("xla_json", "xla", *_STREAM_MIXINS), tables, reader.counts, args=reader.args)
    tables["device"] = lambda _: header.devices(keys)
    if "schemaVersion" not in keys and not _has_kineto_args(records):
        tables["page_value"] = reader.values_of("page_arg_span")
        folders = ("chrome", *mixins("page_anchors", "gpu_lanes", "trace_events", "pairing", "api_names"))
        return Decoded(file.name, "chrome", folders, tables, reader.counts, args=reader.args)
    tables["standard_module"] = lambda _: standard_modules()
    tables["taken_stack"] = lambda _: header.stacks(keys)
    tables["taken_site"] = header.sites(keys, file.name)
    # Without a base, Kineto's times count from the Unix epoch.
    epoch_ns = header.integer(keys.get("baseTimeNanoseconds")) or 0
    folders = ("kineto", *_STREAM_MIXINS, *mixins("python_frames"))
    return Decoded(file.name, "kineto", folders, tables, reader.counts, epoch_ns, args=reader.args)


def _find_event_list(file: Input) -> int | None:
    """Where the object form's events start. None for events that stand one after another."""
    if match := EVENT_LIST.search(file.view()):
        return match.end()
    if not _EVENT.search(file.head):
        raise NoTraceError(file.name, "it is JSON, but has no list `traceEvents`; it is cut off, or not a trace")
    return None


def _has_kineto_args(records: Frame) -> bool:
    return any(is_set for name, _, is_set in records.describe() if name in _KINETO_COLUMNS)
