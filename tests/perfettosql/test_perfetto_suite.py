"""Perfetto's own diff tests, with their queries unchanged.

They are Perfetto's to publish, so they are not here. TPEXT_PERFETTO_SUITE names a folder that holds
NAME.trace, NAME.sql and NAME.csv for each.
"""

import os
from pathlib import Path

import pytest
from helpers import load

FOLDER = os.environ.get("TPEXT_PERFETTO_SUITE")
CASES = sorted(Path(FOLDER).glob("*.sql")) if FOLDER else []


def cell(value):
    if isinstance(value, str | None):
        return '"[NULL]"' if value is None else f'"{value}"'
    return f"{value:f}" if isinstance(value, float) else str(value)


@pytest.mark.filterwarnings("ignore::tpext.TraceWarning")
@pytest.mark.parametrize("path", CASES, ids=[path.stem for path in CASES])
def test_gives_perfettos_output(path):
    with load(path.with_suffix(".trace"), dialect="perfetto", align=False) as trace:
        table = trace.query(path)
    lines = [table.column_names, *zip(*(column.to_pylist() for column in table.columns), strict=True)]
    found = "\n".join(",".join(map(cell, line)) for line in lines)
    assert found.splitlines() == path.with_suffix(".csv").read_text("utf-8").strip().splitlines()
