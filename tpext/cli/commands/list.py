"""tpext list"""

import argparse

from tpext.base.errors import QueryError
from tpext.base.text import did_you_mean
from tpext.cli.terminal import flags
from tpext.cli.terminal.listing import describe, overview
from tpext.query.library import Library


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="an analysis to describe in full")
    flags.add_library_argument(parser)


def run(args: argparse.Namespace) -> int:
    library = Library(args.library)
    if args.name:
        name = args.name.lower().removesuffix(".sql")
        if name not in library.names():
            raise QueryError(f"there is no analysis {name}{did_you_mean(name, library.names())}")
        print(describe(library.get(name), library))
        return 0
    print("\n".join(overview(library)))
    return 0
