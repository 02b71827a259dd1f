"""DuckDB's own parse tree of a query."""

import json
from typing import TYPE_CHECKING, Any

from tpext.base.sqltext import literal

if TYPE_CHECKING:
    import duckdb

Node = dict[str, Any]


class NoTree(Exception):
    """The text is no query, or has a syntax error. DuckDB gives trees only of queries."""


def parse(cursor: "duckdb.DuckDBPyConnection", sql: str) -> list[Node]:
    """A tree for each statement."""
    query = f"SELECT system.main.json_serialize_sql({literal(sql)}, skip_null := true, skip_empty := true)"
    [(text,)] = cursor.execute(query).fetchall()
    try:
        parsed = json.loads(text)
    except RecursionError:
        raise NoTree("it is nested too deeply") from None
    if parsed["error"]:
        raise NoTree(parsed["error_message"])
    return list(parsed.get("statements", ()))
