"""What programs may rely on. A release may add to public_surface.txt, and never takes a line out.

`python tests/test_public_surface.py` adds what is new.
"""

import inspect
from pathlib import Path

import pyarrow as pa
from helpers import FIXTURES, load

import tpext
from tpext.build import contract
from tpext.cli import COMMANDS, command_parser
from tpext.options import Limits
from tpext.query.library import Library
from tpext.query.script import all_parameters

PINNED = Path(__file__).with_name("public_surface.txt")


def python_surface():
    members = {name: getattr(tpext, name) for name in tpext.__all__}
    members |= {f"Trace.{name}": member for name, member in vars(tpext.Trace).items() if not name.startswith("_")}
    for name, member in members.items():
        yield f"python {name}"
        for parameter in inspect.signature(member).parameters.values() if inspect.isfunction(member) else ():
            if parameter.name != "self":
                yield f"python {name}({parameter.replace(annotation=parameter.empty)})"


def surface():
    yield from python_surface()
    yield from (f"limit {name}" for name in vars(Limits()))
    for command in COMMANDS:
        for action in command_parser(command)._actions:
            for flag in action.option_strings or [action.metavar]:
                yield from (f"command {command} {flag} {choice}".strip() for choice in action.choices or [""])
    for table in contract.public_tables().values():
        yield from (f"table {table.name}.{column.name} {column.sql_type}" for column in table.columns)
    library = Library()
    for name in library.names():
        yield from (f"analysis {name}.{column}" for column in library.get(name).columns)
        yield from (f"analysis {name} ${parameter}" for parameter in all_parameters(library.get(name), library))


def test_nothing_public_has_gone_and_all_that_is_public_is_pinned():
    pinned, current = set(PINNED.read_text().splitlines()), set(surface())
    assert sorted(pinned - current) == [], "this would break programs"
    assert sorted(current - pinned) == [], "new and public for good: run `python tests/test_public_surface.py`"


def test_tables_have_their_contracts_columns_and_types():
    types = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "VARCHAR": pa.string(), "BOOLEAN": pa.bool_()}
    with load(FIXTURES / "perfetto_multistream.pftrace") as trace:
        for table in contract.public_tables().values():
            expected = pa.schema((column.name, types[column.sql_type]) for column in table.columns)
            assert trace.table(table.name).schema == expected, table.name


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*PINNED.read_text().splitlines(), *surface()})))
