"""The flags `--format` and `-o`, and sending a result where they say."""

import argparse
import io
import os
import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tpext.base.errors import UsageError
from tpext.base.files import atomic_path
from tpext.cli.terminal import has_screen
from tpext.output.formats import BINARY_FORMATS, FORMATS, write_binary, write_text

if TYPE_CHECKING:
    from tpext.output.plan import Plan
    from tpext.traces.result import Result

_USUAL_WIDTH = 100
_SUFFIXES = {".md": "markdown", ".ndjson": "jsonl", ".feather": "arrow"} | {f".{form}": form for form in FORMATS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="default: by the name of the output file, else table")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of to standard output")


def add_file_argument(parser: argparse.ArgumentParser, kind: str) -> None:
    """`-o` for a command that writes only to a file."""

    def path(text: str) -> str:
        if text == "-":
            raise argparse.ArgumentTypeError(f"expected the name of a {kind} file")
        return text

    parser.add_argument("-o", "--output", required=True, type=path, metavar="FILE", help=f"the {kind} file to write")


def format_for(path: str | None) -> str:
    return _SUFFIXES.get(os.path.splitext(path or "")[1].lower(), "table")


def choose_format(args: argparse.Namespace) -> str:
    """Checks the flags before any work is done."""
    args.output = None if args.output == "-" else args.output
    form: str = args.format or format_for(args.output)
    if form in BINARY_FORMATS and not args.output and has_screen(sys.stdout):
        raise UsageError(f"{form} is binary; give -o FILE or redirect the output")
    refuse_overwriting_input(args.output, getattr(args, "traces", []))
    return form


def refuse_overwriting_input(path: str | None, traces: list[str]) -> None:
    if not path or not os.path.isfile(path):
        return
    from tpext.sources.paths import expand, is_named_like_a_trace

    files = [*traces, *(file for trace in traces for file in expand(trace) or () if is_named_like_a_trace(file))]
    if any(os.path.isfile(file) and os.path.samefile(path, file) for file in files):
        raise UsageError(f"{path} is both an input and the output")


def width(is_terminal: bool) -> int:
    """That of COLUMNS, else of the terminal, else 100."""
    if is_terminal or os.environ.get("COLUMNS", "").isdecimal():
        return shutil.get_terminal_size((_USUAL_WIDTH, 24)).columns
    return _USUAL_WIDTH


def write_plans(plans: "Sequence[Plan]", path: str | None) -> None:
    from tpext.output import plan

    if path is None:
        return plan.write(plans, sys.stdout, width(has_screen(sys.stdout)))
    with atomic_path(path) as draft, open(draft, "w", encoding="utf-8", errors="backslashreplace") as file:
        plan.write(plans, file, width(is_terminal=False))


def write(result: "Result", form: str, path: str | None, is_wide: bool = False) -> None:
    """A table is fitted to a terminal. Elsewhere only an analysis's is, as the rest are the user's own choice."""
    is_terminal = path is None and has_screen(sys.stdout)
    room = width(is_terminal) if not is_wide and (is_terminal or result.optional) else None
    if path is not None:
        with atomic_path(path) as draft, open(draft, "wb") as file:
            if form in BINARY_FORMATS:
                write_binary(result, form, file)
            else:
                with io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="") as text:
                    write_text(result, form, text, room)
    elif form in BINARY_FORMATS:
        write_binary(result, form, sys.stdout.buffer)
    else:
        if not is_terminal and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        write_text(result, form, sys.stdout, room, is_terminal)
