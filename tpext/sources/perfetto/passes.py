"""Runs the decoding passes over a Perfetto trace."""

from functools import partial

from tpext.base.options import Options
from tpext.decode import Frame, core, frame_of, rows_of, wire
from tpext.decode.plan import OWN_TABLES, Plan
from tpext.decode.shredding import run_plan
from tpext.process.spill import Spool
from tpext.process.threads import side_by_side
from tpext.sources import archives
from tpext.sources.inputs import Input
from tpext.sources.perfetto import fields

Decoded = tuple[dict[str, Frame], dict[str, int]]

# Most of what SQL works out about an event depends on a few columns with few combinations. Each
# combination is a `shape`, and these tables hold the first event of each.
_SHAPES = {
    "track_event": (
        "event_sample",
        "state type track_uuid name_iid legacy_name_iid name category_iids categories more_category_iid more_category "
        "gpu_api phase",
    ),
    "render_event": (
        "stage_sample",
        "generation gpu_id hw_queue_iid hw_queue_id stage_iid stage_id name_iid name",
    ),
}
# Tables of an event's further values. The event gets a column of that name, which numbers their distinct lists.
_LISTS = {"more_category_iid", "more_category"}
# Below this, the second core is better spent importing DuckDB.
_SPLIT_FROM_BYTES = 16 << 20
_ZSTD_FIELD = 133


def shred(plan: Plan, file: Input, options: Options) -> Decoded:
    limits = options.limits
    tables, counts = run_plan(plan, file.view(), limits.nesting, options.progress.done)
    limits.check("packet_bytes", counts["largest_packet"], file.name)
    limits.check("nesting", limits.nesting + counts["too_deep"], file.name)
    return tables, counts


def first_pass(file: Input, options: Options) -> Decoded:
    """Everything but arguments. Afterwards `file` has its compressed packets unpacked."""
    tables, counts = _shred_first(file, options)
    if len(tables["compressed"]):
        file.replace(_unpack(file, tables["compressed"], options))
        options.progress.start(f"reading {file.name}", file.size)
        tables, counts = _shred_first(file, options)
    return tables, counts


def _shred_first(file: Input, options: Options) -> Decoded:
    """A packet depends on all before it, so threads split the kinds of packet rather than the file."""
    if file.size < _SPLIT_FROM_BYTES or options.cores < 2:
        return _shred_shapes(file, options, fields.plan(late=False))
    plans = [fields.plan(late=False, half=half) for half in ("events", "rest")]
    (events, event_counts), (rest, counts) = side_by_side(partial(_shred_shapes, file, options), plans, 2)
    columns = OWN_TABLES["unread"]
    unread = frame_of(
        dict.fromkeys(columns, int),
        [*rows_of(rest["unread"], *columns), *rows_of(events["unread"], *columns)],
    )
    in_payloads = {name: counts[name] + event_counts[name] for name in ("malformed_fields", "bad_text")}
    return events | rest | {"unread": unread}, counts | in_payloads


def _shred_shapes(file: Input, options: Options, plan: Plan) -> Decoded:
    tables, counts = shred(plan, file, options)
    for table in _LISTS & tables.keys():
        lists = core.select(core.number_lists(tables[table]), [("whole_packet", "packet"), ("list", table)])
        core.join(tables["track_event"], "packet", lists)
    for table in _SHAPES.keys() & tables.keys():
        name, columns = _SHAPES[table]
        keys = core.select(tables[table], [(column, column) for column in columns.split()])
        tables[name] = core.shapes(tables[table], keys)
    return tables, counts


def _unpack(file: Input, compressed: Frame, options: Options) -> memoryview:
    """The trace with each compressed packet replaced by the packets that it holds."""
    data, unpacked, at = file.view(), Spool(), 0
    for start, end, body_start, body_end, field in rows_of(compressed, *OWN_TABLES["compressed"]):
        unpack = archives.unzstd if field == _ZSTD_FIELD else archives.inflate
        packets, is_whole, _ = unpack(data[body_start:body_end], file.name, options.limits)
        file.counts["tpext_archive_damaged"] += not is_whole
        unpacked.append(data[at:start])
        unpacked.append(packets if is_whole else _whole_packets(packets))
        options.limits.check_unpacked(unpacked.size, end, file.name)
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
