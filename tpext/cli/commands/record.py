"""tpext record"""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tpext.base.errors import Error, UsageError
from tpext.base.text import parse_duration
from tpext.cli.commands import query
from tpext.cli.terminal import say
from tpext.recorder import redact

if TYPE_CHECKING:
    from tpext.recorder.driver import Result

_COUNTED = {"create": "buffers and textures", "pass": "passes", "copy": "copies", "submit": "submits"}


def _seconds(text: str) -> float:
    nanoseconds = parse_duration(text + "s" if text[-1:].isdigit() else text)
    if nanoseconds is None or nanoseconds <= 0:
        raise argparse.ArgumentTypeError(f"expected seconds, or a duration like 500ms, not {text!r}")
    return nanoseconds / 1e9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("page", metavar="URL", help="a web address, or a local file or folder to serve")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the recording")
    parser.add_argument("--chromium-trace", type=Path, metavar="FILE", help="take Chromium's own trace too")
    parser.add_argument("--no-timestamps", action="store_true", help="do not time work on the GPU")
    ending = parser.add_argument_group("ending, apart from Ctrl-C and the page's tpextRecorder.finish()")
    ending.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="stop after this long")
    ending.add_argument("--until", metavar="EXPRESSION", help="stop when this JavaScript is true")
    browser = parser.add_argument_group("browser")
    browser.add_argument("--headed", action="store_true", help="show its window")
    browser.add_argument("--software", action="store_true", help="use the software GPU, SwiftShader")
    browser.add_argument("--browser", metavar="PATH", help="the Chromium or Chrome to run")
    browser.add_argument(
        "--browser-arg", action="append", default=[], metavar="FLAG", help="pass it on: --browser-arg=--flag"
    )


def run(args: argparse.Namespace) -> int:
    if not find_spec("playwright"):
        raise Error("recording needs Playwright: install tpext's extra `record`, or `pip install playwright`")
    from tpext.recorder.driver import Options, record

    _check_outputs(args.page, [args.output, *filter(None, [args.chromium_trace])])
    options = Options(
        output=args.output,
        timeout=args.timeout,
        until=args.until,
        timestamps=not args.no_timestamps,
        chromium_trace=args.chromium_trace,
        browser=args.browser,
        browser_args=args.browser_arg,
        headed=args.headed,
        software=args.software,
    )
    result = record(
        args.page, options, lambda url: say("recording", f"{url}; Ctrl-C stops"), lambda note: say("warning", note)
    )
    _report(result, args)
    return 0


def _check_outputs(page: str, outputs: list[Path]) -> None:
    """Finds out now what would otherwise cost a whole recording."""
    if len({os.path.realpath(path) for path in (Path(page), *outputs)}) <= len(outputs):
        raise UsageError("the page and each output must be different files")
    for path in outputs:
        if path.is_dir() or not path.parent.is_dir():
            raise Error(f"{path}: cannot be written: {'is a folder' if path.is_dir() else 'no such folder'}")


def _report(result: "Result", args: argparse.Namespace) -> None:
    page = redact.text(args.page)
    if not result.counts.get("device"):
        when = {"crashed": " before it crashed", "timeout": " before the timeout"}.get(result.ending, "")
        raise Error(f"{page}: the page did not use WebGPU{when}")
    counts = ", ".join(f"{result.counts.get(event, 0):,} {words}" for event, words in _COUNTED.items())
    say("recorded", counts)
    if result.ending == "crashed":
        raise Error(f"{page}: the page crashed; {args.output} holds what came before")
    query.diagnose_capture([str(file) for file in result.files], is_merged=len(result.files) > 1)
