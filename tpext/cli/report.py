"""tpext report"""

import argparse

from tpext.files import atomic_path
from tpext.terminal import flags, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    output.add_file_argument(parser, ".html")
    flags.add_window_arguments(parser, "limiting the timeline")


def run(args: argparse.Namespace) -> int:
    output.refuse_overwriting_input(args.output, args.traces)
    with flags.loaded(args) as session:
        from tpext.report import build

        html = build(session, flags.window_of(args))
    with atomic_path(args.output) as draft, open(draft, "wb") as file:
        file.write(html)
    return 0
