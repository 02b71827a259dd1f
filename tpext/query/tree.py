"""DuckDB's own parse tree of a query."""

import json
import threading
from functools import cache
from typing import TYPE_CHECKING, Any

from tpext.sqltext import literal

if TYPE_CHECKING:
    import duckdb

Node = dict[str, Any]

_lock = threading.Lock()


class NoTree(Exception):
    """The text is no query, or has a syntax error. DuckDB gives trees only of queries."""


@cache
def _parser() -> "duckdb.DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


def ask_parser(query: str) -> list[tuple[Any, ...]]:
    """Runs a query about SQL itself, in an empty database that all traces share."""
    with _lock:
        return _parser().execute(query).fetchall()


def parse(sql: str) -> list[Node]:
    """A tree for each statement."""
    [(text,)] = ask_parser(f"SELECT json_serialize_sql({literal(sql)}, skip_null := true, skip_empty := true)")
    try:
        parsed = json.loads(text)
    except RecursionError:
        raise NoTree("it is nested too deeply") from None
    if parsed["error"]:
        raise NoTree(parsed["error_message"])
    return list(parsed.get("statements", ()))
