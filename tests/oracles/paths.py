"""The path of each field in a tree of messages."""

from oracles.table import Table
from tpext.decode.frame import ArrowStream, ColumnType


def paths(nodes: ArrowStream, /) -> Table:
    table = Table.read(nodes)
    table.columns |= {"key": ColumnType.TEXT, "place": ColumnType.INT}
    keys: dict[int | None, str] = {}
    runs: dict[str, tuple[tuple[int, int], int]] = {}
    first = 0
    for number, row in enumerate(table.rows):
        if row.get("packet", 0) != table.rows[first].get("packet", 0):
            first = number
        row["place"] = number - first
        if "name" not in row or not (row.get("is_root") or row.get("parent") in keys):
            continue
        key = row["name"] if row.get("is_root") else f"{keys[row['parent']]}.{row['name']}"
        if row.get("is_repeated"):
            message = (row.get("packet", 0), row.get("parent", 0))
            index = runs[key][1] if key in runs and runs[key][0] == message else 0
            runs[key] = (message, index + 1)
            key += f"[{index}]"
        row["key"] = keys[number] = key
    return table
