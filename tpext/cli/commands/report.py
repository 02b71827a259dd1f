"""tpext report"""

import argparse

from tpext.base.files import atomic_path
from tpext.cli.terminal import flags, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    output.add_file_argument(parser, ".html")
    flags.add_window_arguments(parser, "limiting the timeline")


def _load_flags(args: argparse.Namespace) -> list[str]:
    """Those that another command needs to see the same traces."""
    valued = [
        *(("--offset", f"{file}={offset}ns") for file, offset in args.offset),
        *(("--limit", f"{name}={value}") for name, value in args.limit),
        *(("--library", folder) for folder in args.library),
    ]
    return ["--no-align"] * args.no_align + ["--merge"] * args.merge + [word for pair in valued for word in pair]


def run(args: argparse.Namespace) -> int:
    from tpext.output.report import build, page
    from tpext.output.report.commands import Given

    output.refuse_overwriting_input(args.output, args.traces)
    page.chart_library()  # if it is missing, say so before the slow work
    with flags.loaded(args) as session:
        html = build(session, flags.window_of(args), Given(args.traces, _load_flags(args)))
    with atomic_path(args.output) as draft, open(draft, "wb") as file:
        file.write(html)
    return 0
