"""tpext info"""

import argparse
import sys

from tpext.base.text import printable
from tpext.cli.terminal import flags, has_screen, output, say
from tpext.output.summary import facts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)


def run(args: argparse.Namespace) -> int:
    with flags.loaded(args) as session:
        from tpext.output import plan

        summaries = [(one.fleet.name, list(facts(one))) for one in session.each()]
        plans = plan.plans(session)
        warnings = [line for line in session.warnings() if ": no stages: " not in line]  # the facts say that
    for line in warnings:
        say("warning", line)
    width = output.width(has_screen(sys.stdout))
    for name, summary in summaries:
        widest = max(len(label) for label, _ in summary)
        lines = (plan.wrapped(printable(f"  {label:{widest}}  "), text, width) for label, text in summary)
        print(f"{printable(name)}\n{''.join(lines)}")
    plan.write(plans, sys.stdout, width)
    return 0
