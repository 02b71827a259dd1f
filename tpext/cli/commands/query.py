"""tpext query"""

import argparse
import shlex
import sys
from collections.abc import Iterable, Sequence
from functools import partial

from tpext.base.errors import UsageError
from tpext.cli.terminal import flags, output, say
from tpext.output.formats import BINARY_FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query",
        metavar="QUERY",
        help="a .sql file, a stock name (see `tpext list`), SQL text, or - to read it from a pipe",
    )
    flags.add_traces(parser)
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=flags.pair(flags.parameter_value, "NAME=VALUE"),
        metavar="NAME=VALUE",
        help="a value for $NAME; 2ms becomes nanoseconds and 2MB bytes",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="work on a dataset's traces on this Dask cluster")
    flags.add_dialect_argument(parser)
    flags.add_window_arguments(parser, "limiting an analysis")
    output.add_arguments(parser)
    parser.add_argument(
        "--wide", action="store_true", help="keep every column of a table; for diagnose, give its table"
    )
    parser.formatter_class = _HelpWithAnalyses


class _HelpWithAnalyses(argparse.HelpFormatter):
    """Reads the library only when help is asked for."""

    def add_arguments(self, actions: Iterable[argparse.Action]) -> None:
        self._is_full_help = True
        super().add_arguments(actions)

    def format_help(self) -> str:
        if not hasattr(self, "_is_full_help"):
            return super().format_help()
        from tpext.cli.terminal.listing import overview
        from tpext.query.library import Library

        lines = "".join(f"  {line}\n" for line in overview(Library()))
        return f"{super().format_help()}\nanalyses (`tpext list NAME` describes one):\n{lines}"


def _piped(traces: list[str]) -> str:
    from tpext.query.library import decode_sql

    if "-" in traces:
        raise UsageError("standard input holds either the query or a trace")
    return decode_sql("standard input", sys.stdin.buffer.read())


def run(args: argparse.Namespace) -> int:
    form = output.choose_format(args)
    query = _piped(args.traces) if args.query == "-" else args.query
    arguments = dict(args.param) | flags.window_of(args)
    with flags.loaded(args) as session:
        from tpext.output import plan

        if form == "table" and not args.wide and plan.is_plan(session, query):
            write = partial(output.write_plans, plan.plans(session, arguments), args.output)
        else:
            result = session.run(query, arguments)
            write = partial(output.write, result, form, args.output, args.wide)
            if form in BINARY_FORMATS or args.output:
                write()
                return 0
            result.rows()  # runs the query while the bar shows; the text must wait until it is gone
    write()
    return 0


def diagnose_capture(files: Sequence[str], is_merged: bool = False) -> None:
    """Prints the plan for what was just recorded. The recording is good even if that fails."""
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    try:
        run(parser.parse_args([*["--merge"] * is_merged, "--", "diagnose", *files]))
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        say("warning", f"diagnose did not finish: {str(error) or 'interrupted'}")
        return
    before = f"{shlex.join(files)} {'--vs NEW...' if len(files) > 1 else 'NEW'}{' --merge' * is_merged}"
    say("next", f"after a change, record again under a new name, and compare: tpext diff {before}")
