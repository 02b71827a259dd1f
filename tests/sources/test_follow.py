"""The routine that matches one sequence against another."""

import oracles
from hypothesis import given, settings
from hypothesis import strategies as st

from tpext.decode import core
from tpext.decode.frame import ColumnType


def matches(decoder, rows):
    columns = [("id", ColumnType.INT, list(range(len(rows))))]
    columns += [(name, ColumnType.INT, [row[i] for row in rows]) for i, name in enumerate(("is_item", "key", "ts"))]
    return decoder.follow(decoder.frame(columns)).values("match_id")


def test_candidates_may_be_skipped_and_those_at_one_time_taken_in_any_order():
    candidates = [(0, 0, 1), (0, 1, 2), (0, 2, 2), (0, 0, 3)]
    items = [(1, key, None) for key in (2, 1, 0, 0)]
    assert matches(core, candidates + items)[4:] == [2, 1, 3, None]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-1, 4), st.none() | st.integers(-3, 3))))
def test_equals_the_oracle(rows):
    assert matches(core, rows) == matches(oracles, rows)
