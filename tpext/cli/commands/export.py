"""tpext export"""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING

from tpext.base.errors import Error, UsageError
from tpext.base.files import atomic_path
from tpext.cli.terminal import flags, output

if TYPE_CHECKING:
    from tpext.session import Session

_FIX = ("fix", "target", "scale", "real_step")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    output.add_file_argument(parser, ".pftrace")
    parser.add_argument(
        "--flows", action="store_true", help="write plain slices and flows, which a Perfetto before v55 needs"
    )
    parser.add_argument(
        "--no-args", action="store_true", help="leave out the source's own arguments: smaller and faster"
    )
    group = parser.add_argument_group("writing the timeline that `what_if` predicts")
    group.add_argument("--fix", help="a fix of what_if, or several joined by +")
    group.add_argument("--target", metavar="NAME", help="what the fix applies to; * and ? are wildcards")
    group.add_argument("--scale", help="what faster_gpu or faster_host multiplies lengths by")
    group.add_argument(
        "--real-step", type=flags.parameter_value, metavar="TIME", help="a step's length without the profiler"
    )
    flags.add_window_arguments(parser, "cutting a window out")


@contextmanager
def one_timeline(args: argparse.Namespace) -> "Iterator[Session]":
    """Loads the traces, merged."""
    from tpext.traces.loading import is_stored

    args.merge = len(args.traces) > 1 or not is_stored(args.traces[0])  # one file is one timeline
    with flags.loaded(args) as session:
        if len(session.timelines) > 1:
            raise Error(f"{session.fleet.name}: holds {len(session.timelines)} traces, and an export is one timeline")
        yield session


def run(args: argparse.Namespace) -> int:
    output.refuse_overwriting_input(args.output, args.traces)
    fix = {name: value for name in _FIX if (value := getattr(args, name)) is not None}
    if fix and not args.fix:
        raise UsageError("--target, --scale and --real-step need --fix")
    with one_timeline(args) as real:
        from tpext.output.export import write_trace
        from tpext.output.export.predicted import predict

        with (
            closing(predict(real, fix)) if fix else nullcontext(real) as session,
            atomic_path(args.output) as draft,
            open(draft, "wb") as file,
        ):
            write_trace(session, file, flags.window_of(args), args.flows, not args.no_args)
    return 0
