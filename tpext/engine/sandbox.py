"""For SQL from strangers: queries that only read, and reach no file, extension or network."""

import json
from collections.abc import Collection, Iterator
from typing import Any

import duckdb

from tpext.errors import QueryError

# Other table functions read files, change settings or run SQL of their own, even from within a SELECT.
_TABLE_FUNCTIONS = frozenset(
    {
        "generate_series",
        "histogram",
        "histogram_values",
        "json_each",
        "json_tree",
        "range",
        "repeat",
        "unnest",
    }
)


def lock(connection: duckdb.DuckDBPyConnection) -> None:
    """Cannot be undone. Attached databases and `allowed_paths` stay readable."""
    connection.execute(
        "SET allowed_configs = ['preserve_insertion_order'];"  # the builder switches it for each kernel
        "SET allow_persistent_secrets = false; SET autoload_known_extensions = false;"
        "SET enable_external_access = false; SET lock_configuration = true"
    )


def check(cursor: duckdb.DuckDBPyConnection, sql: str, own_macros: Collection[str]) -> None:
    """Refuses a statement that could change what the next visitor sees."""
    if any(statement.type != duckdb.StatementType.SELECT for statement in cursor.extract_statements(sql)):
        raise QueryError("the sandbox runs only SELECT statements")
    [(text,)] = cursor.execute("SELECT json_serialize_sql($sql::VARCHAR)", {"sql": sql}).fetchall()
    try:
        tree = json.loads(text)
    except RecursionError:
        raise QueryError("the query is nested too deeply for the sandbox") from None
    if tree["error"]:
        raise QueryError(f"the sandbox cannot check this query: {tree['error_message']}")
    for name in _table_functions(tree):
        if name not in _TABLE_FUNCTIONS and name not in own_macros:
            raise QueryError(f"the sandbox does not allow the table function {name}")


def _table_functions(tree: Any) -> Iterator[str]:
    nodes = [tree]
    while nodes:
        node = nodes.pop()
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, dict):
            if node.get("type") == "TABLE_FUNCTION":
                yield node["function"].get("function_name", "").lower()
            nodes += node.values()
