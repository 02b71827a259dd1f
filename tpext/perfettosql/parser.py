"""SQLite's grammar, by sqlglot, with nothing rewritten on the way."""

import logging
from typing import Any, ClassVar

from sqlglot import TokenType, exp
from sqlglot.dialects.sqlite import SQLite
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parsers.sqlite import SQLiteParser

from tpext.base.errors import QueryError
from tpext.perfettosql.script import excerpt, refusal

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class _Parser(SQLiteParser):
    """Every call stays a name with arguments, since sqlglot's own nodes reorder and merge some."""

    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {"CAST": lambda self: self._parse_sqlite_cast()}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {"CASE": lambda self: self._parse_case()}
    NO_PAREN_FUNCTIONS: ClassVar[dict[Any, Any]] = {}
    CONCAT_OPERATORS: ClassVar[dict[TokenType, Any]] = SQLiteParser.CONCAT_OPERATORS | {
        TokenType.DARROW: lambda self, *operands: exp.Anonymous(this="->>", expressions=list(operands))
    }

    def _parse_expression(self) -> exp.Expr | None:
        """Keeps the text, which names a column that has no alias."""
        first = self._curr
        node = super()._parse_expression()
        if node is not None:
            node.meta["text"] = self.sql[first.start : self._prev.end + 1]
        return node

    def _parse_sqlite_cast(self) -> exp.Expr:
        """Any words may name a type, and their spelling decides what the cast does."""
        operand = self._parse_assignment()
        if not self._match(TokenType.ALIAS):
            self.raise_error("Expected AS")
        words = []
        while self._curr and self._curr.token_type not in (TokenType.L_PAREN, TokenType.R_PAREN):
            words.append(self._curr.text.upper())
            self._advance()
        if self._match(TokenType.L_PAREN, advance=False):
            self._parse_wrapped_csv(self._parse_number)
        return exp.Cast(this=operand, to=exp.var(" ".join(words)))


def parse(sql: str) -> exp.Expr:
    """One query, whose macros are expanded."""
    dialect = SQLite()
    try:
        node, *more = _Parser(dialect=dialect).parse(dialect.tokenize(sql), sql)
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        near = f"{detail.get('highlight') or ''}{detail.get('end_context') or ''}"
        raise QueryError(f"syntax error near {excerpt(near or sql)}") from None
    except SqlglotError:
        raise QueryError(f"a quote or comment is never closed in {excerpt(sql)}") from None
    if node is None or more:
        raise QueryError(f"expected one query, not {excerpt(sql) or 'nothing'}")
    for name in node.find_all(exp.Identifier):
        # Such a name is a string if no column has it.
        name.meta["is_double_quoted"] = name.quoted and sql[name.meta.get("start", 0)] == '"'
    return node


def unsupported(node: exp.Expr) -> QueryError:
    return refusal(excerpt(node.sql(dialect="sqlite")))


def refuse_clauses(node: exp.Expr, known: set[str]) -> None:
    """sqlglot also accepts other dialects' clauses. Ignoring one would change the answer."""
    for key, clause in node.args.items():
        if clause and key not in known:
            first = clause[0] if isinstance(clause, list) else clause
            raise unsupported(first if isinstance(first, exp.Expr) else node)
