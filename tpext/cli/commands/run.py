"""tpext run"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from tpext import inject
from tpext.base import scratch
from tpext.base.errors import Error, UsageError
from tpext.base.files import cause_of
from tpext.cli.commands import query
from tpext.cli.terminal import flags, say
from tpext.inject.job import Report, Settings

_FORWARDED = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
# A terminal sends these to the program itself.
_LEFT_TO_IT = ("SIGINT", "SIGQUIT")
_EXIT_CANNOT_RUN, _EXIT_NOT_FOUND = 126, 127


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a number, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, metavar="COMMAND", help="after --, the program with its arguments"
    )
    parser.add_argument(
        "-o",
        "--output",
        default="tpext-run.json.gz",
        metavar="FILE",
        help="the trace, by default tpext-run.json.gz; ranks add .rankN to its name",
    )
    parser.add_argument(
        "--steps",
        default=5,
        type=flags.positive(_count, "a number"),
        metavar="N",
        help="how many of PyTorch's to record; default 5",
    )
    parser.add_argument(
        "--warmup", type=_count, metavar="N", help="how many steps to let pass first; default: until they are steady"
    )
    parser.add_argument(
        "--step",
        metavar="NAME",
        help="the class of the model or optimizer, or the compiled function, that marks a step",
    )
    parser.add_argument("--memory", action="store_true", help="record allocations too")
    parser.add_argument("--stop", action="store_true", help="end the program once the trace is written")


def run(args: argparse.Namespace) -> int:
    command = args.program[args.program[:1] == ["--"] :]
    if not command:
        raise UsageError("give the program after --, as in: tpext run -o train.json.gz -- python train.py")
    output = os.path.abspath(args.output)
    _check_output(args.output, command)
    with scratch.folder() as folder:
        settings = Settings(folder, output, args.steps, args.warmup, args.step, args.memory, args.stop)
        try:
            program = subprocess.Popen(command, env=_environment(settings), close_fds=False)
        except OSError as error:
            say("error", f"{command[0]}: {cause_of(error)}")
            return _EXIT_NOT_FOUND if isinstance(error, FileNotFoundError) else _EXIT_CANNOT_RUN
        with _signals_for(program):
            reports = _await_traces(program, folder)
            with suppress(OSError):  # with nowhere to write, the program still runs on
                _tell(reports, args.output)
            status = program.wait()
    return status if status >= 0 else 128 - status


def _check_output(path: str, command: list[str]) -> None:
    """Finds out now what would otherwise cost a whole run."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise Error(f"{path}: cannot be written: is not a plain file")
    if not os.access(folder := os.path.dirname(os.path.realpath(path)), os.W_OK):
        raise Error(f"{path}: cannot be written: {'permission denied' if os.path.isdir(folder) else 'no such folder'}")
    if os.path.isfile(path) and os.path.realpath(path) in map(os.path.realpath, command):
        raise UsageError(f"{path} is one of the program's own files; give another output")


def _environment(settings: Settings) -> dict[str, str]:
    startup = str(Path(inject.__file__).with_name("startup"))
    path = os.pathsep.join(filter(None, [startup, os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path, inject.JOB_VARIABLE: json.dumps(settings)}


@contextmanager
def _signals_for(program: subprocess.Popen[bytes]) -> Iterator[None]:
    """The program decides what a signal does, and tpext ends when it has."""

    def forward(number: int, frame: object) -> None:
        if signal.Signals(number).name in _FORWARDED:
            program.send_signal(number)

    numbers = [getattr(signal, name) for name in (*_FORWARDED, *_LEFT_TO_IT) if hasattr(signal, name)]
    before = {number: signal.signal(number, forward) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _await_traces(program: subprocess.Popen[bytes], folder: str) -> list[Report]:
    """The reports, once every rank of this machine has written its trace, or the program has ended."""
    while True:
        with suppress(subprocess.TimeoutExpired):
            program.wait(0.25)
        reports = [Report(*json.loads(path.read_bytes())) for path in Path(folder).glob("*.report")]
        written = [report for report in reports if report.file]
        has_failed = any(report.has_failed for report in reports)
        if program.returncode is not None or has_failed or (written and len(written) >= written[0].local_ranks):
            return reports


def _tell(reports: list[Report], output: str) -> None:
    """All goes to standard error, as standard output is the program's."""
    written = sorted((report for report in reports if report.file), key=lambda one: (len(str(one.file)), one.file))
    others = [report for report in reports if not report.file]
    nothing = Report(
        "no Python that the command started imported torch or used wgpu, or it ignores PYTHONPATH, as with -I"
    )
    why = max(others, key=lambda report: (report.has_failed, report.progress), default=nothing).text
    if not written:
        say("warning", f"nothing was recorded: {why}")
        return
    if len(written) < written[0].local_ranks:
        say("warning", f"only {len(written)} of {written[0].local_ranks} ranks were recorded: {why}")
    files = [os.path.join(os.path.dirname(output), os.path.basename(str(report.file))) for report in written]
    say("recorded", f"{shlex.join(files)}: {written[0].text}")
    if not any(report.has_gpu_work for report in written):
        say("warning", "those steps used no GPU that PyTorch's profiler can see, so there is nothing to diagnose")
        return
    with redirect_stdout(sys.stderr):
        query.diagnose_capture(files)
