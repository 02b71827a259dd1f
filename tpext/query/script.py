"""From an analysis and its arguments to statements that DuckDB runs."""

import hashlib
import re
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.base.resources import SQL
from tpext.base.text import did_you_mean
from tpext.query import embedding, names, sections
from tpext.query.library import Analysis, Library, Parameter, union_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Cursor

# The result of a statement that has none.
NO_ROWS = "SELECT true AS done WHERE false"

_LONG = 6000

# Whether a table of the model is known to have no rows.
IsEmpty = Callable[[str], bool]


_NEW_MACRO = re.compile(r"\b(?:macro|function)\s+(extract_arg)\b", re.I)


class Statement(NamedTuple):
    sql: str
    arguments: dict[str, Any]
    reads: frozenset[str]  # what must be built for it, among other names
    inputs: tuple["Computed", ...] = ()
    # A stock analysis so long that planning it twice, for its columns and for its rows, costs more than keeping these.
    is_long: bool = False


class Computed(NamedTuple):
    """A part with `-- native:`. It is computed once for its arguments, and read as the view `private.NAME`."""

    name: str  # the same for the same rows
    statement: Statement
    routine: str
    others: tuple["Computed | str", ...]  # a name is that of a native step
    script: "AnalysisScript"  # whose arguments and library a routine of tpext/replay/ goes by


class _Pasted:
    """The analyses under one statement, each after those that it reads."""

    def __init__(self, is_empty: IsEmpty | None) -> None:
        self.is_empty = is_empty
        self.ctes: dict[str, str] = {}
        self.reads: set[str] = set()
        self.inputs: list[Computed] = []


class Script:
    """Statements in DuckDB's SQL that read only tables. The last one gives the result."""

    def __init__(self, sql: str, needs: Sequence[str] = ()) -> None:
        self.texts, self.needs = sqltext.statements(sql) or [NO_ROWS], needs
        self._names: dict[str, names.Names] = {}

    def statement(
        self, text: str, cursor: "Cursor", model_names: Container[str], is_empty: IsEmpty | None = None
    ) -> Statement:
        """One of `texts`, ready to run on `cursor` once those before it have."""
        return Statement(text, {}, self._read_by(cursor, text).all)

    def _read_by(self, cursor: "Cursor", sql: str) -> names.Names:
        """Parses a text once, though the script may run on thousands of traces."""
        if sql not in self._names:
            self._names[sql] = names.read_by(cursor, sql)
        return self._names[sql]


