"""Perfetto's protobuf traces. sql/sources/perfetto/ gives the decoded tables their meaning."""

from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from tpext.decode import Frame, core, frame_of, rows_of, wire
from tpext.decode.plan import Plan
from tpext.errors import InputError
from tpext.memory import Spool
from tpext.options import Options
from tpext.sources import Part, archives
from tpext.sources.inputs import HEAD_BYTES, Input
from tpext.sources.perfetto import clocks, exported, fields

if TYPE_CHECKING:
    from tpext.engine.scope import Scope

_STATS = {
    "cut_bytes": "tpext_cut_off",
    "garbage_bytes": "tpext_bytes_not_packets",
    "malformed_packets": "tpext_packet_malformed",
    "malformed_fields": "tpext_field_malformed",
    "bad_text": "tpext_text_not_utf8",
    "needs_state": "packet_skipped_seq_needs_incremental_state_invalid",
    "lost_before": "tpext_packets_lost",
}
# Most of what SQL works out about an event depends on a few columns with few combinations. Each combination
# is a `shape`, and these tables hold the first event of each.
_SHAPES = {
    "event_sample": (
        "track_event",
        "state type track_uuid name_iid legacy_name_iid name category_iids categories gpu_api phase",
    ),
    "stage_sample": (
        "render_event",
        "generation gpu_id hw_queue_iid hw_queue_id stage_iid stage_id name_iid name",
    ),
}
_ZSTD_FIELD = 133
_PACKETS_SNIFFED = 4


def claims(file: Input) -> bool:
    """There is no magic number, so the first packets must parse. Text that starts with a newline never does."""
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


def read(file: Input, options: Options) -> Part:
    plan = fields.plan(late=False)
    tables, counts = _shred(plan, file, options)
    if len(tables["compressed"]):
        file.replace(_unpack(file, tables["compressed"], options))
        options.progress.start(f"reading {file.name}", file.size)
        tables, counts = _shred(plan, file, options)
    if not counts["packets"]:
        raise InputError(file.name, "holds no packet that can be read")
    stats = {stat: counts[name] for name, stat in _STATS.items()}
    stats["tpext_packet_malformed"] += len(tables["compressed"])  # the format allows one level

    timing = clocks.resolve(tables)
    stats["invalid_clock_snapshots"] = timing.rejected
    if timing.moves_times:
        for name, frame in tables.items():
            if ("clock", 0, True) in frame.describe():
                tables[name] = core.retime(frame, timing.tables["hop"])

    for name, (table, columns) in _SHAPES.items():
        tables[name] = core.shapes(
            tables[table], core.select(tables[table], [(c, c) for c in columns.split()])
        )

    @cache
    def late_tables() -> dict[str, Frame]:
        options.progress.start(f"reading the arguments in {file.name}", file.size)
        late, late_counts = _shred(fields.plan(late=True), file, options)
        damage = [(_STATS[name], late_counts[name]) for name in ("malformed_fields", "bad_text")]
        return late | {"late_count": frame_of({"name": str, "value": int}, damage)}

    @cache
    def typed_tables() -> dict[str, Frame]:
        from tpext.sources.perfetto import typed

        plan, described = typed.plan(late_tables()["extension_descriptor"])
        found, _ = _shred(plan, file, options)
        return described | {"typed_node": found["typed_node"], "typed_unread": found["unread"]}

    def unread_kinds(_: "Scope") -> Frame:
        from tpext.sources.perfetto.descriptors import name_unread

        return name_unread(tables["unread"])

    def check_waits(scope: "Scope") -> Frame:
        [(most,)] = scope.rows("SELECT coalesce(max(edges), 0) FROM edges_per_id")
        options.limits.check("edges_per_id", most, file.name)
        return frame_of({"most": int}, [(most,)])

    part = Part(file.name, "perfetto", ("perfetto", "chromium", "common"), {**tables, **timing.tables}, stats)
    part.tables |= {
        "unread_kind": unread_kinds,
        "checked_edges": check_waits,
        "capability": _capability(tables),
    }
    for name in [*fields.plan(late=True).tables, "late_count"]:
        part.tables.setdefault(name, lambda _, name=name: late_tables()[name])  # type: ignore[misc]
    for name in ("typed_node", "typed_unread", "typed_field", "typed_enum"):
        part.tables[name] = lambda _, name=name: typed_tables()[name]  # type: ignore[misc]
    exported.adapt(part, tables["trace_attribute"])
    return part


def _shred(plan: Plan, file: Input, options: Options) -> tuple[dict[str, Frame], dict[str, int]]:
    limits = options.limits
    tables, counts = plan.run(file.view(), limits.nesting, options.progress.done)
    limits.check("packet_bytes", counts["largest_packet"], file.name)
    limits.check("nesting", limits.nesting + counts["too_deep"], file.name)
    return tables, counts


def _unpack(file: Input, compressed: Frame, options: Options) -> memoryview:
    """The trace with each compressed packet replaced by the packets that it holds."""
    data, unpacked, at = file.view(), Spool(), 0
    for start, end, body_start, body_end, field in rows_of(
        compressed, "start", "end", "body_start", "body_end", "number"
    ):
        unpack = archives.unzstd if field == _ZSTD_FIELD else archives.inflate
        packets, is_whole = unpack(data[body_start:body_end], file.name, options.limits)
        file.counts["tpext_archive_damaged"] += not is_whole
        unpacked.append(data[at:start])
        unpacked.append(packets if is_whole else _whole_packets(packets))
        options.limits.check("unpacked_bytes", unpacked.size, file.name)
        at = end
    unpacked.append(data[at:])
    return unpacked.finish()


def _whole_packets(packets: memoryview) -> memoryview:
    """Leaves out a cut last packet, which would swallow those after it."""
    end = 0
    try:
        for packet in wire.fields(packets, 0, len(packets)):
            end = packet.end
    except wire.MalformedError:
        pass
    return packets[:end]


def _capability(tables: dict[str, Frame]) -> Frame:
    def has(*names: str) -> bool:
        return any(
            is_set and column == name.partition(".")[2]
            for name in names
            for column, _, is_set in tables[name.partition(".")[0]].describe()
        )

    submits, jobs = "vulkan_submit.packet", "drm_job.packet"
    rows = [
        (
            "stages",
            has("render_event.event_id", jobs),
            "record the data source gpu.renderstages, or the ftrace events gpu_scheduler/*; "
            "Chromium's traces have neither, so use `tpext record` for a page",
        ),
        (
            "launches",
            has("track_event.render_stage_submission_event_ids", submits, jobs),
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
