"""A progress bar on stderr, for work that passes a second on a terminal."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tpext.base.options import Progress
from tpext.base.text import printable
from tpext.cli.terminal import has_screen

_DELAY_S, _FRAME_S, _CELLS = 1.0, 0.1, 20


def bar_text(progress: Progress, elapsed_s: float) -> str:
    """A filling bar where the amount of work is known, else one that sweeps."""
    if progress.total:
        share = min(progress.done[0] / progress.total, 1)
        cells, percent = "#" * round(share * _CELLS), f" {share:4.0%}"
    else:
        cells, percent = " " * (int(elapsed_s / _FRAME_S) % (_CELLS - 2)) + "###", ""
    return f"[{cells:{_CELLS}}]{percent} {elapsed_s:.0f}s {printable(progress.label)}"


@contextmanager
def progress_bar(progress: Progress) -> Iterator[None]:
    if not has_screen(sys.stderr):
        yield
        return
    start, stop = time.monotonic(), threading.Event()

    def draw() -> None:
        if stop.wait(_DELAY_S):
            return
        while not stop.is_set():
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(
                f"\r{bar_text(progress, time.monotonic() - start)[: columns - 1]}\x1b[K",
                end="",
                file=sys.stderr,
            )
            sys.stderr.flush()
            stop.wait(_FRAME_S)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
