"""Flags that several commands share, defined once."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from tpext.base.text import parse_bytes, parse_duration
from tpext.cli.terminal import say

if TYPE_CHECKING:
    from tpext.base.options import Options
    from tpext.session import Session

T = TypeVar("T")


def pair(parse: Callable[[str], T | None], form: str, last: bool = False) -> Callable[[str], tuple[str, T]]:
    """An argparse type for `NAME=VALUE`. With `last`, the name may hold `=`."""

    def convert(text: str) -> tuple[str, T]:
        name, sign, value = text.rpartition("=") if last else text.partition("=")
        if not name or not sign or (parsed := parse(value)) is None:
            raise argparse.ArgumentTypeError(f"expected {form}, not {text!r}")
        return name, parsed

    return convert


def positive(parse: Callable[[str], int | None], form: str) -> Callable[[str], int]:
    """An argparse type."""

    def convert(text: str) -> int:
        if (value := parse(text)) is None or value <= 0:
            raise argparse.ArgumentTypeError(f"expected {form}, not {text!r}")
        return value

    return convert


def parameter_value(text: str) -> Any:
    """A number, a duration like `2ms` in nanoseconds, a size like `2MB` in bytes, a boolean, or else text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if len(text) > 1 and text[0] == text[-1] == "'":
        return text[1:-1]
    if text[-1:].isdigit() and "_" not in text:  # Python would also take `inf`, `nan` and `1_000`
        for number in (int, float):
            with suppress(ValueError):
                return number(text)
    size = parse_bytes(text) if text.lower().endswith("b") else None
    return next((value for value in (parse_duration(text), size) if value is not None), text)


def add_library_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--library", action="append", default=[], metavar="DIR", help="a folder of your own .sql analyses"
    )


def add_dialect_argument(parser: argparse.ArgumentParser) -> None:
    from tpext.base.options import DIALECTS

    parser.add_argument(
        "--dialect",
        choices=DIALECTS,
        default="auto",
        help="the SQL of your queries; auto is DuckDB's, unless one has a PERFETTO statement",
    )


def add_load_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("loading")
    group.add_argument("--no-align", action="store_true", help="keep GPU times as they were written")
    group.add_argument("--merge", action="store_true", help="put the traces on one timeline")
    group.add_argument(
        "--offset",
        action="append",
        default=[],
        type=pair(parse_duration, "FILE=DURATION, like b.json=-1.5ms", last=True),
        metavar="FILE=DURATION",
        help="add this to a file's times, where merged files share no clock",
    )
    group.add_argument(
        "--limit",
        action="append",
        default=[],
        type=pair(parse_bytes, "NAME=NUMBER"),
        metavar="NAME=N",
        help="change a bound on hostile input",
    )
    group.add_argument(
        "--memory-limit",
        default=0,
        type=positive(parse_bytes, "a size like 2GB"),
        metavar="SIZE",
        help="stay under this much memory, and use temporary files for the rest",
    )
    group.add_argument(
        "--threads",
        default=0,
        type=positive(lambda text: int(text) if text.isdecimal() else None, "a number"),
        metavar="N",
        help="default: one for each core",
    )
    add_library_argument(parser)


def add_traces(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "traces",
        nargs="+",
        metavar="TRACE",
        help="a trace file, an archive, a folder or a quoted glob; - is standard input",
    )
    add_load_arguments(parser)


def _timestamp(text: str) -> int | str:
    nanoseconds = parse_duration(text)
    if nanoseconds is None:
        raise argparse.ArgumentTypeError(f"expected a timestamp, or a time like +1.5ms, not {text!r}")
    return f"+{nanoseconds}" if text.lstrip().startswith("+") else nanoseconds


def add_window_arguments(parser: argparse.ArgumentParser, title: str) -> None:
    group = parser.add_argument_group(title)
    group.add_argument("--phase", metavar="NAME", help="only in the phases of this name or kind; * and ? are wildcards")
    group.add_argument(
        "--from",
        dest="from_ts",
        type=_timestamp,
        metavar="TIME",
        help="only from this timestamp; +1.5ms counts from the trace's start",
    )
    group.add_argument("--to", dest="to_ts", type=_timestamp, metavar="TIME", help="only until this one")


def window_of(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `_window` that were given."""
    return {name: value for name in ("phase", "from_ts", "to_ts") if (value := getattr(args, name)) is not None}


def load_options(args: argparse.Namespace) -> "Options":
    from tpext.base.options import Limits, Options

    return Options(
        align=not args.no_align,
        merge=args.merge,
        offsets=dict(args.offset),
        memory_limit=args.memory_limit,
        threads=args.threads,
        limits=Limits.with_changes(dict(args.limit)),
        dialect=getattr(args, "dialect", "auto"),
        scheduler=getattr(args, "scheduler", None) or "",
    )


@contextmanager
def loaded(args: argparse.Namespace, traces: Sequence[str] | None = None) -> "Iterator[Session]":
    """Loads the traces. A bar shows while the block works, and the warnings follow it."""
    from tpext.cli.terminal.progress import progress_bar
    from tpext.session import open_session

    options = load_options(args)
    with progress_bar(options.progress):
        session = open_session(traces or args.traces, options, args.library)
        yield session
        warnings = session.warnings()
    for line in warnings:
        say("warning", line)
