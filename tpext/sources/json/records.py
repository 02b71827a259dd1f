"""Runs the tokenizer for a source: within the limits, and with what went wrong counted."""

import re
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from tpext.base.options import Options
from tpext.decode import Frame, core
from tpext.decode.fields import Field, Lift, Tally
from tpext.decode.frame import ArrowStream
from tpext.process.threads import side_by_side
from tpext.sources.json import parts
from tpext.sources.json.parts import Content

if TYPE_CHECKING:
    from tpext.build.namespace import Namespace

_LEAST_SPANS, _MOST_PARTS = 20_000, 16

EVENT_LIST = re.compile(rb'"traceEvents"\s*:\s*\[')


def _event_field(name: str, lift: Lift, path: str = "") -> Field:
    return name, tuple((path or name).split(".")), lift


def arg_field(name: str, lift: Lift, key: str = "") -> Field:
    return name, ("args", key or name), lift


# What sql/sources/mixins/trace_events/ reads. An id may be a number or a string, so it has a column for each.
EVENT_FIELDS = [
    *(_event_field(name, Lift.TEXT) for name in ("ph", "name", "cat", "s", "bp")),
    *(_event_field(name, Lift.MICROS) for name in ("ts", "dur", "tts", "tdur")),
    *(_event_field(name, Lift.FLAG) for name in ("flow_in", "flow_out")),
    *(
        field
        for name, path in [
            ("pid", "pid"),
            ("tid", "tid"),
            ("bind", "bind_id"),
            ("ref", "id"),
            ("global", "id2.global"),
            ("local", "id2.local"),
        ]
        for field in (
            _event_field(f"{name}_number", Lift.INT, path),
            _event_field(f"{name}_text", Lift.TEXT, path),
        )
    ),
    _event_field("args_start", Lift.START, "args"),
    _event_field("args_size", Lift.SIZE, "args"),
    arg_field("given_name", Lift.TEXT, "name"),
    arg_field("sort_index", Lift.INT),
]


class Reader:
    """`content` is called for each pass, so that a large file is not kept mapped between them."""

    def __init__(self, name: str, content: Callable[[], Content], options: Options) -> None:
        self.name, self.content, self.options = name, content, options
        self.counts: Counter[str] = Counter()

    def tokenize(self, start: int, fields: list[Field], must_close: bool = False) -> tuple[Frame, Tally]:
        limits = self.options.limits
        frame, tally = parts.tokenize(self.content, parts.RECORDS, start, fields, self.options)
        limits.check("nesting", limits.nesting + tally.is_too_deep, self.name)
        limits.check("packet_bytes", tally.largest, self.name)
        self.counts.update(
            tpext_cut_off=tally.cut_bytes,
            tpext_json_unclosed=int(must_close and not tally.is_closed and not tally.cut_bytes),
            tpext_json_repaired=tally.repaired,
            tpext_json_broken=tally.broken,
            tpext_text_not_utf8=tally.not_utf8,
            json_tokenizer_failure=tally.unkeyed,
        )
        return frame, tally

    def lines(self, fields: list[Field]) -> Frame:
        """A row for each line that is not blank, with its number as `id`. That of a damaged one has nothing else."""
        frame, tally = parts.tokenize(self.content, parts.LINES, 0, fields, self.options)
        self.options.limits.check("packet_bytes", tally.largest, self.name)
        self.counts.update(tpext_text_not_utf8=min(tally.not_utf8, 1))
        return frame

    def values_of(self, spans: str) -> "Callable[[Namespace], Frame]":
        """A table, made on first use, of the values in the objects that the step `spans` lists."""

        return lambda namespace: self._flatten(namespace.gather(spans, f"SELECT * FROM {spans}"))

    def args(self, namespace: "Namespace") -> list[Frame]:
        """The same for `arg_span`, in parts that threads share. Each maps only its stretch of the file."""
        spans = namespace.gather("args", "SELECT * FROM arg_span")
        size = max(_LEAST_SPANS, len(spans) // _MOST_PARTS + 1)
        share = self.options.limits.key_bytes // _MOST_PARTS

        def part(first: int) -> Frame | None:
            return core.flatten(self.content(), spans, share, first, first + size)

        frames = side_by_side(part, range(0, len(spans), size), self.options.cores)
        return [self._flatten(spans)] if None in frames else [one for one in frames if one]

    def _flatten(self, spans: ArrowStream) -> Frame:
        limits = self.options.limits
        frame = core.flatten(self.content(), spans, limits.key_bytes)
        limits.check("key_bytes", limits.key_bytes + (frame is None), self.name)
        assert frame is not None
        return frame

    def event_tables(self, records: Frame) -> "dict[str, Frame | Callable[[Namespace], Frame]]":
        return {"record": records, "counter_value": self.values_of("counter_span")}
