"""PyTorch's memory snapshots, from `torch.cuda.memory._dump_snapshot`."""

import re
from collections.abc import Iterable
from functools import partial
from itertools import chain, repeat
from typing import Any

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded, mixins
from tpext.decode import ColumnType, Frame, core
from tpext.sources.inputs import Input, NoTraceError
from tpext.sources.python_frames import standard_modules

_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_KEY = re.compile(rb"segments|device_traces|total_size")
_INT, _TEXT = ColumnType.INT, ColumnType.TEXT
_OTHER = "a pickle, but not a memory snapshot of PyTorch"

_Column = tuple[str, int, list[Any]]


def claims(file: Input) -> bool:
    return bool(_PICKLE.match(file.head)) and bool(_KEY.search(file.view()))


def read(file: Input, options: Options) -> Decoded:
    from tpext.sources import pickles  # every file is offered to this source first

    snapshot = pickles.load(file)
    if isinstance(snapshot, list):  # what `torch.cuda.memory_snapshot` gives
        snapshot = {"segments": snapshot}
    if not isinstance(snapshot, dict) or "segments" not in snapshot:
        raise NoTraceError(file.name, _OTHER)
    try:
        tables, epoch_ns = _tables(snapshot, file.size)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            file.name, "a memory snapshot that is damaged, or of a form that tpext does not know"
        ) from None
    folders = ("snapshot", *mixins("allocations", "python_frames"))
    return Decoded(file.name, "pytorch-snapshot", folders, {**tables}, epoch_ns=epoch_ns)


def _tables(snapshot: dict[str, Any], size: int) -> tuple[dict[str, Frame], int | None]:
    segments, traces = snapshot["segments"], snapshot.get("device_traces", [])
    block_lists = _values(segments, "blocks", [])
    events, blocks = _joined(traces, size), _joined(block_lists, size)
    marks = snapshot.get("external_annotations", [])
    first_us = min(filter(None, _values(chain(events, marks), "time_us")), default=None)
    if first_us is not None and not 0 < first_us < 4 * 10**15:
        raise ValueError
    stacks = _Stacks(_values(chain(events, blocks), "frames", ()), size)
    columns: dict[str, list[_Column]] = {
        "entry": [
            ("id", _INT, list(range(len(events)))),
            ("device", _INT, _spread(range(len(traces)), traces)),
            ("stack_id", _INT, stacks.numbers[: len(events)]),
            *_picked(events, action=_TEXT, addr=_INT, size=_INT, time_us=_INT, device_free=_INT),
        ],
        "segment": _picked(segments, device=_INT, total_size=_INT),
        "segment_block": [
            ("id", _INT, list(range(len(events), len(events) + len(blocks)))),
            ("segment_address", _INT, _spread(_values(segments, "address"), block_lists)),
            ("device", _INT, _spread(_values(segments, "device"), block_lists)),
            ("stack_id", _INT, stacks.numbers[len(events) :]),
            *_picked(blocks, address=_INT, size=_INT, requested_size=_INT, state=_TEXT),
        ],
        "annotation": [
            ("id", _INT, list(range(len(marks)))),
            *_picked(marks, stage=_TEXT, name=_TEXT, device=_INT, time_us=_INT),
        ],
        "start": [("first_us", _INT, [first_us])],
        **stacks.columns,
    }
    tables = {name: core.frame(listed) for name, listed in columns.items()}
    return tables | {"standard_module": standard_modules()}, first_us and first_us * 1000


class _Stacks:
    """Numbers equal stacks alike. A pickle holds each frame once, so frames are told apart by their identity."""

    def __init__(self, stacks: list[Any], size: int) -> None:
        lists = dict(zip(map(id, stacks), stacks, strict=True))
        all_frames = _joined(list(lists.values()), size)
        frames = dict(zip(map(id, all_frames), all_frames, strict=True))
        keys = dict(zip(lists, map(tuple, map(partial(map, id), lists.values())), strict=True))
        distinct = list(dict.fromkeys(keys.values()))
        number_of = dict(zip(distinct, range(len(distinct)), strict=True))
        self.numbers = list(map(number_of.get, map(keys.__getitem__, map(id, stacks))))
        members = list(chain.from_iterable(distinct))
        self.columns: dict[str, list[_Column]] = {
            "python_frame": [
                ("frame_id", _INT, list(frames)),
                *_picked(list(frames.values()), name=_TEXT, filename=_TEXT, line=_INT),
            ],
            "stack_frame": [
                ("stack_id", _INT, _spread(range(len(distinct)), distinct)),
                ("position", _INT, list(range(len(members)))),
                ("frame_id", _INT, members),
            ],
        }


def _values(records: Iterable[Any], key: str, default: Any = None) -> list[Any]:
    return list(map(dict.get, records, repeat(key), repeat(default)))


def _picked(records: list[Any], **kinds: ColumnType) -> list[_Column]:
    return [(key, kind, _values(records, key)) for key, kind in kinds.items()]


def _joined(lists: list[Any], size: int) -> list[Any]:
    """A pickle can name one list many times, and so seem to hold more items than it has bytes."""
    if sum(map(len, lists)) > size:
        raise ValueError
    return list(chain.from_iterable(lists))


def _spread(values: Iterable[Any], lists: list[Any]) -> list[Any]:
    """Each value, once for each item of its list."""
    return list(chain.from_iterable(map(repeat, values, map(len, lists))))
