"""The small inputs of ../shared/faults, each with a query and its right rows."""

import json

import pytest
from helpers import SHARED, load, needs_shared, rows

FOLDER = SHARED / "faults"
AREAS = ("producers", "webgpu", "verdicts", "results", "replay", "advice", "ranks", "graphics")
FAULTS = json.loads((FOLDER / "expected.json").read_text()) if SHARED.is_dir() else []


@needs_shared
@pytest.mark.parametrize("fault", [one for one in FAULTS if one["area"] in AREAS], ids=lambda fault: fault["file"])
def test_fault(fault):
    with load(FOLDER / fault["file"]) as trace:
        assert [list(row) for row in rows(trace, fault["sql"])] == fault["rows"], fault["why"]
