"""Results on a terminal: bars for distributions, and a pager for what is long."""

import io
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from math import isfinite
from typing import IO, TYPE_CHECKING, Any

from rich.bar import Bar
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tpext.base.text import printable
from tpext.cli.terminal import has_screen
from tpext.output import plan
from tpext.output.formats import for_people, minor_columns, table, write_text

if TYPE_CHECKING:
    from tpext.traces.result import Result

_BAR_CELLS, _MOST_BARS = 12, 200


def listing(rows: Iterable[Sequence[str]], title: str = "") -> None:
    """Names, each with words that wrap beside it."""
    console = Console(highlight=False, width=None if has_screen(sys.stdout) else 1000)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan", no_wrap=True)
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    with console.capture() as capture:
        console.print(*[Text(printable(title), style="bold")] * bool(title), grid)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def show(result: "Result", form: str) -> None:
    size = shutil.get_terminal_size()
    with _Pager(size) as out:
        if form != "table":
            return write_text(result, form, out, size.columns, is_terminal=True)
        names, units, rows = for_people(result, result.rows())
        head = list(islice(rows, _MOST_BARS + 1))
        if len(head) <= _MOST_BARS and (column := _measure(names, units, head)) is not None:
            names.insert(column + 1, "")
            units.insert(column + 1, "name")
            bars = _bars([row[column] or 0 for row in head])
            head = [[*row[: column + 1], bar, *row[column + 1 :]] for row, bar in zip(head, bars, strict=True)]
        count = 0

        def counted() -> Iterable[Sequence[Any]]:
            nonlocal count
            for row in chain(head, rows):
                count += 1
                yield row

        table.write_table(names, units, counted(), out, size.columns, minor_columns(result))
        out.write(f"({count:,} row{'s' * (count != 1)})\n")


def show_plans(plans: Sequence[plan.Plan]) -> None:
    size = shutil.get_terminal_size()
    with _Pager(size) as out:
        plan.write(plans, out, size.columns)


def _measure(names: Sequence[str], units: Sequence[str | None], rows: Sequence[Sequence[Any]]) -> int | None:
    """The column that makes a result a distribution: its one share, or the amount after one or two labels."""
    if units.count("share") == 1:
        column = units.index("share")
    elif len(names) in (2, 3) and not names[-1].lower().endswith(("id", "_ts")) and names[-1].lower() != "ts":
        column = len(names) - 1
    else:
        return None
    values = [row[column] for row in rows if row[column] is not None]
    are_amounts = all(type(one) in (int, float, Decimal) and isfinite(one) and one >= 0 for one in values)
    return column if len(values) > 1 and are_amounts and any(values) else None


def _bars(values: Sequence[float]) -> list[str]:
    console, most = Console(width=_BAR_CELLS), float(max(values))
    lines = (console.render_lines(Bar(most, 0, float(value)), pad=False)[0] for value in values)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


class _Pager(io.StringIO):
    """Holds text back until it passes a screen, and from then on feeds it to the user's pager."""

    def __init__(self, size: os.terminal_size) -> None:
        super().__init__()
        self._columns, self._lines_left = size.columns, size.lines - 1
        self._process: subprocess.Popen[str] | None = None
        self._sink: IO[str] | None = None

    def write(self, text: str) -> int:
        if self._sink:
            return self._sink.write(text)
        super().write(text)
        self._lines_left -= sum(1 + max(len(line) - 1, 0) // self._columns for line in text.splitlines())
        if self._lines_left < 0:
            self._sink = self._start() or sys.stdout
            self._sink.write(self.getvalue())
        return len(text)

    def _start(self) -> IO[str] | None:
        """An empty PAGER turns paging off."""
        with suppress(OSError, ValueError):
            command = shlex.split(os.environ.get("PAGER", "less" if shutil.which("less") else "more"))
            if command:
                # Long lines scroll sideways, Ctrl-C leaves, and the last page stays on the screen.
                environment = {"LESS": "-SKXF", "LESSCHARSET": "utf-8", **os.environ}
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, encoding="utf-8", errors="replace", env=environment
                )
        return self._process.stdin if self._process else None

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:  # type: ignore[override]
        if not self._sink:
            sys.stdout.write(self.getvalue())
        if self._process:
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # the pager has the terminal
            try:
                self._process.communicate()
            finally:
                signal.signal(signal.SIGINT, handler)
        return self._process is not None and kind is BrokenPipeError  # the user left the pager early
