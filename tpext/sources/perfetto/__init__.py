"""Perfetto's protobuf traces. sql/sources/perfetto/ gives the decoded tables their meaning.

The tables differ from trace_processor's in these ways:
- ids: a slice's is its packet's number, and tables are stored in time order (trace_processor: consecutive, in time
  order).
- `arg_set_id`: always set, and never shared (trace_processor: NULL without arguments, and shared by equal sets).
- negative times: kept (trace_processor: dropped).
- absurd times: left out and counted (trace_processor: kept).
- a stage with no time: left out and counted (trace_processor: takes the latest time seen).
- a malformed or cut-off packet: left out and counted (trace_processor: fails the load, or is ignored).
- a track under a missing parent, or in a loop: becomes a root (trace_processor: its events are dropped).
- a track event with no sequence id, or with a bad extra counter: kept, without that counter (trace_processor:
  dropped).
- slices deeper than 512: kept (trace_processor: dropped).
- a track of rocprofv3 named `THREAD N (TID)`: is that thread (trace_processor: belongs to the process).
- overlapping Vulkan submits: moved to another lane (trace_processor: dropped).
- two host waits for a stage that is still to come: both get a flow (trace_processor: only the later).
- a pid or tid alone, in a trace that reuses it: its last holder (trace_processor: its holder at that time).
- threads that only the scheduler's events name, and `end_ts`: not read (trace_processor: known).
- call stacks, screenshots and annotations of protobuf type: not read (trace_processor: in `args`).

Like trace_processor, tpext lets Chrome's old async step `T` free a lane, which can nest unrelated old async slices.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded, mixins
from tpext.decode import ColumnType, Frame, core, frame_of, wire
from tpext.process.threads import Once
from tpext.sources.inputs import HEAD_BYTES, Input
from tpext.sources.perfetto import clocks, exported, fields, interned, passes, producers

if TYPE_CHECKING:
    from tpext.build.namespace import Namespace

_STATS = {
    "cut_bytes": "tpext_cut_off",
    "garbage_bytes": "tpext_bytes_not_packets",
    "malformed_packets": "tpext_packet_malformed",
    "malformed_fields": "tpext_field_malformed",
    "bad_text": "tpext_text_not_utf8",
    "needs_state": "packet_skipped_seq_needs_incremental_state_invalid",
    "lost_before": "tpext_packets_lost",
}
_PACKETS_SNIFFED = 4


def claims(file: Input) -> bool:
    """There is no magic number, so the first packets must parse. Text must not pass for them."""
    if not file.head.startswith(b"\n"):
        return False
    data, whole = file.view(), 0
    try:
        for packet in islice(wire.fields(data, 0, len(data)), _PACKETS_SNIFFED):
            if (packet.number, packet.wire) != (1, wire.BYTES):
                raise wire.MalformedError
            list(islice(wire.fields(data, packet.start, packet.end), HEAD_BYTES))
            whole += bool(packet.value)
    except wire.MalformedError:
        return whole > 0 and not _is_text(file.head)
    return whole > 0 and (whole > 1 or not _is_text(file.head))


def _is_text(head: bytes) -> bool:
    return not head[:512].translate(None, bytes(range(0x20, 0x100)) + b"\t\n\r\x1b")


def read(file: Input, options: Options) -> Decoded:
    tables, counts = passes.first_pass(file, options)
    if not counts["packets"]:
        raise InputError(file.name, "holds no packet that can be read")
    timing = clocks.resolve(tables, lambda hops: options.limits.check("clock_hops", hops, file.name))
    if timing.moves_times:
        for name, frame in tables.items():
            if ("clock", ColumnType.INT, True) in frame.describe():
                tables[name] = core.retime(frame, timing.tables["hop"])

    stats = {stat: counts[name] for name, stat in _STATS.items()}
    stats["tpext_packet_malformed"] += len(tables["compressed"])  # the format allows one level
    stats["invalid_clock_snapshots"] = timing.rejected
    stats["tpext_machine_unplaced"] = timing.unplaced
    frames: dict[str, Frame | Callable[[Namespace], Frame]] = {
        **_on_demand(file, tables, options),
        **tables,
        **timing.tables,
        "capability": _capability(tables),
    }
    folders = ("perfetto", *mixins("page_anchors", "api_names", "pairing", "allocations"))
    decoded = Decoded(file.name, "perfetto", folders, frames, stats, clock_zeros=timing.zeros)
    decoded.epoch_ns = next((-zero for (_, name), zero in sorted(timing.zeros.items()) if name == "REALTIME"), None)
    if not exported.adapt(decoded, tables["trace_attribute"]):
        producers.adapt(decoded, tables)
    return decoded


def _on_demand(file: Input, tables: dict[str, Frame], options: Options) -> "dict[str, Callable[[Namespace], Frame]]":
    """The tables that cost another pass over the file, or the import of Perfetto's whole schema."""
    passed: Once[dict[str, Frame]] = Once()

    def late() -> dict[str, Frame]:
        options.progress.start(f"reading the arguments in {file.name}", file.size)
        found, counts = passes.shred(fields.plan(late=True), file, options)
        damage = [(_STATS[name], counts[name]) for name in ("malformed_fields", "bad_text")]
        return found | {"late_count": frame_of({"name": str, "value": int}, damage)}

    def typed() -> dict[str, Frame]:
        from tpext.sources.perfetto import typed

        plan, described = typed.plan(passed.get(late, late)["extension_descriptor"])
        found, _ = passes.shred(plan, file, options)
        return described | {"typed_node": found["typed_node"], "typed_unread": found["unread"]}

    def unread_kinds(_: "Namespace") -> Frame:
        from tpext.sources.perfetto.descriptors import name_unread

        return name_unread(tables["unread"])

    def check_waits(namespace: "Namespace") -> Frame:
        [(most,)] = namespace.rows("SELECT coalesce(max(edges), 0) FROM edges_per_id")
        options.limits.check("edges_per_id", most, file.name)
        return frame_of({"most": int}, [(most,)])

    def check_interned(kind: tuple[str, tuple[str, ...]], namespace: "Namespace") -> Frame:
        interned.check(kind, namespace, options, file.name)
        return frame_of({"is_checked": int}, [(1,)])

    def pick(decode: Callable[[], dict[str, Frame]], name: str) -> "Callable[[Namespace], Frame]":
        return lambda _: passed.get(decode, decode)[name]

    return {
        **{name: pick(late, name) for name in (*fields.plan(late=True).tables, "late_count")},
        **{name: pick(typed, name) for name in ("typed_node", "typed_unread", "typed_field", "typed_enum")},
        "unread_kind": unread_kinds,
        "checked_edges": check_waits,
        "checked_names": partial(check_interned, interned.NAMES),
        "checked_texts": partial(check_interned, interned.TEXTS),
    }


