"""onnxruntime's profile, and onnxruntime-web's kernel records, as files or in a saved console log."""

import re
from collections import Counter
from typing import NamedTuple

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded, mixins
from tpext.decode import ColumnType, Frame, core, frame_of
from tpext.decode.fields import Field, Lift
from tpext.sources.inputs import Input
from tpext.sources.json.parts import Content
from tpext.sources.json.records import EVENT_FIELDS, EVENT_LIST, Reader, arg_field


class _Form(NamedTuple):
    """A list of JSON objects, which a console prints one to a line, between text of its own."""

    fields: list[Field]
    sign: re.Pattern[bytes]  # once in each object
    line: re.Pattern[bytes]
    is_always_closed: bool


_TO_LAST_BRACE = rb"(?:[^\r\n]*\}|[^\r\n]*)"
_PROFILE = _Form(
    [
        *EVENT_FIELDS,
        *(arg_field(name, Lift.TEXT) for name in ("op_name", "provider", "parent_name", "ort_event_name")),
        *(arg_field(name, Lift.INT) for name in ("stream", "ort_correlation_id")),
        *(arg_field(f"{side}_type_shape", Lift.ANY) for side in ("input", "output")),
    ],
    re.compile(rb'"ph"\s*:\s*"X"'),
    re.compile(rb'\{"cat" ?:' + _TO_LAST_BRACE),
    is_always_closed=True,
)
_KERNEL_RECORDS = _Form(
    [
        ("program", ("programName",), Lift.TEXT),
        ("node_name", ("kernelName",), Lift.TEXT),
        ("op", ("kernelType",), Lift.TEXT),
        ("start_ns", ("startTime",), Lift.INT),
        ("end_ns", ("endTime",), Lift.INT),
        ("version", ("version",), Lift.INT),
        ("start", (), Lift.START),
        ("size", (), Lift.SIZE),
    ],
    re.compile(rb'"programName"\s*:'),
    re.compile(rb'\{"version" ?: ?1, ?"(?:inputsMetadata|kernel)' + _TO_LAST_BRACE),
    is_always_closed=False,
)
# A list may be saved bare, or as the first member of an object.
_LIST = re.compile(rb'\s*(?:\{\s*"(?!\w+Metadata)\w+"\s*:\s*)?\[(?=\s*\{)')
_KERNEL_LINE = re.compile(rb'\[profiling\](?: |\xc2\xa0)kernel(?: |\xc2\xa0)"[^\r\n]*')

_PROFILE_SIGNS = (
    re.compile(rb'"cat"\s*:\s*"(?:Session|Node|Api)"'),
    re.compile(rb'"model_loading_|"session_initialization"|"model_run"|_kernel_time"|_fence_before"|"cache_key"'),
)
_MODEL_LOADING = re.compile(rb'"model_loading_')
_OTHER_TRACE = re.compile(rb'"traceEvents"|"ph"\s*:|\x00')


def claims(file: Input) -> bool:
    # A console log may say much else first.
    text = file.head if _OTHER_TRACE.search(file.head) else file.view()
    return (
        all(sign.search(text) for sign in _PROFILE_SIGNS)
        or bool(_KERNEL_LINE.search(text))
        or bool(_KERNEL_RECORDS.sign.search(text) and re.search(rb'"kernelType"', text))
    )


class _List(NamedTuple):
    reader: Reader
    rows: Frame
    fills_file: bool = False


def read(file: Input, options: Options) -> Decoded:
    events = _read_list(file, _PROFILE, options)
    if events.fills_file:
        records, lines = _no_list(file, _KERNEL_RECORDS, options), []
    else:
        records, lines = _read_list(file, _KERNEL_RECORDS, options), _KERNEL_LINE.findall(file.view())
    if not (len(events.rows) or len(records.rows) or lines):
        raise InputError(file.name, "it is onnxruntime's output, but holds no whole event")

    profiles = 1 if events.fills_file else len(_MODEL_LOADING.findall(events.reader.content()))
    counts = events.reader.counts + records.reader.counts
    counts += Counter(tpext_profiles_in_sequence=profiles if profiles > 1 else 0)
    tables = events.reader.event_tables(events.rows)
    tables |= {
        "kernel_record": records.rows,
        "kernel_value": records.reader.values_of("kernel_span"),
        "kernel_line": _text_frame(file, lines),
        "later_profile": frame_of({"number": int}, ((number,) for number in range(1, profiles))),
    }
    folders = ("onnxruntime", *mixins("dispatch_links", "gpu_lanes", "trace_events", "pairing", "api_names"))
    return Decoded(
        file.name,
        "onnxruntime",
        folders,
        tables,
        counts,
        has_host_clock=bool(len(events.rows)),
        args=events.reader.args,
    )


def _read_list(file: Input, form: _Form, options: Options) -> _List:
    """Reads the file as one list, or failing that picks the list's lines out of it, whichever gives more."""
    if not form.sign.search(file.view()):
        return _no_list(file, form, options)
    opening = EVENT_LIST.search(file.head) or _LIST.match(file.head)
    reader = Reader(file.name, file.view, options)
    rows, tally = reader.tokenize(opening.end() if opening else 0, form.fields, must_close=bool(opening))
    rest = bytes(file.view()[tally.end : file.size - tally.cut_bytes])
    if not (tally.broken or tally.unkeyed or rest.strip(b" \t\r\n,}")):
        return _List(reader, rows, fills_file=True)
    picked = _pick_lines(file, form, options)
    return picked if len(picked.rows) >= len(rows) else _List(reader, rows)


def _pick_lines(file: Input, form: _Form, options: Options) -> _List:
    content = _plain_spaces(bytes(file.view()))
    lines = form.line.findall(content)
    text = b"\n".join(lines)
    is_closed = bool(lines) and content.find(b"]", content.rfind(lines[-1]) + len(lines[-1])) >= 0
    reader = Reader(file.name, lambda: text, options)
    rows, _ = reader.tokenize(0, form.fields, must_close=form.is_always_closed and bool(lines) and not is_closed)
    reader.counts["tpext_json_broken"] += _count(form.sign, content) - _count(form.sign, text) if lines else 0
    return _List(reader, rows)


def _no_list(file: Input, form: _Form, options: Options) -> _List:
    reader = Reader(file.name, bytes, options)
    return _List(reader, reader.tokenize(0, form.fields)[0])


def _plain_spaces(text: bytes) -> bytes:
    """Text that was copied from a console may have no-break spaces."""
    return text.replace(b"\xc2\xa0", b" ")


def _count(pattern: re.Pattern[bytes], text: Content) -> int:
    return len(pattern.findall(text))


def _text_frame(file: Input, lines: list[bytes]) -> Frame:
    listed = file.text(_plain_spaces(b"\n".join(lines))).split("\n") if lines else []
    return core.frame([("id", ColumnType.INT, list(range(len(listed)))), ("line", ColumnType.TEXT, listed)])
