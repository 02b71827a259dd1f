"""tpext export"""

import argparse

from tpext.cli import common, output
from tpext.errors import UsageError
from tpext.files import atomic_path
from tpext.text import parse_duration


def _offset(text: str) -> int:
    nanoseconds = parse_duration(text)
    if nanoseconds is None or nanoseconds < 0:
        raise argparse.ArgumentTypeError(f"expected a time from the start, like 1.5ms, not {text!r}")
    return nanoseconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_traces(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .pftrace file to write")
    parser.add_argument(
        "--flows", action="store_true", help="write plain slices and flows, for older Perfetto versions"
    )
    group = parser.add_argument_group("window")
    group.add_argument("--phase", metavar="NAME", help="only this phase, like 'step 3'")
    group.add_argument(
        "--from",
        dest="start",
        type=_offset,
        metavar="TIME",
        help="from this long after the trace or phase starts",
    )
    group.add_argument(
        "--to", dest="end", type=_offset, metavar="TIME", help="up to this long after it starts"
    )


def run(args: argparse.Namespace) -> int:
    output.refuse_overwriting_input(args.output, args.traces)
    if args.end is not None and args.end <= (args.start or 0):
        raise UsageError("--to must be later than --from")
    args.merge = True  # one file is one timeline
    with common.open_session(args) as session:
        from tpext.export import window, write_trace

        [database] = session.databases
        chosen = window.choose(database, args.phase, args.start, args.end)
        session.options.progress.start(f"writing {args.output}")
        with atomic_path(args.output) as draft, open(draft, "wb") as file:
            write_trace(database, file, chosen, args.flows)
    return 0