def _capability(tables: dict[str, Frame]) -> Frame:
    def has(*names: str) -> bool:
        return any(tables[table].count(column) for table, column in (name.split(".") for name in names))

    submits, jobs = "vulkan_submit.packet", ("drm_job.packet", "adreno_batch.packet")
    rows = [
        (
            "stages",
            has("render_event.event_id", *jobs),
            "tpext finds GPU work in the data source gpu.renderstages, or the ftrace events gpu_scheduler/* or "
            "kgsl/adreno_cmdbatch_*; Chromium's traces have neither, so use `tpext record` for a page",
        ),
        (
            "launches",
            has("track_event.render_stage_submission_event_ids", submits, *jobs),
            "the producer must put GpuCorrelation on its track events, or record Vulkan queue submits",
        ),
        ("submits", has(submits), "record the data source vulkan.api_tracker"),
        (
            "gpu_waits",
            has("stage_wait_id.packet", "drm_dependency.packet"),
            "the producer must set event_wait_ids on its render stages; other waits fall into the residual",
        ),
        (
            "host_waits",
            has("awaited_id.packet", "dma_fence.packet"),
            "the producer must set render_stage_wait_event_ids, or record the ftrace events dma_fence/*",
        ),
        ("buffers", has("vulkan_memory.packet"), "record the data source vulkan.memory_tracker"),
    ]
    return frame_of({"name": str, "recorded": int, "note": str}, rows)
