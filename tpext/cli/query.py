"""tpext query"""

import argparse
from collections.abc import Iterable
from typing import Any

from tpext.cli import common, output
from tpext.text import parse_duration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", metavar="QUERY", help="a .sql file, a stock name (see `tpext list`) or SQL text"
    )
    common.add_traces(parser)
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=common.pair(common.parameter_value, "NAME=VALUE"),
        metavar="NAME=VALUE",
        help="a value for $NAME; 2ms becomes nanoseconds and 2MB bytes",
    )
    common.add_dialect_argument(parser)
    _add_window_arguments(parser)
    output.add_arguments(parser)
    parser.formatter_class = _HelpWithAnalyses


class _HelpWithAnalyses(argparse.HelpFormatter):
    """Reads the library only when help is asked for."""

    def add_arguments(self, actions: Iterable[argparse.Action]) -> None:
        self._is_full_help = True
        super().add_arguments(actions)

    def format_help(self) -> str:
        if not hasattr(self, "_is_full_help"):
            return super().format_help()
        from tpext.cli.list import overview
        from tpext.engine.library import Library

        lines = "".join(f"  {line}\n" for line in overview(Library()))
        return f"{super().format_help()}\nanalyses (`tpext list NAME` describes one):\n{lines}"


def _timestamp(text: str) -> int | str:
    nanoseconds = parse_duration(text)
    if nanoseconds is None:
        raise argparse.ArgumentTypeError(f"expected a timestamp, or a time like +1.5ms, not {text!r}")
    return f"+{nanoseconds}" if text.lstrip().startswith("+") else nanoseconds


def _add_window_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("limiting an analysis")
    group.add_argument(
        "--phase", metavar="NAME", help="only in the phases of this name or kind; * and ? are wildcards"
    )
    group.add_argument(
        "--from",
        dest="from_ts",
        type=_timestamp,
        metavar="TIME",
        help="only from this timestamp; +1.5ms counts from the trace's start",
    )
    group.add_argument("--to", dest="to_ts", type=_timestamp, metavar="TIME", help="only until this one")


def _arguments(args: argparse.Namespace) -> dict[str, Any]:
    window = {name: getattr(args, name) for name in ("phase", "from_ts", "to_ts")}
    return dict(args.param) | {name: value for name, value in window.items() if value is not None}


def run(args: argparse.Namespace) -> int:
    form = output.choose_format(args)
    with common.open_session(args) as session:
        result = session.run(args.query, _arguments(args))
    output.write(result, form, args.output)
    return 0
