"""Fits a table into a width: names shrink first, then prose moves below its row, then minor columns go."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

GAP = "  "
WIDEST_NAME = 60
_GOOD_NAME, _NARROWEST_NAME = 24, 16


class Layout(NamedTuple):
    in_line: list[int]  # columns, by their position
    below: list[int]
    left_out: list[int]
    widest: int  # of a name


def fit(
    units: Sequence[str | None], measure: Callable[[int], list[int]], width: int | None, minor: Sequence[int]
) -> Layout:
    """`measure` gives each column's width for a widest name. `minor` lists the columns that may go, the least first."""
    widest = max(WIDEST_NAME, (width or 0) // max(len(units), 1))

    def excess(columns: Sequence[int], widths: Sequence[int]) -> int:
        return sum(widths[column] + len(GAP) for column in columns) - len(GAP) - width if width else 0

    columns = list(range(len(units)))
    is_crowded = excess(columns, measure(widest)) > 0 or units.count("text") > 1
    below = [column for column in columns if units[column] == "text" and is_crowded and set(units) != {"text"}]
    in_line, left_out = [column for column in columns if column not in below], []
    narrow = measure(_GOOD_NAME) if width else []
    for column in filter(in_line.__contains__, minor):
        if excess(in_line, narrow) > 0 and len(in_line) > 1:
            in_line.remove(column)
            left_out.append(column)
    wide = measure(widest)
    # Only names get narrower, and one is never wider than its limit unless its heading is.
    while widest > _NARROWEST_NAME and width:
        if excess(in_line, [min(most, max(widest, least)) for most, least in zip(wide, measure(0), strict=True)]) <= 0:
            break
        widest -= 1
    return Layout(in_line, below, sorted(left_out), widest)


def distinct_parts(paths: Sequence[str]) -> dict[str, str]:
    """Long paths, each without the folders and the ending that all have in common."""
    if len(paths) < 2 or max(map(len, paths)) <= _GOOD_NAME:
        return {}
    start, end = alike(paths), alike([path[::-1] for path in paths])
    folder = max(paths[0].rfind(separator, 0, start) for separator in "/\\:") + 1
    if max(map(len, paths)) - folder <= _GOOD_NAME:
        return {path: path[folder:] for path in paths}
    start = max(paths[0].rfind(separator, 0, start) for separator in "/\\:._-") + 1
    ending = paths[0][len(paths[0]) - end :]
    end -= min((ending.find(separator) for separator in "/\\._-" if separator in ending), default=end)
    before, after = "..." * (start > folder), "..." * bool(end)
    return {path: before + path[start : max(len(path) - end, start)] + after for path in paths}


def alike(texts: Sequence[str]) -> int:
    """How many characters all start with."""
    places = enumerate(zip(*texts, strict=False))
    return next((place for place, letters in places if len(set(letters)) > 1), min(map(len, texts)))
