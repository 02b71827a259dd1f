"""SQL as text: the one lexer, for DuckDB's SQL and PerfettoSQL alike, and the writing of names and values.

A quote or comment that is never closed runs to the end, since a shell asks about text that is still being typed.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

Value = str | int | float | bool | None

# Comments, strings and quoted names. Each form starts with a plain character, which lets `re` skip to the next.
_OPAQUE = re.compile(
    r"--[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
    r"|'(?<=\b[eE]')(?:[^'\\]|\\.|'')*(?:'|\Z)|'(?:[^']|'')*(?:'|\Z)|\$((?:[A-Za-z_]\w*)?\$)[\s\S]*?(?:\$\1|\Z)"
    r"""|"(?:[^"]|"")*(?:"|\Z)|`[^`]*(?:`|\Z)"""
)
_KINDS = {"-": "comment", "/": "comment", "'": "string", "$": "string", '"': "name", "`": "name"}
_TOKEN = re.compile(rf"{_OPAQUE.pattern}|(?P<word>\$?\w+)|(?P<sign>\S)")
_PARAMETER = re.compile(r"\$(\w+)")


class Token(NamedTuple):
    kind: str  # word, name (in quotes), string or sign
    text: str  # in lower case, without its quotes
    start: int
    end: int

    @property
    def keyword(self) -> str:
        """Its text, unless quotes make that a name or a value."""
        return self.text if self.kind in ("word", "sign") else ""


def tokens(sql: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(sql):
        if (kind := match.lastgroup or _KINDS[match[0][0]]) != "comment":
            text = match[0][1:-1] if kind in ("name", "string") else match[0]
            yield Token(kind, text.lower(), *match.span())


def is_one_query(sql: str) -> bool:
    """Whether it is a single SELECT, which may be run again."""
    words = [token.keyword for token in tokens(sql)]
    is_query = len(statements(sql)) == 1 and words[0] in ("select", "from", "with")
    return is_query and not {"insert", "update", "delete", "copy", "merge"}.intersection(words)


def masked(sql: str) -> str:
    """The same length of text, with comments blanked and everything in quotes turned into `?`."""
    return _OPAQUE.sub(lambda match: (" " if match[0][0] in "-/" else "?") * len(match[0]), sql)


def without_comments(sql: str) -> str:
    return _OPAQUE.sub(lambda match: " " if match[0][0] in "-/" else match[0], sql)


def comment_lines(sql: str) -> Iterator[tuple[int, str]]:
    """Each `--` comment that has a line to itself, with that line's number."""
    number, counted = 1, 0
    for match in _OPAQUE.finditer(sql):
        start = match.start()
        if match[0].startswith("--") and not sql[sql.rfind("\n", 0, start) + 1 : start].strip():
            number, counted = number + sql.count("\n", counted, start), start
            yield number, match[0].rstrip()


def is_complete(sql: str) -> bool:
    """Whether the text ends with the semicolon of a statement."""
    return masked(sql).rstrip().endswith(";")


def statements(sql: str) -> list[str]:
    """Each statement with the comments before it, and without its semicolon."""
    found, start = [], 0
    for piece in masked(sql).split(";"):
        if piece.strip():
            found.append(sql[start : start + len(piece)].strip())
        start += len(piece) + 1
    return found


def parameters(sql: str) -> set[str]:
    """The names that follow a `$`."""
    return {name for name in _PARAMETER.findall(masked(sql)) if not name.isdigit()}


def substitute(sql: str, texts: Mapping[str, str]) -> str:
    """Pastes text in for each `$name` that `texts` has."""
    pieces, done = [], 0
    for match in _PARAMETER.finditer(masked(sql)):
        if match[1] in texts:
            pieces += [sql[done : match.start()], texts[match[1]]]
            done = match.end()
    return "".join(pieces) + sql[done:]


def literal(value: Value) -> str:
    if isinstance(value, str):
        text = value.encode(errors="replace").decode().replace("'", "''")
        return "('" + text.replace("\0", "' || chr(0) || '") + "')" if "\0" in text else f"'{text}'"
    if isinstance(value, float):
        return f"'{value!r}'::DOUBLE"
    return "NULL" if value is None else str(value)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
