"""JSON objects to one row for each value in them."""

from collections.abc import Iterator
from typing import Any

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.json_text import MAX_DEPTH, Number, Object, Scanner, same_bits, scaled
from tpext.decode.reference.table import INT64_MAX, INT64_MIN, Row, Table

_INTEGERS = ("id", "position", "depth", "int_value")
_COLUMNS = ("id", "position", "depth", "key", "flat_key", "value_type", "int_value", "real_text", "string_value")


def flatten(
    data: bytes | memoryview, spans: ArrowStream, max_key_bytes: int, first: int = 0, end: int = INT64_MAX, /
) -> Table | None:
    """Reads the objects that `tokenize` found at the `start` and `size` of each span from `first` until `end`.

    Gives None if the distinct keys come to more than `max_key_bytes`. Otherwise the columns are:
        id: the span's.
        position: the row's number.
        depth: 1 for a member of the object itself.
        key, flat_key: like `args.a.b[0]` and `args.a.b`. As in Perfetto, a null or an empty container
            gives no row, and a null takes no index.
        value_type: int, uint (same bits) or bool, in `int_value`; real, as written in `real_text`; or string.
    """
    content = bytes(data)
    table = Table((name, ColumnType.INT if name in _INTEGERS else ColumnType.TEXT) for name in _COLUMNS)
    keys: set[str] = set()
    for span in Table.read(spans).rows[first:end]:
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
        return {"value_type": "bool", "int_value": int(value)}
    if isinstance(value, bytes):
        return {"value_type": "string", "string_value": value.decode(errors="replace")}
    number = scaled(value.text, 0) if value.text.lstrip(b"-").isdigit() else None
    if number is not None and INT64_MIN <= number < 2**64:
        return {"value_type": "uint" if number > INT64_MAX else "int", "int_value": same_bits(number)}
    return {"value_type": "real", "real_text": value.text.decode()}
