"""Dot commands, and scripts that mix them with SQL."""

import argparse
import inspect
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tpext.base import sqltext
from tpext.base.errors import Error, QueryError, UsageError
from tpext.base.options import DIALECTS
from tpext.base.text import did_you_mean
from tpext.build import contract
from tpext.cli.repl import display
from tpext.cli.repl.shell import Quit, Shell
from tpext.cli.terminal import flags, say
from tpext.cli.terminal.listing import describe
from tpext.output.formats import FORMATS
from tpext.perfettosql import declares_perfetto
from tpext.query.library import read_sql
from tpext.query.script import Script

_OWN_COLUMNS = """SELECT table_name, column_name, lower(data_type) FROM information_schema.columns
    WHERE table_catalog IN (current_database(), 'temp') AND table_schema = 'main'
      AND NOT prefix(table_name, '_')
    ORDER BY table_name, ordinal_position"""


def run_script(shell: Shell, text: str, name: str = "") -> None:
    """Stops at the first error, which says where it is if the script has a name."""
    for line, entry in _entries(text):
        try:
            (_run_command if entry.startswith(".") else _run_sql)(shell, entry)
        except Error as error:
            raise Error(f"{name}:{line}: {error}" if name else str(error)) from error


def _entries(text: str) -> Iterator[tuple[int, str]]:
    """Each command and statement, with the line that it starts on. A command stands between statements."""
    pending: list[str] = []
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(".") and sqltext.masked("\n".join([*pending, "."])).strip() == ".":
            pending.clear()
            yield number, line.strip()
            continue
        pending.append(line)
        if number == len(lines) or (";" in line and sqltext.is_complete("\n".join(pending))):
            yield from _statements("\n".join(pending), number - len(pending) + 1)
            pending.clear()


def _statements(sql: str, first_line: int) -> Iterator[tuple[int, str]]:
    end = 0
    for statement in sqltext.statements(sql):
        end = sql.index(statement, end) + len(statement)
        start = end - len(sqltext.masked(statement).lstrip())
        yield first_line + sql.count("\n", 0, start), statement


def _run_sql(shell: Shell, sql: str) -> None:
    """A script is of one dialect, so the statements after a PerfettoSQL one are PerfettoSQL too."""
    dialects = shell.session.dialects
    shell.query(sql)
    if dialects.dialect == "auto" and declares_perfetto(sql):
        dialects.choose("perfetto")
        say("note", "the dialect is now perfetto; .dialect changes it")


