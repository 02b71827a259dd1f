"""tpext save"""

import argparse
import os

from tpext.base.errors import Error, UsageError
from tpext.cli.terminal import flags, output, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the .duckdb file to write")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    answers = parser.add_mutually_exclusive_group()
    answers.add_argument(
        "--analyses",
        default=["latency"],
        type=lambda text: text.lower().replace(",", " ").split(),
        metavar="NAMES",
        help="store the answers of these analyses for other tools to read: a list, or `all`; by default latency",
    )
    answers.add_argument("--tables-only", dest="analyses", action="store_const", const=[], help="store no answer")


def _check_output(path: str, may_replace: bool) -> None:
    """Before any work is done."""
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        raise UsageError(f"{path}: a database can only be written to a regular file")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise Error(f"{path}: cannot be written: no such folder")
    for taken in (path, f"{path}.wal"):
        if os.path.exists(taken) and not may_replace:
            raise Error(f"{taken}: already exists; pass --force to replace it")


def run(args: argparse.Namespace) -> int:
    output.refuse_overwriting_input(args.output, args.traces)
    _check_output(args.output, args.force)
    with flags.loaded(args) as session:
        from tpext.store.save import save

        warnings = save(session, args.output, args.force, args.analyses)
    for line in warnings:
        say("warning", line)
    return 0
