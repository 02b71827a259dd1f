"""What a shell has loaded and been told, and running one query in it."""

import argparse
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from tpext.base import sqltext
from tpext.base.errors import Error, UsageError
from tpext.base.text import format_duration
from tpext.cli.repl import display
from tpext.cli.terminal import flags, has_screen, output, say
from tpext.cli.terminal.progress import progress_bar
from tpext.output import plan
from tpext.output.formats import BINARY_FORMATS, write_text
from tpext.session import Session

if TYPE_CHECKING:
    from tpext.traces.result import Result


class Quit(Exception):
    """The user has asked to leave."""


def _is_receipt(result: "Result") -> bool:
    """Whether it only says that a statement like CREATE has run."""
    is_query = re.search(r"\A\W*(select|with|from|values)\b", sqltext.masked(result.analysis.sql), re.I)
    return not is_query and result.names[-1:] in (["done"], ["Count"], ["Success"])


class Shell:
    def __init__(self, args: argparse.Namespace) -> None:
        self.is_interactive = sys.stdin.isatty()
        self.format: str | None = None  # None goes by the name of the output file
        self.is_timed = False
        self.open_scripts: list[str] = []
        self._args = args
        self._path: str | None = None
        self._is_path_written = False
        self.traces = list(args.traces)
        self.session = self._open(self.traces)

    def load(self, traces: Sequence[str]) -> None:
        """Replaces the traces. The old ones stay if the new cannot be read."""
        output.refuse_overwriting_input(self._path, list(traces))
        self._args.offset, self._args.dialect = [], self.session.dialects.dialect
        old, self.session = self.session, self._open(traces)
        self.traces = list(traces)
        old.close()

    def _open(self, traces: Sequence[str]) -> Session:
        with flags.loaded(self._args, traces) as session:
            session.fleet.keep_cursors()
            return session

    def send_to(self, path: str | None) -> None:
        output.refuse_overwriting_input(path, self.traces)
        self._path, self._is_path_written = path, False

    def query(self, query: str, arguments: Mapping[str, Any] | None = None) -> None:
        with self._reporting():
            if not self._path and self.format in (None, "table") and plan.is_plan(self.session, query):
                return self._diagnose(arguments)
            with progress_bar(self.session.options.progress):
                result = self.session.run(query, arguments)
            if not _is_receipt(result):
                self._write(result)

    def _diagnose(self, arguments: Mapping[str, Any] | None) -> None:
        with progress_bar(self.session.options.progress):
            plans = plan.plans(self.session, arguments)
        if self.is_interactive and has_screen(sys.stdout):
            display.show_plans(plans)
        else:
            output.write_plans(plans, None)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        start = time.perf_counter_ns()
        try:
            yield
        finally:
            sys.stdout.flush()
            for line in self.session.warnings():
                say("warning", line)
        if self.is_timed:
            print(f"time: {format_duration(time.perf_counter_ns() - start)}", file=sys.stderr)

    def _write(self, result: "Result") -> None:
        form = self.format or output.format_for(self._path)
        if self._path:
            self._write_file(result, form, self._path)
        elif form in BINARY_FORMATS:
            raise UsageError(f"{form} is binary; choose a file with .output")
        elif self.is_interactive and has_screen(sys.stdout):
            display.show(result, form)
        else:
            output.write(result, form, None)

    def _write_file(self, result: "Result", form: str, path: str) -> None:
        """The first result replaces the file, and later ones follow it."""
        if not self._is_path_written:
            output.write(result, form, path)
            self._is_path_written = True
        elif form in (*BINARY_FORMATS, "json"):
            raise UsageError(f"{path} holds one {form} result; choose another file with .output")
        else:
            try:
                with open(path, "a", encoding="utf-8", errors="backslashreplace", newline="") as file:
                    write_text(result, form, file)
            except OSError as error:
                raise Error(f"{path}: cannot be written: {(error.strerror or str(error)).lower()}") from error
