"""Coverage-guided fuzzing of the native core. An input's first byte picks the target."""

import ctypes
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import pyarrow as pa

from fuzz import corpus
from tpext import sources
from tpext.base.errors import InputError
from tpext.base.options import Limits, Options
from tpext.decode import Frame, core, frame_of
from tpext.decode.fields import Lift
from tpext.decode.packing import Kind, Op
from tpext.decode.shredding import run_plan
from tpext.sources.inputs import Input
from tpext.sources.json.records import EVENT_FIELDS
from tpext.sources.perfetto import fields
from tpext.sources.unpacking import files_in

_EDGES = [None, -1, 2**31, -(2**31), 2**62, -(2**62), 2**63 - 1, -(2**63), 2**63 - 2, 127, 128, 32768, 65536]
_FIELDS = [*EVENT_FIELDS, ("start", (), Lift.START), ("size", (), Lift.SIZE), ("grid", ("id",), Lift.PRODUCT)]
_FIELDS += [("ms", ("time",), Lift.MILLIS), ("any", ("args",), Lift.ANY)]
_SEED_BYTES = 3000


def _now_and_then(data: bytes) -> bool:
    """Some checks cost far more than the code under test."""
    return zlib.crc32(data) % 64 == 0


@contextmanager
def _alone(data: bytes) -> Iterator[memoryview]:
    """A copy in a block of just its size. Python's own blocks would hide a read past the end."""
    libc = _libc()
    address = libc.malloc(len(data))
    ctypes.memmove(address, data, len(data))
    try:
        yield memoryview((ctypes.c_char * len(data)).from_address(address)).cast("B")
    finally:
        libc.free(ctypes.c_void_p(address))


@cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    return libc


def _export(frame: Frame, data: bytes) -> None:
    """Arrow reads every buffer, and so does the core."""
    if len(frame) and _now_and_then(data):
        table = pa.table(frame)
        table.validate(full=True)
        for name, _, _ in frame.describe():
            frame.values(name)


def _shred(data: bytes, late: bool) -> None:
    with _alone(data) as content:
        frames, _ = run_plan(fields.plan(late), content, 200)
    for frame in frames.values():
        _export(frame, data)


def _tokenize(data: bytes) -> None:
    with _alone(data) as content:
        records, _ = core.tokenize(content, 0, len(content), _FIELDS, 200)
        spans = core.select(records, [(name, name) for name in ("id", "start", "size")])
        values = core.flatten(content, spans, 1 << 20, *((len(data) % 3, len(data) % 7) if len(data) % 5 == 0 else ()))
        lines, _ = core.tokenize_lines(content, 0, len(content), _FIELDS, 200)
    for frame in filter(None, (records, values, lines)):
        _export(frame, data)


def read(data: bytes) -> None:
    """Everything that a load does before SQL: unpacking, recognising, decoding, clocks."""
    options = Options(limits=Limits(unpacked_bytes=1 << 24))
    with suppress(InputError):
        for file in (file for file in files_in(data, options.limits) if isinstance(file, Input)):
            part = sources.read(file, options)
            if _now_and_then(data) and callable(typed := part.tables.get("typed_node")):
                _export(typed(None), data)  # type: ignore[arg-type]


def _table(data: bytes, columns: str) -> pa.Table:
    """A byte is a cell: mostly a small number, so that ids repeat and times tie."""
    names = columns.split()
    cells = [byte % 16 if byte < 208 else _EDGES[byte % len(_EDGES)] for byte in data]
    rows = len(cells) // len(names)
    table = {name: pa.array(cells[i :: len(names)][:rows], pa.int64()) for i, name in enumerate(names)}
    for name in table.keys() & {"name", "category"}:
        table[name] = table[name].cast(pa.string())
    return pa.table(table)


def _routine(name: str, columns: str, *others: Callable[[bytes], Any]) -> Callable[[bytes], None]:
    def run(data: bytes) -> None:
        def arguments() -> list[Any]:
            return [_table(data, columns), *(other(data) for other in others)]

        frame = getattr(core, name)(*arguments())
        if frame is not None:  # a join whose key repeats gives none
            _export(frame, data)

    return run


def _hops(data: bytes) -> Frame:
    columns = "clock hop packet source offset"
    rows = sorted(tuple(cell or 0 for cell in row.values()) for row in _table(data[:60], columns).to_pylist())
    return frame_of(dict.fromkeys(columns.split(), int), rows)


def _sets(data: bytes) -> None:
    def pieces() -> list[Any]:
        long = _table(data, "set_id position name category").rename_columns(["set_id", "position", "key", "category"])
        shared = pa.table({"set_id": [1], "position": [-1], "key": ["3"], "value": [7]})
        wide = core.gather(_table(data[::-1], "set_id value"))
        return [(long, shared), (wide, shared), (wide, shared)]

    _export(core.sets(frame_of({"category": str, "value": int}), pieces()), data)


def _pack(data: bytes) -> None:
    inner = (Op(Kind.TEXT, 10, "name"), Op(Kind.TEXT, 10, "value"), Op(Kind.FIXED64, 9, "value"))
    others = core.sort(_table(data[::-1], "_key _place name value"))
    each = Op(Kind.EACH, 0, "key", (Op(Kind.MESSAGE, 10, None, inner),), rows=others)
    op = Op(Kind.MESSAGE, 10, "_b", (Op(Kind.BYTES, constant=data[:3]), Op(Kind.VARINT, 8, "_a"), each))
    core.pack(core.sort(_table(data, "_a _b _c key")), (op,), 0, len(data))


TARGETS: list[Callable[[bytes], None]] = [
    read,
    lambda data: _shred(data, late=False),
    lambda data: _shred(data, late=True),
    _tokenize,
    _routine("nest", "id track ts tie kind dur name category spill is_scope"),
    _routine("lanes", "id track ts dur"),
    _routine("lanes", "id track ts dur owner"),
    _routine("lanes", "id track ts dur owner hold"),
    _routine("accumulate", "id track ts tie amount"),
    _routine("follow", "id track ts tie is_item key"),
    _routine("retime", "packet clock ts", _hops),
    _routine("join", "key name", lambda _: "key", lambda data: _table(data[::-1], "id category value")),
    _routine("shapes", "id name value", lambda data: _table(data, "id name value").drop_columns("id")),
    _routine("paths", "packet parent name is_root is_repeated"),
    _sets,
    _pack,
    _routine("flows", "track ts position move slice_id slice_ts"),
    _routine("number", "ts depth id"),
]


def run(data: bytes) -> None:
    if data:
        TARGETS[data[0] % len(TARGETS)](data[1:])


def seeds() -> Iterator[bytes]:
    traces = [data for inputs in corpus.cases().values() for data in inputs]
    for _, data in corpus.fixtures():
        traces += [data[:_SEED_BYTES], data[len(data) // 2 :][:_SEED_BYTES]]
    for data in traces:
        for target in (0, 1, 2) if corpus.is_protobuf(data) else (0, 3):
            yield bytes([target]) + data[max(data.find(b'{"ph"'), 0) if target == 3 else 0 :]
    for target in range(4, len(TARGETS)):
        yield bytes([target]) + bytes(zlib.crc32(bytes([target, i])) % 256 for i in range(200))
