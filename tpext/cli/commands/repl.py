"""tpext repl"""

import argparse
import sys

from tpext.base.errors import UsageError
from tpext.cli.terminal import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    flags.add_dialect_argument(parser)


def run(args: argparse.Namespace) -> int:
    from tpext.cli.repl.commands import run_script
    from tpext.cli.repl.shell import Quit, Shell
    from tpext.query.library import decode_sql

    if "-" in args.traces:
        raise UsageError("the shell reads its statements from standard input, so a trace cannot come from there")
    shell = Shell(args)
    try:
        if shell.is_interactive:
            from tpext.cli.repl.prompt import converse

            converse(shell)
        else:
            run_script(shell, decode_sql("<stdin>", sys.stdin.buffer.read()), "<stdin>")
    except Quit:
        pass
    return 0
