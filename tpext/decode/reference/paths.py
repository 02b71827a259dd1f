"""The path of each field in a tree of messages."""

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.table import Table


def paths(nodes: ArrowStream, /) -> Table:
    """Rows are fields in the order of the file. One that has no `is_root` names an earlier row's number as `parent`.

    Added columns:
        key: like `a.b[1].c`, from each `name`, with an index where `is_repeated`.
        place: how many rows of its `packet` come before it.
    """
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
