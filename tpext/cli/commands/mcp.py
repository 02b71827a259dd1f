"""tpext mcp"""

import argparse
from dataclasses import replace
from importlib.util import find_spec

from tpext.base.errors import Error, UsageError
from tpext.cli.terminal import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    parser.add_argument("--max-rows", type=int, default=200, metavar="N", help="rows in one answer (default: 200)")
    parser.add_argument("--max-seconds", type=float, default=60, metavar="N", help="time for one call (default: 60)")


def run(args: argparse.Namespace) -> int:
    if "-" in args.traces:
        raise UsageError("standard input carries the protocol; give the trace as a file")
    if args.max_rows < 1 or not 0 < args.max_seconds < 1e6:
        raise UsageError("--max-rows and --max-seconds must be above 0")
    if not find_spec("mcp"):
        raise Error('this needs the package mcp; in a clone of tpext, run pip install ".[mcp]"')
    from tpext.cli.agent import server
    from tpext.session import open_session

    session = open_session(args.traces, replace(flags.load_options(args), sandbox=True), args.library)
    server(session, args.max_rows, args.max_seconds).run("stdio")
    return 0
