"""tpext ingest"""

import argparse
import os
import sys
from functools import partial

from tpext.base.errors import UsageError
from tpext.base.text import printable
from tpext.cli import EXIT_FAILED
from tpext.cli.terminal import flags, has_screen, say
from tpext.cli.terminal.progress import progress_bar
from tpext.process import signals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "traces",
        nargs="+",
        metavar="TRACE",
        help="a file, folder or quoted glob, or an fsspec URL",
    )
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the dataset to make or add to")
    parser.add_argument("--replace", action="store_true", help="delete the rows that a changed file last gave")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=int, metavar="N", help="local processes; default: one for each core")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    flags.add_load_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from tpext.store.ingest import runners
    from tpext.store.ingest.jobs import ingest
    from tpext.traces.storage import without_secrets

    if args.merge or args.offset:
        raise UsageError("ingest keeps each trace as it is; merge with `tpext save`, and ingest that")
    if args.workers is not None and args.workers < 1:
        raise UsageError("--workers takes a number from 1")
    if args.scheduler:
        runner = partial(runners.on_dask, scheduler=args.scheduler)
    else:
        runner = partial(runners.in_processes, workers=args.workers or os.cpu_count() or 1)
    options = flags.load_options(args)
    with signals.after_unwinding(), progress_bar(options.progress):
        summary = ingest(args.traces, args.output, options, runner, _warn, args.replace)
    counts = f"{summary.added:,} added, {summary.unchanged:,} unchanged, {summary.skipped:,} skipped"
    if summary.overwritten:
        counts += f"; kept the earlier rows of {summary.overwritten:,} changed file{'s' * (summary.overwritten > 1)}"
    print(f"{printable(without_secrets(args.output))}: {counts}", file=sys.stderr)
    return 0 if summary.is_whole and (summary.added or summary.unchanged) else EXIT_FAILED


def _warn(line: str) -> None:
    if has_screen(sys.stderr):
        print("\r\x1b[K", end="", file=sys.stderr)  # over the progress bar
    say("warning", line)
