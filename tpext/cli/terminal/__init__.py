"""What the commands and the shell share: flags, messages, the progress bar and the output of results."""

import os
import sys
from typing import TextIO

from tpext.base.text import printable


def say(kind: str, message: str) -> None:
    print(f"tpext: {kind}: {printable(message)}", file=sys.stderr)


def has_screen(output: TextIO) -> bool:
    """Whether it is a terminal. On Windows `isatty` holds for NUL too, which has no size."""
    try:
        return output.isatty() and os.get_terminal_size(output.fileno()) is not None
    except OSError:
        return False