class AnalysisScript(Script):
    """Statements that take arguments and may read analyses, which are pasted in as CTEs.

    An argument reaches every analysis that takes it.
    """

    def __init__(self, analysis: Analysis, library: Library, arguments: Mapping[str, Any]) -> None:
        self.analysis, self.library, self.arguments = analysis, library, arguments
        declared = all_parameters(analysis, library)
        sql, self._defaults = _applied(analysis, declared, arguments)
        super().__init__(sql, analysis.needs)
        self._bases: dict[str, tuple[Analysis, str, dict[str, str]]] = {}
        self._computed: dict[str, Computed] = {}
        if undeclared := arguments.keys() - declared.keys():
            texts = (one.sql for one in (analysis, *bases(analysis, library).values()))
            check_arguments(
                analysis, {*declared, *(name for text in texts for name in sqltext.parameters(text))}, undeclared
            )

    @property
    def compares_traces(self) -> bool:
        return any(one.compares_traces for one in (self.analysis, *bases(self.analysis, self.library).values()))

    def reads(self, name: str) -> bool:
        """Whether this analysis lies somewhere under the script."""
        return name in bases(self.analysis, self.library)

    def reads_column(self, cursor: "Cursor", name: str) -> bool:
        return any(name in self._read_by(cursor, embedding.split(text).query).columns for text in self.texts)

    def statement(
        self, text: str, cursor: "Cursor", model_names: Container[str], is_empty: IsEmpty | None = None
    ) -> Statement:
        is_stock = self.library.is_stock(self.analysis)
        own_tables = tuple if is_stock else lambda: _own_tables(cursor, model_names)
        statement = self._statement(text, self.analysis, self._defaults, cursor, own_tables, is_empty)
        path = self.library.paths.get(self.analysis.name) if is_stock and len(statement.sql) > _LONG else None
        is_long = path is not None and (path.parent == SQL / "analyses" or path.stem == "_diagnosis")
        return statement._replace(is_long=is_long)

    def _read_in(self, analysis: Analysis, cursor: "Cursor", sql: str) -> names.Names:
        return names.read_by_stock(sql) if self.library.is_stock(analysis) else self._read_by(cursor, sql)

    def _statement(
        self,
        text: str,
        analysis: Analysis,
        defaults: Mapping[str, str],
        cursor: "Cursor",
        own_tables: Callable[[], Collection[str]] = tuple,
        is_empty: IsEmpty | None = None,
    ) -> Statement:
        embedded, pasted = embedding.split(text), _Pasted(is_empty)
        read = self._read_in(analysis, cursor, embedded.query)
        analyses = _analyses_among(read.tables, analysis, self.library)
        own = own_tables() if analyses else ()
        for name in analyses:
            if name not in own:
                self._paste(cursor, name, pasted, ())
        if pasted.ctes:
            filled = embedding.Embedded(*(sqltext.substitute(piece, defaults) for piece in embedded))
            # Other analyses go on reading an analysis that a table of the user's hides from this statement.
            hidden = {name: f"FROM main.{sqltext.identifier(name)}" for name in pasted.ctes.keys() & own}
            filled = filled.with_ctes(hidden, read.ctes) if hidden else filled
            text = "".join(filled.with_ctes(pasted.ctes, read.ctes | hidden.keys()))
        else:
            text = sqltext.substitute(text, defaults)
        wanted = sorted(sqltext.parameters(text))
        for name in filter(lambda name: name not in self.arguments, wanted):
            raise QueryError(f"{self.analysis.name or 'the query'} needs a value for the parameter {name}")
        reads = read.all | pasted.reads | names.scan(embedded.head + embedded.tail).all
        reads -= {name.lower() for name in _NEW_MACRO.findall(text)}  # the user's own takes the place of ours
        return Statement(text, {name: self.arguments[name] for name in wanted}, reads, tuple(pasted.inputs))

    def _paste(self, cursor: "Cursor", name: str, pasted: _Pasted, path: tuple[str, ...]) -> None:
        if name in pasted.ctes:
            return
        _refuse_circle(name, path)
        if self._is_computed(name):
            pasted.inputs.append(computed := self.computed(cursor, name))
            pasted.ctes[name] = f"FROM private.{computed.name}"
            return
        base, text, defaults = self._base(name)
        if (is_empty := pasted.is_empty) and (parts := self.library.parts(name)):
            needed = [
                part for part in parts if not any(map(is_empty, self.library.get(part).when.replace(",", " ").split()))
            ]
            text = union_of(needed or parts)
        read = self._read_in(base, cursor, text)
        for other in _analyses_among(read.tables, base, self.library):
            self._paste(cursor, other, pasted, (*path, name))
        pasted.ctes[name] = sqltext.substitute(text, defaults)
        pasted.reads |= read.all

    def _base(self, name: str) -> tuple[Analysis, str, dict[str, str]]:
        """An analysis that is read as a table: its one query, and its defaults."""
        if name not in self._bases:
            base = self.library.get(name)
            declared = all_parameters(base, self.library) | self.analysis.parameters
            text, defaults = _applied(base, declared, self.arguments)
            if len(queries := sqltext.statements(text)) != 1:
                raise QueryError(f"{name} cannot be read as a table, since it is not one query")
            self._bases[name] = base, queries[0], defaults
        return self._bases[name]

    def _is_computed(self, name: str) -> bool:
        return self.library.has(name) and bool((base := self.library.get(name)).native) and self.library.is_stock(base)

    def computed(self, cursor: "Cursor", name: str) -> Computed:
        """A part with `-- native:`, under this script's arguments."""
        if name not in self._computed:
            base, text, defaults = self._base(name)
            statement = self._statement(text, base, defaults, cursor)
            routine, *tables = base.native
            others = tuple(self.computed(cursor, table) if self._is_computed(table) else table for table in tables)
            identity = (statement.sql, statement.arguments, [getattr(other, "name", other) for other in others])
            digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]
            self._computed[name] = Computed(f"{name}_{digest}", statement, routine, others, self)
        return self._computed[name]


