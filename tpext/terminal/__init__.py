"""What the commands and the shell share: flags, messages, the progress bar and the output of results."""

import sys

from tpext.text import printable


def say(kind: str, message: str) -> None:
    print(f"tpext: {kind}: {printable(message)}", file=sys.stderr)
