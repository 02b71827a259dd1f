"""For SQL from strangers: queries that only read, and reach no file, extension or network.

Whatever is not listed here is refused, so a new kind of statement in a later DuckDB is too.
"""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from tpext.base.errors import QueryError
from tpext.query import tree

if TYPE_CHECKING:
    import duckdb

_ONLY_SELECT = "the sandbox runs only SELECT statements"


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The `type` of each node that is no expression.
_NODES = _listed("""
    SELECT_NODE SET_OPERATION_NODE RECURSIVE_CTE_NODE CTE_NODE
    BASE_TABLE EMPTY EXPRESSION_LIST JOIN PIVOT SHOW_REF SUBQUERY TABLE_FUNCTION
    DISTINCT_MODIFIER LIMIT_MODIFIER LIMIT_PERCENT_MODIFIER ORDER_MODIFIER ORDER_DEFAULT ASCENDING DESCENDING""")
_EXPRESSIONS = _listed("""
    BETWEEN CASE CAST COLLATE COLUMN_REF COMPARISON CONJUNCTION CONSTANT FUNCTION LAMBDA LAMBDA_REF OPERATOR
    PARAMETER POSITIONAL_REFERENCE STAR SUBQUERY TYPE WINDOW""")
# Other table functions read files, change settings or run SQL of their own, even from within a SELECT.
_TABLE_FUNCTIONS = _listed("generate_series histogram histogram_values json_each json_tree range repeat unnest")
# Of the functions that DuckDB says have side effects, those whose effects end with the query.
_HARMLESS_EFFECTS = _listed("""
    current_connection_id current_query current_query_id current_transaction_id error gen_random_uuid random setseed
    sleep_ms stats uuid uuidv4 uuidv7 vector_type""")
# It has no side effect by DuckDB's account, but binds any statement that it is given as text.
_BINDS_TEXT = "json_serialize_plan"

_functions: set[str] = set()  # the same in every database, and slow to list


def lock(connection: "duckdb.DuckDBPyConnection", *settable: str) -> None:
    """Cannot be undone. Attached databases and `allowed_directories` stay readable."""
    connection.execute(
        f"SET allowed_configs = {list(settable)};"
        "SET allow_persistent_secrets = false; SET autoload_known_extensions = false;"
        "SET enable_external_access = false; SET lock_configuration = true"
    )


def check(cursor: "duckdb.DuckDBPyConnection", sql: str, own_macros: Collection[str]) -> None:
    """Refuses a statement that could change what the next visitor sees."""
    try:
        statements = tree.parse(cursor, sql)
    except tree.NoTree as cause:
        is_other = "Only SELECT" in str(cause)
        raise QueryError(_ONLY_SELECT if is_other else f"the sandbox cannot check this query: {cause}") from None
    for node in _nodes(statements):
        if "class" in node:
            name = node.get("function_name", "").lower()
            if node["class"] not in _EXPRESSIONS:
                raise QueryError(f"the sandbox does not allow an expression of the kind {node['class']}")
            if name and name not in _allowed_functions(cursor) and name not in own_macros:
                raise QueryError(f"the sandbox has no function {name}")
        elif isinstance(kind := node.get("type"), str) and kind not in _NODES:
            raise QueryError(f"{_ONLY_SELECT}, and this one holds {kind.removesuffix('_QUERY_NODE')}")
        elif kind == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "").lower()
            if name not in _TABLE_FUNCTIONS and name not in own_macros:
                raise QueryError(f"the sandbox does not allow the table function {name}")


def _allowed_functions(cursor: "duckdb.DuckDBPyConnection") -> set[str]:
    if not _functions:
        rows = cursor.execute(
            "SELECT lower(function_name) FROM duckdb_functions() WHERE internal AND function_type <> 'pragma' "
            "GROUP BY ALL HAVING NOT coalesce(bool_or(has_side_effects), false)"
        ).fetchall()
        _functions.update({name for (name,) in rows} - {_BINDS_TEXT} | _HARMLESS_EFFECTS)
    return _functions


def _nodes(root: Any) -> Iterator[tree.Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            yield node
            waiting += node.values()
