"""What holds for every test."""

import os
import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def children_hear_ctrl_c():
    """A shell's background job ignores SIGINT, and so would each process that a test starts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="session", autouse=True)
def tables_have_their_usual_width():
    """pytest imports readline, which sets COLUMNS for the workers of `-n`."""
    os.environ.pop("COLUMNS", None)