def _own_tables(cursor: "Cursor", model_names: Container[str]) -> set[str]:
    """The tables and views that the user has made, and that this cursor sees."""
    return {name.lower() for (name,) in cursor.execute("SHOW TABLES").fetchall() if name not in model_names}


def _analyses_among(tables: Iterable[str], reader: Analysis, library: Library) -> list[str]:
    return [name for name in tables if name != reader.name and library.has(name)]


def _refuse_circle(name: str, path: tuple[str, ...]) -> None:
    if name in path:
        raise QueryError(f"analyses read each other in a circle: {' -> '.join((*path, name))}")


def direct_bases(analysis: Analysis, library: Library) -> list[str]:
    """The analyses that this one names in any of its sections. Text that has them all need not parse."""
    return _analyses_among((*names.scan(analysis.sql.strip()).tables, *analysis.native[1:]), analysis, library)


def bases(analysis: Analysis, library: Library) -> dict[str, Analysis]:
    """The analyses that this one may read, directly or not, each after those that it reads."""
    found: dict[str, Analysis] = {}

    def visit(reader: Analysis, path: tuple[str, ...]) -> None:
        for name in direct_bases(reader, library):
            if name not in found:
                _refuse_circle(name, path)
                visit(library.get(name), (*path, name))
                found[name] = library.get(name)

    visit(analysis, ())
    return found


def all_parameters(analysis: Analysis, library: Library) -> dict[str, Parameter]:
    """An analysis takes its own parameters and those of the analyses that it reads."""
    parameters = dict(analysis.parameters)
    for base in reversed(bases(analysis, library).values()):
        for name, parameter in base.parameters.items():
            parameters.setdefault(name, parameter)
    return parameters


def with_defaults(analysis: Analysis, arguments: Mapping[str, Any]) -> str:
    """The sections of its text that apply, with a default for each parameter that has no argument."""
    return sqltext.substitute(*_applied(analysis, analysis.parameters, arguments))


def _applied(
    analysis: Analysis, declared: Mapping[str, Parameter], arguments: Mapping[str, Any]
) -> tuple[str, dict[str, str]]:
    """The sections of its text that apply, and the SQL that stands for each parameter that has no argument."""
    for name in analysis.parameters.keys() & arguments.keys():
        if (choices := declared[name].choices) and arguments[name] not in choices:
            subject = analysis.name or "the query"
            raise QueryError(f"{subject}: {name} is one of {', '.join(choices)}, not {arguments[name]}")
    defaults = {name: p.default for name, p in declared.items() if p.default and name not in arguments}
    values = {name: _default_value(default) for name, default in defaults.items()} | dict(arguments)
    return sections.keep(analysis, declared, values), {name: f"({default})" for name, default in defaults.items()}


def _default_value(expression: str) -> Any:
    return {"null": None, "false": False}.get(expression.lower(), expression.strip("'"))


def check_arguments(analysis: Analysis, known: Collection[str], given: Iterable[str]) -> None:
    """Refuses an argument that is neither read nor declared."""
    for name in sorted(given):
        if name not in known:
            hint = did_you_mean(name, sorted(known)) or f"; it takes {', '.join(sorted(known)) or 'none'}"
            raise QueryError(f"{analysis.name or 'the query'} has no parameter {name}{hint}")
