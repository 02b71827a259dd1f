"""What several test files share."""

import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import tpext

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the folder ../shared")


def load(source, **options):
    """Loads a trace whose warnings are not under test."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tpext.TraceWarning)
        return tpext.load(source, **options)


def rows(trace, query, **parameters):
    """A result as a list of tuples."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tpext.TraceWarning)
        table = trace.query(query, **parameters)
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def run_cli(*args, **options):
    """Runs the command line as a process."""
    command = [sys.executable, "-m", "tpext", *map(str, args)]
    return subprocess.run(command, **{"capture_output": True, "text": True, "cwd": ROOT, "timeout": 120} | options)