def _run_command(shell: Shell, line: str) -> None:
    words = shlex.shlex(line.removesuffix(";"), posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        name, *arguments = words
    except ValueError:
        raise UsageError("a quote is never closed") from None
    if name not in COMMANDS:
        raise UsageError(f"there is no command {name}{did_you_mean(name, COMMANDS) or '; .help lists them'}")
    try:
        inspect.signature(COMMANDS[name]).bind(shell, *arguments)
    except TypeError:
        raise UsageError(f"usage: {name} {usage(name)[0]}") from None
    COMMANDS[name](shell, *arguments)


def usage(name: str) -> tuple[str, str]:
    """A command's arguments and what it does, as its docstring gives them."""
    arguments, _, meaning = (COMMANDS[name].__doc__ or "").rpartition(": ")
    return arguments, meaning.removesuffix(".")


def _choice(what: str, given: str, choices: Sequence[str]) -> str:
    if given.lower() not in choices:
        hint = did_you_mean(given.lower(), choices) or f"; choose from {', '.join(choices)}"
        raise UsageError(f"there is no {what} {given}{hint}")
    return given.lower()


def _duckdb_columns(shell: Shell) -> list[tuple[str, str, str]]:
    database, cursor = shell.session.fleet.home()
    columns = database.execute(Script(_OWN_COLUMNS), cursor).fetchall()
    return [(table, name, kind) for table, name, kind in columns if table not in contract.public_tables()]


def own_tables(shell: Shell) -> list[str]:
    """The tables and views that statements have made or included."""
    return sorted({table for table, _, _ in _duckdb_columns(shell)} | set(shell.session.dialects.tables()))


def own_columns(shell: Shell, table: str) -> list[tuple[str, str]]:
    if table.lower() in shell.session.dialects.tables():
        return shell.session.dialects.columns(table.lower())
    return [(name, kind) for one, name, kind in _duckdb_columns(shell) if one.lower() == table.lower()]


def _tables(shell: Shell) -> None:
    """list the tables."""
    rows = [(table.name, table.meaning) for table in contract.public_tables().values()]
    display.listing(sorted(rows) + [(name, "Made or included in this shell.") for name in own_tables(shell)])


def _schema(shell: Shell, *names: str) -> None:
    """[TABLE...]: show each column's type and meaning."""
    tables, library = contract.public_tables(), shell.session.library
    for name in names or sorted(tables):
        if table := tables.get(name.lower()):
            display.listing([tuple(column) for column in table.columns], f"{table.name}: {table.meaning}")
        elif columns := own_columns(shell, name):
            display.listing(columns, name)
        elif name.lower() in library.names():
            _help(shell, name)
        else:
            known = [*tables, *own_tables(shell), *library.names()]
            raise QueryError(f"there is no table {name}{did_you_mean(name.lower(), known)}")


def _run(shell: Shell, name: str | None = None, *pairs: str) -> None:
    """[NAME [KEY=VALUE...]]: run an analysis or a .sql file, or list the analyses."""
    library = shell.session.library
    if name is None:
        return display.listing([(one, library.get(one).question) for one in library.names()])
    try:
        arguments = dict(map(flags.pair(flags.parameter_value, "KEY=VALUE"), pairs))
    except argparse.ArgumentTypeError as error:
        raise UsageError(str(error)) from None
    return shell.query(os.path.expanduser(name), arguments)


def _read(shell: Shell, file: str) -> None:
    """FILE: run the statements and commands in a file."""
    path = os.path.realpath(os.path.expanduser(file))
    if path in shell.open_scripts:
        raise UsageError(f"{file} reads itself")
    shell.open_scripts.append(path)
    try:
        run_script(shell, read_sql(Path(os.path.expanduser(file))), file)
    finally:
        shell.open_scripts.pop()


def _load(shell: Shell, trace: str, *more: str) -> None:
    """TRACE...: replace the traces, and drop the tables made from them."""
    if "-" in (trace, *more):
        raise UsageError("a trace cannot come from standard input here")
    shell.load([os.path.expanduser(path) for path in (trace, *more)])


def _format(shell: Shell, name: str | None = None) -> None:
    """[FORMAT]: set the format of results; without one, go by the output file's name."""
    shell.format = name and _choice("format", name, FORMATS)


def _output(shell: Shell, file: str | None = None) -> None:
    """[FILE]: send results to a file; without one, to the screen again."""
    shell.send_to(None if file in (None, "-", "stdout") else os.path.expanduser(str(file)))


def _dialect(shell: Shell, name: str | None = None) -> None:
    """[auto|duckdb|perfetto]: set or show the SQL dialect."""
    if name:
        shell.session.dialects.choose(_choice("dialect", name, DIALECTS))
    else:
        print(shell.session.dialects.dialect)


def _timer(shell: Shell, state: str | None = None) -> None:
    """[on|off]: say how long each query takes."""
    shell.is_timed = _choice("setting", state, ("on", "off")) == "on" if state else not shell.is_timed


def _help(shell: Shell, name: str | None = None) -> None:
    """[NAME]: list the commands, or describe an analysis."""
    library = shell.session.library
    commands = [one for one in COMMANDS if name is None or one == "." + name.lstrip(".")]
    if commands:
        display.listing([(f"{one} {usage(one)[0]}", usage(one)[1]) for one in commands])
    elif name and name.lower() in library.names():
        print(describe(library.get(name.lower()), library))
    else:
        raise QueryError(f"there is no analysis {name}{did_you_mean(str(name), library.names())}")


def _quit(shell: Shell) -> None:
    """leave the shell, as Ctrl-D does."""
    raise Quit


COMMANDS: dict[str, Callable[..., None]] = {
    ".tables": _tables,
    ".schema": _schema,
    ".run": _run,
    ".read": _read,
    ".load": _load,
    ".format": _format,
    ".output": _output,
    ".dialect": _dialect,
    ".timer": _timer,
    ".help": _help,
    ".quit": _quit,
    ".exit": _quit,
}
