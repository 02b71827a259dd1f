"""What one statement reads: by DuckDB's parse tree, or by its tokens where DuckDB gives no tree."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from tpext.base import sqltext
from tpext.query import tree

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Cursor

_BEFORE_TABLE = frozenset({"from", "join", "using", "pivot", "unpivot", "describe", "summarize", "table", "copy"})
_AFTER_TABLES = frozenset(
    {"select", "values", "where", "group", "having", "window", "qualify", "order", "limit", "set", "returning"}
)
_KEYWORDS = _BEFORE_TABLE | _AFTER_TABLES | {"with", "recursive"}
_FROM_IN_ARGUMENTS = frozenset({"extract", "substring", "trim", "overlay"})
_MACRO_CALL = re.compile(r"\b(_\w+)\(")


class Names(NamedTuple):
    """All in lower case."""

    # Unqualified tables that are not its own CTEs, in order. These may be analyses.
    tables: tuple[str, ...]
    # Whatever may be a table or macro of the model.
    all: frozenset[str]
    # The columns that it reads and does not define itself.
    columns: frozenset[str]
    # Its CTEs, at any depth.
    ctes: frozenset[str]


def read_by(cursor: "Cursor", sql: str) -> Names:
    try:
        return _from_tree(tree.parse(cursor, sql))
    except tree.NoTree:
        return scan(sql)


def read_by_stock(sql: str) -> Names:
    """The same for one of our own queries, without the cost of a tree. A test holds the two equal on each."""
    found = scan(sql)
    return found._replace(all=frozenset((*found.tables, *_MACRO_CALL.findall(sqltext.masked(sql)))))


def _from_tree(root: Any) -> Names:
    tables: dict[str, None] = {}
    others: set[str] = set()
    columns: set[str] = set()
    defined: set[str] = set()
    own: set[str] = set()
    waiting: list[tuple[Any, frozenset[str]]] = [(root, frozenset())]
    while waiting:
        node, ctes = waiting.pop()
        if isinstance(node, list):
            waiting += [(item, ctes) for item in reversed(node) if isinstance(item, dict | list)]
            continue
        kind = node.get("type")
        if kind == "BASE_TABLE":
            *qualifiers, name = (part.lower() for part in node["qualified_name"]["path"])
            if qualifiers:
                others.add(name)
            elif name not in ctes:
                tables[name] = None
        elif kind == "TABLE_FUNCTION":
            tables |= dict.fromkeys(name for name in _named_in_arguments(node["function"]) if name not in ctes)
        elif kind == "RECURSIVE_CTE_NODE":
            ctes |= {node["cte_name"].lower()}
        elif kind == "FUNCTION":
            others.add(node["function_name"].lower())
        column = node["column_names"][-1].lower() if kind == "COLUMN_REF" else ""
        columns.update(map(str.lower, (column, *node.get("using_columns", ()), *node.get("exclude_list", ()))))
        defined.update(map(str.lower, (*node.get("aliases", ()), *node.get("column_name_alias", ()))))
        if "class" in node and (alias := node.get("alias", "").lower()) != column:
            defined.add(alias)
        inner = []
        for cte in node.get("cte_map", {}).get("map", ()):  # each sees those before it
            inner.append((cte["value"], ctes))
            ctes |= {cte["key"].lower()}
            own.add(cte["key"].lower())
        inner += [(child, ctes) for key, child in node.items() if isinstance(child, dict | list) and key != "cte_map"]
        waiting += reversed(inner)
    return Names(tuple(tables), frozenset((*tables, *others)), frozenset(columns - defined), frozenset(own))


def _named_in_arguments(function: tree.Node) -> list[str]:
    """`query_table`, `histogram` and macros take a table by its name, and `query` takes SQL."""
    names: list[str] = []
    waiting = [function]
    while waiting:
        node = waiting.pop()
        waiting += [argument["expression"] for argument in node.get("arguments", ())]
        if node.get("literal", {}).get("kind") == "STRING":
            text = node["literal"].get("text", "")
            names += scan(text).tables if function.get("function_name") == "query" else [text.lower()]
        elif function.get("function_name") in ("query_table", "histogram", "histogram_values"):
            names += [name.lower() for name in node.get("column_names", ())]
    return names


class _Bracket:
    """What is known inside one pair of brackets."""

    def __init__(self, before: str = "", defines: str = "") -> None:
        self.before = before  # the word in front of it
        self.defines = defines  # the CTE whose query it holds
        self.ctes: set[str] = set()
        self.next_cte = ""
        self.clause = ""  # with, recursive, from, arguments (of a table function), or none of these


@lru_cache(maxsize=512)
def scan(sql: str) -> Names:
    """The same from tokens alone, for a statement like CREATE, for PerfettoSQL, and for unfinished text."""
    tokens = list(sqltext.tokens(sql))
    keywords = [";", *(token.keyword for token in tokens), ""]
    tables: dict[str, None] = {}
    brackets = [_Bracket()]
    own: set[str] = set()
    wants_table = is_table_function = False
    for token, before, word, after in zip(tokens, keywords, keywords[1:], keywords[2:], strict=False):
        here = brackets[-1]
        word = "describe" if before == ";" and word in ("desc", "show") else word
        word = "" if word in ("pivot", "unpivot") and here.clause == "from" and not wants_table else word
        is_name = token.kind in ("word", "name") and word not in _KEYWORDS
        is_argument = token.kind == "string" and here.clause == "arguments"
        if (is_argument and before in ("(", ",")) or (wants_table and is_name and after not in ("(", ".")):
            if not any(token.text in bracket.ctes for bracket in brackets):
                tables[token.text] = None
        elif word == "(":
            brackets.append(_Bracket(before, here.next_cte if before in ("as", "materialized") else ""))
            brackets[-1].clause = "arguments" if is_table_function else ""
            if wants_table and before != "using":
                brackets[-1].clause = "from"
                continue
        elif word == ";":
            brackets = [_Bracket()]
        elif word == ")" and len(brackets) > 1:
            brackets[-2].ctes.add(brackets.pop().defines)
        elif word in ("with", "recursive") or word in _AFTER_TABLES:
            here.clause, here.next_cte = "" if word in _AFTER_TABLES else word, ""
        elif is_name and here.clause in ("with", "recursive") and before in ("with", "recursive", ","):
            here.next_cte = token.text
            own.add(token.text)
            here.ctes.update([token.text] if here.clause == "recursive" else ())
        elif word == "from" and (before == "distinct" or here.before in _FROM_IN_ARGUMENTS):
            word = ""
        elif word in _BEFORE_TABLE and after != "key":
            here.clause, here.next_cte = "from" if word in ("from", "join") else here.clause, ""
        is_table_function = wants_table and is_name
        wants_table = (word in _BEFORE_TABLE and after != "key") or (word == "," and brackets[-1].clause == "from")
    words = frozenset(token.text for token in tokens if token.kind in ("word", "name"))
    return Names(tuple(tables), words | tables.keys(), words, frozenset(own))
