"""The commands and the SQL that a report prints, each of which runs as it is pasted."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tpext.base.sqltext import literal, statements, substitute
from tpext.output.report.panels import ARGUMENTS
from tpext.query.library import Library
from tpext.query.script import bases
from tpext.traces.storage import without_secrets

# Panels that list the rows of their analysis in another order.
_ORDERS = {"collectives": "skew_dur DESC"}


class Given(NamedTuple):
    """The command line that asked for the report."""

    traces: Sequence[str]
    flags: Sequence[str]  # those that change how traces are loaded

    def words(self, only: Sequence[str] | None = None) -> str:
        """Shell words that load these traces. One that is no file of its own needs all that was given."""
        stands_alone = only and all(map(os.path.isfile, only)) and "--offset" not in self.flags
        paths = only if only and stands_alone else map(without_secrets, self.traces)
        return shlex.join(
            [*(f"./{path}" if path.startswith("-") and path != "-" else path for path in paths), *self.flags]
        )


def queries(
    library: Library, given: Given, paths: Sequence[str], drawn: Mapping[str, Any]
) -> dict[str, dict[str, str | None]]:
    """Each panel's command and SQL. `drawn` has the timeline's arguments."""
    found: dict[str, dict[str, str | None]] = {}
    for name in (*ARGUMENTS, "diagnose", "stragglers", "collectives", "timeline"):
        arguments = drawn if name == "timeline" else ARGUMENTS.get(name, {})
        if _is_own(library, name):
            found[name] = {"command": f"tpext repl {given.words()}", "sql": _standing_alone(library, name, arguments)}
        else:
            flags = "".join(f" --param {key}={value}" for key, value in arguments.items())
            sql = substitute(library.get(name).sql, {key: literal(value) for key, value in arguments.items()})
            # A narrow table leaves columns out, and among them may be the one that the panel goes by.
            flags += " --wide" * (name != "diagnose")
            query = shlex.quote(f"SELECT * FROM {name} ORDER BY {_ORDERS[name]}") if name in _ORDERS else name
            found[name] = {"command": f"tpext query {query}{flags} {given.words()}", "sql": sql}
    is_pair = len(given.traces) == 2 or all(map(os.path.isfile, paths))
    return found | {"changes": {"command": f"tpext diff {given.words(paths)}" if is_pair else None, "sql": None}}


def _is_own(library: Library, name: str) -> bool:
    """Whether only the report knows this query."""
    return name in library.paths and library.paths[name].parent.name == "report"


def _standing_alone(library: Library, name: str, arguments: Mapping[str, Any]) -> str:
    """With the report's own queries pasted in, and its arguments as defaults."""
    head = "".join(f"-- param {key} = {literal(value)}\n" for key, value in arguments.items())
    analysis = library.get(name)
    own = [base for base in bases(analysis, library).values() if _is_own(library, base.name)]
    if not own:
        return head + analysis.sql
    parts = ",\n".join(f"{part.name} AS (\n{statements(part.sql)[0].strip()}\n)" for part in (*own, analysis))
    return f"{head}WITH {parts}\nFROM {name};\n"
