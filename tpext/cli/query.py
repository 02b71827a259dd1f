"""tpext query"""

import argparse

from tpext.cli import common, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "query", metavar="QUERY", help="a .sql file, a stock name (see `tpext list`) or SQL text"
    )
    common.add_traces(parser)
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=common.pair(common.parameter_value, "NAME=VALUE"),
        metavar="NAME=VALUE",
        help="a value for $NAME; 2ms becomes nanoseconds and 2MB bytes",
    )
    common.add_dialect_argument(parser)
    output.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    form = output.choose_format(args)
    with common.open_session(args) as session:
        result = session.run(args.query, dict(args.param))
    output.write(result, form, args.output)
    return 0
