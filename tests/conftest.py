"""What holds for every test."""

import signal

import pytest


@pytest.fixture(scope="session", autouse=True)
def children_hear_ctrl_c():
    """A shell's background job ignores SIGINT, and so would each process that a test starts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)
