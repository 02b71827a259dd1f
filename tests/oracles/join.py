"""Columns of frames, picked, joined and grouped without a trip through DuckDB."""

from oracles.table import Table
from tpext.decode.frame import ArrowStream, ColumnType


def gather(rows: ArrowStream, /) -> Table:
    return Table.read(rows)


def select(rows: ArrowStream, columns: list[tuple[str, str]], /) -> Table:
    """A frame of the given (column, new name) pairs, which shares their memory."""
    table = Table.read(rows)
    picked = ({name: row[source] for source, name in columns if source in row} for row in table.rows)
    return Table(((name, table.columns[source]) for source, name in columns), picked)


def join(rows: ArrowStream, key: str, others: ArrowStream, /) -> Table | None:
    """Adds the other columns of the row of `others` whose first column equals `key`. None if that column repeats."""
    table, other = Table.read(rows), Table.read(others)
    other_key, *added = other.columns
    if other.repeats(other_key):
        return None
    by_key = {row[other_key]: row for row in other.rows if other_key in row}
    table.columns |= {name: other.columns[name] for name in added}
    for row in table.rows:
        match = by_key.get(row.get(key), {})
        row.update((name, match[name]) for name in added if name in match)
    return table


def shapes(rows: ArrowStream, keys: ArrowStream, /) -> Table:
    """Numbers the distinct rows of `keys`, some columns of the frame `rows`, in a new column `shape` of
    `rows`. Gives the first row of each shape.
    """
    table = Table.read(rows)
    table.columns["shape"] = ColumnType.INT
    distinct = Table(table.columns.items())
    numbers: dict[frozenset[tuple[str, object]], int] = {}
    for row, key in zip(table.rows, Table.read(keys).rows, strict=True):
        row["shape"] = numbers.setdefault(frozenset(key.items()), len(numbers))
        if row["shape"] == len(distinct):
            distinct.rows.append(dict(row))
    return distinct
