"""JSON objects to one row for each value in them."""

from collections.abc import Iterator
from typing import Any

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.json_text import MAX_DEPTH, Number, Object, Scanner, same_bits, scaled
from tpext.decode.reference.table import INT64_MAX, INT64_MIN, Row, Table

INT, UINT, BOOL, REAL, STRING = range(5)

_COLUMNS = ("id", "position", "depth", "key", "flat_key", "type", "number", "text")


def flatten(data: bytes | memoryview, spans: ArrowStream, max_key_bytes: int, /) -> Table | None:
    """Reads the objects that `tokenize` found at the `start` and `size` of each span.

    Gives None if the distinct keys come to more than `max_key_bytes`. Otherwise the columns are:
        id: the span's.
        position: the row's number.
        depth: 1 for a member of the object itself.
        key, flat_key: like `args.a.b[0]` and `args.a.b`. As in Perfetto, a null or an empty container
            gives no row, and a null takes no index.
        type: 0 int, 1 uint (same bits) or 2 bool, in `number`; 3 real (as written) or 4 string, in `text`.
    """
    content = bytes(data)
    table = Table(
        (name, ColumnType.TEXT if name in ("key", "flat_key", "text") else ColumnType.INT) for name in _COLUMNS
    )
    keys: set[str] = set()
    for span in Table.read(spans).rows:
        scanner = Scanner(content, span["start"], span["start"] + span["size"], is_lenient=True)
        for row in _rows(scanner.container(MAX_DEPTH), "args", "args", 0):
            table.rows.append(row | {"id": span["id"], "position": len(table.rows)})
            if row["key"] not in keys:
                keys.add(row["key"])
                if (max_key_bytes := max_key_bytes - len(row["key"].encode())) < 0:
                    return None
    return table


def _rows(value: Any, key: str, flat_key: str, depth: int) -> Iterator[Row]:
    if isinstance(value, Object):
        for name, member in value.members:
            suffix = "." + name.decode(errors="replace")
            yield from _rows(member, key + suffix, flat_key + suffix, depth + 1)
    elif isinstance(value, list):
        for index, item in enumerate(item for item in value if item is not None):
            yield from _rows(item, f"{key}[{index}]", flat_key, depth + 1)
    elif value is not None:
        yield {"depth": depth, "key": key, "flat_key": flat_key, **_cells(value)}


def _cells(value: bool | bytes | Number) -> Row:
    if isinstance(value, bool):
        return {"type": BOOL, "number": int(value)}
    if isinstance(value, bytes):
        return {"type": STRING, "text": value.decode(errors="replace")}
    number = scaled(value.text, 0) if value.text.lstrip(b"-").isdigit() else None
    if number is not None and INT64_MIN <= number < 2**64:
        return {"type": UINT if number > INT64_MAX else INT, "number": same_bits(number)}
    return {"type": REAL, "text": value.text.decode()}
