"""Analyses: one SQL file a question, with a header that says what it takes and gives."""

import os
import re
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tpext.base.errors import QueryError
from tpext.base.resources import SQL
from tpext.base.sqltext import identifier
from tpext.base.text import decode_text, did_you_mean

_STOCK_FOLDERS = ("analyses", "parts", "findings", "checks")
_HEADER = re.compile(r"(?:[ \t]*(?:--.*)?\n)*")
_ENTRY = re.compile(
    r"^-- *(question|row|param|column|needs|limit|minor|native|when)"
    r"(?: (\w+)(?: \(([\w|]+)\))?(?: = ('[^']*'|[^:\n]*))?)?(?:: *(.*))?$"
    r"((?:\n--  +.*)*)",
    re.M,
)


class Parameter(NamedTuple):
    default: str | None  # an SQL expression
    meaning: str
    choices: tuple[str, ...] = ()


class ResultColumn(NamedTuple):
    unit: str | None
    meaning: str


@dataclass
class Analysis:
    """A query with its header. SQL typed by a user is one with no name."""

    name: str
    sql: str
    file: str = ""  # where it was read from, for messages
    question: str = ""
    row: str = ""
    parameters: dict[str, Parameter] = field(default_factory=dict)
    columns: dict[str, ResultColumn] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)  # rows of `capability`
    limits: list[str] = field(default_factory=list)
    minor: tuple[str, ...] = ()  # the columns that a narrow table leaves out, in that order
    # A routine of the native core that its rows go through, then the tables that this also takes.
    native: tuple[str, ...] = ()
    # As a part of a union, it is left out if this table of the model is empty.
    when: str = ""
    is_ours: bool = False  # for a query of tpext's own that is no file of the library

    @property
    def compares_traces(self) -> bool:
        """Whether it sees all traces at once, as a header says by declaring the column `trace`."""
        return "trace" in self.columns


def parse(name: str, text: str, file: str = "") -> Analysis:
    """Reads the header. A line indented after its dashes continues the one above."""
    analysis = Analysis(name, text, file)
    header = _HEADER.match(text)
    for key, subject, unit, default, first, more in _ENTRY.findall(header[0] if header else ""):
        words = " ".join((first + more.replace("\n--", "")).split())
        if key == "param" and subject:
            choices = tuple(unit.split("|")) if "|" in unit else ()
            analysis.parameters[subject] = Parameter(default.strip() or None, words, choices)
        elif key == "column" and subject:
            analysis.columns[subject] = ResultColumn(unit or None, words)
        elif key == "needs":
            analysis.needs += words.replace(",", " ").split()
        elif key == "minor":
            analysis.minor += tuple(words.replace(",", " ").split())
        elif key == "native":
            analysis.native = tuple(words.split())
        elif key == "limit":
            analysis.limits.append(words)
        elif key in ("question", "row", "when"):
            setattr(analysis, key, words)
    return analysis


def read_sql(path: Path) -> str:
    """A .sql file's text, however an editor saved it."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise QueryError(f"{path}: {(error.strerror or str(error)).lower()}") from None
    return decode_sql(str(path), content)


def decode_sql(name: str, content: bytes) -> str:
    try:
        text = decode_text(content, "strict")
    except UnicodeDecodeError as error:
        raise QueryError(f"{name}: not SQL in UTF-8 or UTF-16 (byte {error.start})") from None
    # Text from a web page has no-break spaces. DuckDB takes them, and so must the header.
    return re.sub(r"(?m)^[ \t\xa0]*--.*", lambda line: line[0].replace("\xa0", " "), text)


def union_of(parts: Iterable[str]) -> str:
    return "\nUNION ALL BY NAME\n".join(f"SELECT * FROM {identifier(part)}" for part in parts)


class Library:
    """The stock analyses, then those in `TPEXT_LIBRARY` and in `folders`. A later one replaces an earlier."""

    def __init__(self, folders: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.paths: dict[str, Path] = {}
        self.advice: dict[str, Path] = {}
        self._parsed: dict[str, Analysis] = {}
        self._folders = list(folders)
        shared = filter(None, os.environ.get("TPEXT_LIBRARY", "").split(os.pathsep))
        for folder in (SQL, *(SQL / name for name in _STOCK_FOLDERS), *shared, *self._folders):
            if not os.path.isdir(folder):
                raise QueryError(f"{os.fsdecode(folder)}: no such library folder")
            self.paths |= {path.stem.lower(): path for path in sorted(Path(folder).glob("*.sql"))}
            self.advice |= {path.stem.lower(): path for path in sorted(Path(folder).glob("advice/*.sql"))}
        self._unions = {name[: mark.start()] for name in self.paths for mark in re.finditer("(?=__)", name)}

    def names(self) -> list[str]:
        """Those for users. A leading underscore marks a file that only other analyses read."""
        return sorted(name for name in self.paths if not name.startswith("_"))

    def get(self, name: str) -> Analysis:
        if name not in self._parsed:
            self._parsed.setdefault(name, parse(name, self._text(name), str(self.paths.get(name, ""))))
        return self._parsed[name]

    def including(self, folder: str | None) -> "Library":
        """The same with a command's own queries, from a folder under sql/commands/."""
        return Library([*self._folders, SQL / "commands" / folder]) if folder else self

    def replacing(self, analyses: Iterable[Analysis]) -> "Library":
        """A copy in which these take the places of their namesakes."""
        other = copy(self)
        other._parsed = self._parsed | {analysis.name: analysis for analysis in analyses}
        return other

    def holds(self, analysis: Analysis) -> bool:
        return self._parsed.get(analysis.name) is analysis

    def is_stock(self, analysis: Analysis) -> bool:
        path = self.paths.get(analysis.name) if self.holds(analysis) else None
        return analysis.is_ours or (path is not None and path.is_relative_to(SQL))

    def has(self, name: str) -> bool:
        return name in self.paths or name in self._unions

    def parts(self, name: str) -> list[str]:
        """A name with no file of its own is the union of the files `name__part`."""
        return [] if name in self.paths else sorted(part for part in self.paths if part.startswith(f"{name}__"))

    def _text(self, name: str) -> str:
        return read_sql(self.paths[name]) if name in self.paths else union_of(self.parts(name))

    def find(self, query: str | os.PathLike[str], is_trusted: bool = True) -> Analysis:
        """An analysis by its bare name, else a file, else SQL text. Text that is not trusted names no file."""
        text = os.fsdecode(query)
        if isinstance(query, str) and text.lower() in self.paths:
            return self.get(text.lower())
        if not isinstance(query, str) or (is_trusted and os.path.exists(text) and not os.path.isdir(text)):
            if not (sql := read_sql(Path(text))).strip():
                raise QueryError(f"{text}: the file is empty")
            return parse(Path(text).stem.lower(), sql, text)
        name = text.strip().lower().removesuffix(".sql")
        if name in self.paths:
            return self.get(name)
        if not text.strip():
            raise QueryError("the query is empty")
        if re.fullmatch(r"[\w./\\:~-]+|[^\n'\"]*\.sql", text.strip()):
            raise QueryError(f"{text}: no such file or stock query{did_you_mean(name, self.names())}")
        return parse("", text)
