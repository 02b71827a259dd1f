"""Numbers the rows of a forest so that "is an ancestor of" becomes a comparison."""

from collections import Counter

from tpext.decode.frame import ArrowStream, ColumnType
from tpext.decode.reference.table import Table


def tree(nodes: ArrowStream, /) -> Table:
    """Links each row to the first row whose `id` is its `parent_id`. With none, or on a cycle, it is a root.

    Added columns:
        depth: 0 for a root.
        position, last_position: the row and its descendants are those whose `position` lies in this range.
    """
    table = Table.read(nodes)
    table.columns |= dict.fromkeys(("depth", "position", "last_position"), ColumnType.INT)
    rows = table.rows
    index_of = {row.get("id", 0): index for index, row in reversed(list(enumerate(rows)))}
    parents = [index_of.get(row.get("parent_id")) for row in rows]
    order, sizes = _order_from_leaves(parents)
    next_position: dict[int | None, int] = {None: 0}
    for index in reversed(order):
        parent = parents[index]
        position = next_position[parent]
        next_position[parent] += sizes[index]
        next_position[index] = position + 1
        depth = 0 if parent is None else rows[parent]["depth"] + 1
        rows[index] |= {"depth": depth, "position": position, "last_position": position + sizes[index] - 1}
    return table


def _order_from_leaves(parents: list[int | None]) -> tuple[list[int], list[int]]:
    """Each row after its children, and the size of each subtree. Cuts the cycles in `parents`."""
    children = Counter(parents)
    sizes = [1] * len(parents)
    order = [index for index in range(len(parents)) if not children[index]]
    for index in order:
        if (parent := parents[index]) is not None:
            sizes[parent] += sizes[index]
            children[parent] -= 1
            if not children[parent]:
                order.append(parent)
    for index in range(len(parents)):
        if children[index]:
            parents[index] = None
            order.append(index)
    return order, sizes
