"""Runs the plain-file cases under tests/cases/.

A case is a comment, then sections:
    --- input NAME            a file. Several are merged. NAME.textproto is Perfetto protobuf text, NAME.sqlite is
                              SQL that makes a database, and NAME.xplane is an XLA profile as JSON.
    --- use PATH              a file under tests/cases/ or the repository's root, shared by several cases
    --- query [name=value]    an analysis or SQL, with parameters
    --- rows                  CSV, no header; NULL is empty, and reals are rounded to 4 places
`query` and `rows` may repeat.
"""

import csv
import re
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, load, rows
from inputs import content

from tpext.cli.terminal.flags import parameter_value

CASES = Path(__file__).parents[1] / "cases"


def cell(value):
    if isinstance(value, float):
        return f"{round(value, 4) + 0:.4f}".rstrip("0").rstrip(".")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


@pytest.mark.parametrize("path", sorted(CASES.rglob("*.case")), ids=lambda path: str(path.relative_to(CASES))[:-5])
def test_case(path):
    sections = re.findall(r"^--- (\w+) ?(.*)\n((?:(?!--- ).*\n)*)", path.read_text("utf-8"), re.M)
    inputs = [content(name, body.encode()) for kind, name, body in sections if kind == "input"]
    for name in (name for kind, name, _ in sections if kind == "use"):
        inputs.append(content(name, (CASES / name if (CASES / name).exists() else ROOT / name).read_bytes()))
    queries = [(words, body) for kind, words, body in sections if kind == "query"]
    answers = [body for kind, _, body in sections if kind == "rows"]
    assert queries
    with load(inputs, merge=True) as trace:
        for (words, query), answer in zip(queries, answers, strict=True):
            pairs = (word.split("=", 1) for word in shlex.split(words))
            found = rows(trace, query, **{name: parameter_value(value) for name, value in pairs})
            expected = [row for row in csv.reader(answer.splitlines()) if row and not row[0].startswith("#")]
            assert [list(map(cell, row)) for row in found] == expected, query
