from array import array
from typing import Any

from tpext.decode.frame import ArrowStream, Frame
from tpext.decode.plan import MessagePlan, TablePlan

def frame(columns: list[tuple[str, int, list[Any]]], /) -> Frame: ...
def nest(events: ArrowStream, /) -> Frame: ...
def lanes(intervals: ArrowStream, /) -> Frame: ...
def retime(rows: ArrowStream, hops: ArrowStream, /) -> Frame: ...
def shred(
    data: bytes | memoryview,
    tables: list[TablePlan],
    messages: list[MessagePlan],
    max_depth: int,
    progress: array[int],
    /,
) -> tuple[list[Frame], bytes]: ...
