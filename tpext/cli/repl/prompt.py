"""Typing at the shell: editing, history, highlighting and completion."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import is_searching
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.styles import Style
from pygments.lexers.sql import SqlLexer

from tpext.base import sqltext
from tpext.base.errors import Error
from tpext.base.options import DIALECTS
from tpext.base.text import printable
from tpext.build import contract
from tpext.cli.repl import commands
from tpext.cli.repl.shell import Shell
from tpext.cli.terminal import say
from tpext.output.formats import FORMATS
from tpext.perfettosql import modules
from tpext.process import signals
from tpext.query import names
from tpext.query.script import all_parameters

_KEYWORDS = "SELECT DISTINCT FROM WHERE JOIN USING GROUP HAVING ORDER LIMIT CREATE INCLUDE PERFETTO MODULE"
_SETTINGS = {".format": FORMATS, ".dialect": DIALECTS, ".timer": ("on", "off")}
# The terminal's own colours, which suit its background.
_STYLE = {
    "prompt": "bold",
    "pygments.keyword": "nobold ansiblue",
    "pygments.name.builtin": "ansiblue",
    "pygments.literal.string": "ansigreen",
    "pygments.literal.number": "ansimagenta",
    "pygments.comment": "ansibrightblack",
}

Choices = Iterable[tuple[str, str]]  # words, each with what it means


def converse(shell: Shell) -> None:
    """Reads and runs entries until Ctrl-D."""
    completer = _Completer(shell)
    session: PromptSession[str] = PromptSession(
        multiline=True,
        history=_history(),
        lexer=PygmentsLexer(SqlLexer),
        style=Style.from_dict(_STYLE),
        include_default_pygments_style=False,
        completer=completer,
        complete_while_typing=False,
        key_bindings=_keys(),
        prompt_continuation=lambda width, line, is_wrapped: "" if is_wrapped else "...> ".rjust(width),
    )
    greeting = f"{', '.join(shell.traces)}: try .run diagnose, .tables or .help; end SQL with ;"
    print(printable(greeting), file=sys.stderr)
    while True:
        try:
            text = session.prompt("perfetto> " if shell.session.dialects.dialect == "perfetto" else "tpext> ")
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        try:
            with signals.handled():  # the prompt has undone the one around the whole command
                commands.run_script(shell, text)
        except Error as error:
            say("error", str(error))
        except KeyboardInterrupt:
            print("\rinterrupted", file=sys.stderr)


def _history() -> History:
    """Queries may name what is private, so only the user can read the file."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "tpext"
        folder.mkdir(parents=True, exist_ok=True)
        os.close(os.open(folder / "history", os.O_CREAT | os.O_RDWR, 0o600))
        return FileHistory(folder / "history")
    return InMemoryHistory()


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def _(event: KeyPressEvent) -> None:
        """Takes a chosen completion, runs what is complete, or else starts a new line."""
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif _is_ready(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline()

    return keys


def _is_ready(text: str) -> bool:
    return not text.strip() or text.lstrip().startswith(".") or sqltext.is_complete(text)


class _Completer(Completer):
    def __init__(self, shell: Shell) -> None:
        self._shell = shell

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        before = document.text_before_cursor.lstrip()
        if before.startswith("."):
            *done, word = re.split(r"\s+", before)
            if done and done[0] in (".read", ".load", ".output"):
                yield from PathCompleter(expanduser=True).get_completions(Document(word), event)
            choices = self._for_command(done)
        else:
            is_module = re.search(r"\bmodule\s+[\w.]*$", before, re.I)
            word = re.split(r"[^\w.]" if is_module else r"\W", before)[-1]
            choices = (
                _plain(modules.matching("*")) if is_module else self._for_sql(before.removesuffix(word), document.text)
            )
        for name, meaning in dict(choices).items():
            if name.lower().startswith(word.lower()):
                yield Completion(name, -len(word), display=printable(name), display_meta=printable(meaning))

    def _for_command(self, words: list[str]) -> Choices:
        library = self._shell.session.library
        match words:
            case []:
                return [(name, commands.usage(name)[1]) for name in commands.COMMANDS]
            case [".schema", *_]:
                return self._tables()
            case [".run" | ".help"]:
                return self._analyses()
            case [".run", name, *_] if name in library.names():
                parameters = all_parameters(library.get(name), library)
                return [(f"{key}=", parameter.meaning) for key, parameter in parameters.items()]
        return _plain(_SETTINGS.get(words[0], ()))

    def _for_sql(self, before: str, whole: str) -> Choices:
        """After FROM, tables. After `alias.`, its table's columns. Else those of the tables in the text."""
        if re.search(r"\b(from|join)\s+$", before, re.I):
            return self._tables()
        if owner := re.search(r"(\w+)\.$", before):
            aliased = re.search(rf"\b(?:from|join)\s+(\w+)\s+(?:as\s+)?{owner[1]}\b", whole, re.I)
            return self._columns([(aliased or owner)[1].lower()])
        if not before.strip():
            return [*self._analyses(), *_plain(_KEYWORDS.split())]
        columns = self._columns(names.scan(whole).tables or contract.public_tables())
        return [*columns, *_plain(_KEYWORDS.split())]

    def _analyses(self) -> Choices:
        library = self._shell.session.library
        return [(name, library.get(name).question) for name in library.names()]

    def _tables(self) -> Choices:
        public = [(table.name, table.meaning) for table in contract.public_tables().values()]
        return sorted([*public, *_plain(commands.own_tables(self._shell)), *self._analyses()])

    def _columns(self, tables: Iterable[str]) -> Iterator[tuple[str, str]]:
        library = self._shell.session.library
        for name in tables:
            if table := contract.public_tables().get(name):
                yield from ((column.name, column.meaning) for column in table.columns)
            elif name in library.names():
                yield from ((key, column.meaning) for key, column in library.get(name).columns.items())
            else:
                with suppress(Error):  # a view whose table has been dropped
                    yield from commands.own_columns(self._shell, name)


def _plain(words: Iterable[str]) -> Choices:
    return [(word, "") for word in words]
