"""tpext report"""

import argparse

from tpext.cli import common, output
from tpext.files import atomic_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_traces(parser)
    output.add_file_argument(parser, ".html")
    common.add_window_arguments(parser, "limiting the timeline")


def run(args: argparse.Namespace) -> int:
    output.refuse_overwriting_input(args.output, args.traces)
    with common.open_session(args) as session:
        from tpext.report import build

        html = build(session.databases, common.window_of(args), args.library)
    with atomic_path(args.output) as draft, open(draft, "wb") as file:
        file.write(html)
    return 0
