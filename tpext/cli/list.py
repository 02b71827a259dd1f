"""tpext list"""

import argparse

from tpext.errors import QueryError
from tpext.query.library import Library
from tpext.terminal import flags
from tpext.terminal.listing import describe, overview
from tpext.text import did_you_mean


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
