"""Recordings of WebGPU pages: JSON lines, as schemas/formats/recording.json describes them."""

import re
from collections import Counter

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded
from tpext.decode import core, frame_of, rows_of
from tpext.decode.fields import Field, Lift
from tpext.sources.inputs import Input
from tpext.sources.json.records import Reader

VERSION = 3

_EVENT = rb'"event" *: *"(?:start|create|submit|pass|phase_begin|measure)"'
_LINE = re.compile(rb"(?:^|[\r\n])[ \t]*\{[^{}\r\n]*" + _EVENT)
# The lines as one JSON array, or each spread over several lines, as jq writes them.
_RESHAPED = re.compile(rb"\s*(?:(\[)\s*\{|\{[ \t]*[\r\n])[^{}]*" + _EVENT)
_SPAN_FIELDS: list[Field] = [
    ("event", ("event",), Lift.TEXT),
    ("start", (), Lift.START),
    ("size", (), Lift.SIZE),
]
# Each member is a column. A list is kept as its JSON.
_MEMBERS = {
    Lift.ANY: "event context kind label name cause call reason code message url user_agent adapter format frames async "
    "wgsl encoder vsync each onnxruntime ids reads writes workgroups passes extent shaders entry_points bundles",
    Lift.INT: "id device size usage src dst calls pass pipeline submit begin_ns end_ns after_submit version stack "
    "again bundled read_from",
    Lift.MILLIS: "time end requested time_origin_ms busy",
    Lift.FLAG: "borrowed failed cross_origin_isolated f16",
}
_RENAMED = {"time": "local_ts", "end": "local_end_ts", "requested": "requested_ts", "time_origin_ms": "origin_ns"}
_FIELDS: list[Field] = [(f".{key}", (key,), lift) for lift, keys in _MEMBERS.items() for key in keys.split()]
_COLUMNS = [("id", "seq"), *((column, _RENAMED.get(key, key)) for column, (key,), _ in _FIELDS)]
_LATEST_NS = 4 * 10**18


def claims(file: Input) -> bool:
    return b'"event"' in file.head and bool(_LINE.search(file.head) or _RESHAPED.match(file.head))


def read(file: Input, options: Options) -> Decoded:
    counts = _undo_reshaping(file, options)
    reader = Reader(file.name, file.view, options)
    members = core.select(reader.lines(_FIELDS), _COLUMNS)
    counts.update(reader.counts)
    stated = core.select(members, [(name, name) for name in ("format", "version", "origin_ns")])
    starts = rows_of(core.shapes(stated, stated), "format", "version", "origin_ns")
    if (version := max((own or 0 for form, own, _ in starts if form == "tpext-recording"), default=0)) > VERSION:
        raise InputError(file.name, f"a recording of version {version}, but this tpext reads up to {VERSION}")
    # The page starts before its workers, so on this zero its times are its performance.now().
    epoch_ns = min((ns for _, _, ns in starts if ns is not None and 0 <= ns < _LATEST_NS), default=None)
    zero = frame_of({"epoch_ns": int}, [(epoch_ns,)])
    return Decoded(file.name, "recorder", ("recorder",), {"member": members, "zero": zero}, counts, epoch_ns)


def _undo_reshaping(file: Input, options: Options) -> Counter[str]:
    """Puts each object back on a line of its own, and gives the counts of what could not be read."""
    if not (opening := _RESHAPED.match(file.head)):
        return Counter()
    reader, content = Reader(file.name, file.view, options), file.view()
    spans, _ = reader.tokenize(max(opening.end(1), 0), _SPAN_FIELDS, must_close=bool(opening[1]))
    objects = (bytes(content[start : start + size]) for start, size in rows_of(spans, "start", "size"))
    file.replace(b"\n".join(text.translate(None, b"\r\n") for text in objects))
    return reader.counts
