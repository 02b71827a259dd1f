"""The real trace_processor, where TRACE_PROCESSOR or the PATH names one. It listens on loopback only."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

PROCESSOR = os.environ.get("TRACE_PROCESSOR") or shutil.which("trace_processor_shell")

needs_processor = pytest.mark.skipif(not PROCESSOR, reason="needs TRACE_PROCESSOR")


@contextmanager
def processor(trace):
    from perfetto.trace_processor import TraceProcessor

    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    command = [PROCESSOR, "-D", "--http-ip-address", address[0], "--http-port", str(address[1]), trace]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _is_listening(address):
                assert server.poll() is None, "trace_processor has stopped"
                time.sleep(0.05)
            with TraceProcessor(addr="{}:{}".format(*address)) as client:
                yield client
        finally:
            server.kill()


def _is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0
