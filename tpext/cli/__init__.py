"""The command line. Each command is a module with `add_arguments(parser)` and `run(args) -> int`."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from tpext.base import scratch
from tpext.base.errors import Error, UsageError
from tpext.base.version import __version__
from tpext.cli.terminal import say
from tpext.decode import core
from tpext.process import signals

COMMANDS = {
    "query": "run a stock analysis, a .sql file or SQL text on traces",
    "repl": "explore traces in an SQL shell",
    "list": "list the stock analyses, or describe one",
    "info": "say what a trace holds and how far it can be trusted, and diagnose it",
    "export": "write a Perfetto trace in which launches and waits have arrows",
    "open": "show a trace in the Perfetto UI, at its top finding",
    "report": "write one HTML file with the findings, a timeline and charts",
    "diff": "compare traces run by run, say which findings went, and fail on a regression",
    "save": "write traces, with their tables and analyses, into a DuckDB file",
    "ingest": "add many traces to a Parquet dataset, which then opens like a trace",
    "run": "run an unchanged PyTorch or wgpu-py program, record it and diagnose it",
    "record": "record a WebGPU page in Chromium, and diagnose it",
    "mcp": "serve traces to a coding agent, by the Model Context Protocol on standard input and output",
}

EXIT_FAILED, EXIT_USAGE, EXIT_GATE, EXIT_UNDECIDED, EXIT_INTERRUPTED, EXIT_CLOSED_PIPE = 1, 2, 3, 4, 130, 141
# A thread that comes back from native code waits this long for one that runs Python. The default is 5 ms.
_SWITCH_S = 0.0002
_OBJECTS_PER_COLLECTION = 100_000  # imports make many objects and no garbage


def top_parser() -> argparse.ArgumentParser:
    width = max(map(len, COMMANDS))
    parser = argparse.ArgumentParser(
        prog="tpext",
        description="Why did GPU work start late, what was it waiting for, and where did the memory go?",
        epilog="commands:\n" + "\n".join(f"  {name:{width}}  {text}" for name, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"tpext {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="see `tpext COMMAND --help`")
    return parser


def command_parser(command: str) -> argparse.ArgumentParser:
    """Only the chosen command's module is imported."""
    module = import_module(f"tpext.cli.commands.{command}")
    parser = argparse.ArgumentParser(prog=f"tpext {command}", description=COMMANDS[command], allow_abbrev=False)
    parser.set_defaults(run=module.run)
    module.add_arguments(parser)
    return parser


def main(argv: Sequence[str]) -> int:
    try:
        command = top_parser().parse_args(argv[:1]).command
        parser = command_parser(command)
        # The options after a program's name are that program's.
        args = parser.parse_args(argv[1:]) if command == "run" else parser.parse_intermixed_args(argv[1:])
        with signals.handled():
            status: int = args.run(args)
        sys.stdout.flush()
        return status
    except SystemExit as stop:
        return int(stop.code or 0)
    except Error as error:
        say("error", str(error))
        return EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        return EXIT_CLOSED_PIPE
    except OSError as error:
        say("error", f"{error.filename or 'output'}: {(error.strerror or str(error)).lower()}")
        return EXIT_FAILED


def entry() -> NoReturn:
    """Exits without tearing the database down, which on a large trace is a wait for nothing."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    sys.setswitchinterval(_SWITCH_S)
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    core.return_large_blocks()
    status = main(sys.argv[1:])
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    scratch.remove_all()
    os._exit(status)
