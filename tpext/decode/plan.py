"""Plans for `shred`: which protobuf field goes to which column of which table.

A plan is a list of tables and a list of messages; the first message is the packet. A message is a
list of rules, one a field. A rule writes into the current row, or starts a row in another table.
"""

from enum import IntEnum
from typing import NamedTuple

from tpext.decode.frame import ColumnType


class Kind(IntEnum):
    """How a field's value is read."""

    SKIP = 0
    MESSAGE = 1
    STRING = 2
    INT64 = 3
    INT32 = 4
    UINT32 = 5
    SINT = 6
    FIXED64 = 7
    DOUBLE = 8
    FIXED32 = 9
    SFIXED32 = 10
    FLOAT = 11


class Rule(NamedTuple):
    number: int
    kind: int
    table: int = 0
    new_row: bool = False
    column: int = -1  # a message sets its column to 1
    message: int = 0
    tag: int = 0
    # A (table, column) of the current row that takes a repeated field's first value. Only later values start
    # rows, so the usual single value needs no join.
    first: tuple[int, int] = (0, -1)


class MessagePlan(NamedTuple):
    rules: list[Rule]
    unread_tag: int = 0  # if not 0, the table `unread` counts fields with no rule under this tag


TablePlan = list[tuple[str, int]]

# Every plan starts with these tables of integers, which the shredder fills by itself.
OWN_TABLES = {
    "state": ("id", "machine", "sequence", "generation", "defaults_packet", "is_valid", "has_first_packet"),
    "sequence_clock": ("id", "machine", "sequence", "clock_id"),
    "unread": ("tag", "number", "count"),
    "compressed": ("start", "end", "body_start", "body_end", "number"),
}

# A new row gets the values of these columns where its table has them: its own number, the number of
# the row that it lies in, its rule's tag, and its packet's number.
ROW_COLUMNS = ("id", "parent", "tag", "packet")
# These come from the packet's envelope, and need `state`. The last two are null where they would be 0.
ENVELOPE_COLUMNS = ("state", "generation", "ts", "clock", "machine", "trusted_pid")

COUNTS = (
    "packets",
    "largest_packet",
    "cut_bytes",
    "garbage_bytes",
    "malformed_packets",
    "malformed_fields",
    "too_deep",
    "bad_text",
    "needs_state",
    "lost_before",
)

# The native shredder recurses once for each level.
DEEPEST_NESTING = 900


class Plan:
    def __init__(self) -> None:
        self.tables: dict[str, TablePlan] = {}
        self.messages: list[MessagePlan] = []
        for name, columns in OWN_TABLES.items():
            self.table(name, columns)

    def table(self, name: str, columns: tuple[str, ...] = ()) -> int:
        """The index of a table, which is added with these integer columns if it is new."""
        self.tables.setdefault(name, [(column, ColumnType.INT) for column in columns])
        return list(self.tables).index(name)

    def column(self, table: str, name: str, kind: ColumnType) -> int:
        columns = self.tables[table]
        if (name, kind) not in columns:
            columns.append((name, kind))
        return columns.index((name, kind))

    def message(self, unread_tag: int = 0) -> int:
        self.messages.append(MessagePlan([], unread_tag))
        return len(self.messages) - 1
