"""The bytes of a test case's input. Binary formats are written as text, and the input's name tells which."""

import json
import sqlite3
from contextlib import closing

from fuzz.mutate import encode

# XLA's field numbers, under the names of our tables and columns.
_XPLANE = {
    **{"plane": 1, "line": 3, "event_entry": 4, "stat_entry": 5, "line_event": 4, "event_stat": 4},
    **{"event_type": 2, "stat_type": 2, "name": 2, "line_id": 1, "type_id": 1, "stat_id": 1},
    **{"timestamp_ns": 3, "offset_ps": 2, "duration_ps": 3, "int_value": 4, "text": 5, "text_id": 7},
}


def _message(fields):
    return b"".join(
        encode(_XPLANE[name], _message(item) if isinstance(item, dict) else item)
        for name, value in fields.items()
        for item in (value if isinstance(value, list) else [value])
    )


def content(name, data):
    if name.endswith(".textproto"):
        from tests.support.protos import trace_bytes

        return trace_bytes(data.decode())
    if name.endswith(".sqlite"):
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(f"PRAGMA page_size = 512; {data.decode()}")
            return database.serialize()
    return _message(json.loads(data)) if name.endswith(".xplane") else data
