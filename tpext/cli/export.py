"""tpext export"""

import argparse

from tpext.errors import Error
from tpext.files import atomic_path
from tpext.terminal import flags, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    output.add_file_argument(parser, ".pftrace")
    parser.add_argument(
        "--flows", action="store_true", help="write plain slices and flows, for older Perfetto versions"
    )
    parser.add_argument(
        "--no-args", action="store_true", help="leave out the source's own arguments: smaller and faster"
    )
    flags.add_window_arguments(parser, "cutting a window out")


def run(args: argparse.Namespace) -> int:
    from tpext.traces.loading import is_stored

    output.refuse_overwriting_input(args.output, args.traces)
    args.merge = len(args.traces) > 1 or not is_stored(args.traces[0])  # one file is one timeline
    with flags.loaded(args) as session:
        from tpext.export import write_trace

        if len(session.timelines) > 1:
            raise Error(f"{args.traces[0]}: holds {len(session.timelines)} traces, and an export is one timeline")
        with atomic_path(args.output) as draft, open(draft, "wb") as file:
            write_trace(session, file, flags.window_of(args), args.flows, not args.no_args)
    return 0
