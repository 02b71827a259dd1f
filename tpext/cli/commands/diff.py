"""tpext diff"""

import argparse
import io
import sys
import time
from typing import TYPE_CHECKING

from tpext.base.errors import UsageError
from tpext.base.files import atomic_path
from tpext.cli import EXIT_GATE, EXIT_UNDECIDED
from tpext.cli.terminal import flags, has_screen, output

if TYPE_CHECKING:
    from tpext.output.diff.findings import Diagnosis, Failure
    from tpext.output.diff.side import Side

_FORMATS = ("table", "markdown", "json")
# Beside a gate, `diagnose` gets this share of the time that a side took to measure, and this long at least.
_DIAGNOSIS_SHARE, _LEAST_DIAGNOSIS_S = 0.5, 3


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s BASE NEW [options]\n       %(prog)s BASE... --vs NEW... [options]"
    parser.add_argument(
        "traces",
        nargs="+",
        metavar="BASE NEW",
        help="each a trace, an archive, a folder, or a quoted pattern like 'runs/*.json'",
    )
    parser.add_argument("--vs", nargs="+", metavar="NEW", help="the new traces; all before it are the base")
    parser.add_argument(
        "--fail-on",
        action="append",
        default=[],
        metavar="LIMIT",
        help="exit with 3 on a change like 'step.p50>+15%%', 'syncs>+0' or 'memory.peak>+50MB'; 4 if it may be noise",
    )
    parser.add_argument(
        "--strict", action="store_true", help="exit with 3 also where the runs are too few or too noisy to tell"
    )
    parser.add_argument(
        "--warmup", type=_count, default=1, metavar="N", help="runs to leave out of each trace (default: 1)"
    )
    parser.add_argument("--any-work", action="store_true", help="compare traces that ran different GPU work")
    parser.add_argument("--allow-loss", action="store_true", help="let a limit pass though a trace lost data")
    parser.add_argument("--no-findings", action="store_true", help="do not run diagnose to compare the findings")
    parser.add_argument("--top", type=_count, default=9, metavar="N", help="changes to list (default: 9)")
    parser.add_argument("--format", choices=_FORMATS, help="default: by the name of the output file, else table")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here instead of to standard output")
    flags.add_load_arguments(parser)


def _sides(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    if not args.vs and len(args.traces) != 2:
        raise UsageError("give two traces, BASE and NEW, or several as BASE... --vs NEW...")
    return (args.traces, args.vs) if args.vs else (args.traces[:1], args.traces[1:])


def _measure(
    args: argparse.Namespace, traces: list[str], new: "Diagnosis | Failure | None" = None
) -> "tuple[Side, Diagnosis | Failure | None]":
    start = time.monotonic()
    with flags.loaded(args, traces) as session:
        from tpext.output.diff.findings import diagnosed
        from tpext.output.diff.side import Side

        side = Side(session, args.warmup)
        limit_s = max(round(_DIAGNOSIS_SHARE * (time.monotonic() - start)), _LEAST_DIAGNOSIS_S)
        diagnosis = None if args.no_findings else diagnosed(session, new, limit_s if args.fail_on else None)
    session.close()
    return side, diagnosis


def run(args: argparse.Namespace) -> int:
    from tpext.output.diff import findings, gate, render
    from tpext.output.diff.comparison import Comparison

    limits = [gate.parse_limit(text) for text in args.fail_on]
    base, new = _sides(args)
    path = None if args.output == "-" else args.output
    form = args.format or output.format_for(path)
    if form not in _FORMATS:
        raise UsageError(f"diff writes {', '.join(_FORMATS)}, not {form}")
    output.refuse_overwriting_input(path, base + new)

    new_side, after = _measure(args, new)
    base_side, before = _measure(args, base, after)
    comparison, proof = Comparison(base_side, new_side), findings.proof_of(before, after) if before and after else None
    comparison.check(args.any_work)
    outcomes = [comparison.outcome(limit, args.allow_loss) for limit in limits]
    text = io.StringIO()
    if form == "json":
        render.write_json(comparison, outcomes, text, proof)
    else:
        width = None if form == "markdown" else output.width(not path and has_screen(sys.stdout))
        render.write_text(comparison, outcomes, proof, args.top, width, text)
    if path:
        with atomic_path(path) as draft, open(draft, "w", encoding="utf-8") as file:
            file.write(text.getvalue())
    else:
        sys.stdout.write(text.getvalue())
    failing = ("failed", "undecided") if args.strict else ("failed",)
    if any(outcome.result in failing for outcome in outcomes):
        return EXIT_GATE
    return EXIT_UNDECIDED if any(outcome.is_past or outcome.has_loss for outcome in outcomes) else 0
