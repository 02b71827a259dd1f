"""Writing a file so that it appears whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from tpext.base import scratch
from tpext.base.errors import Error


def cause_of(error: OSError) -> str:
    """What went wrong, without the file's name."""
    return (os.strerror(error.errno) if error.errno else str(error)).lower()


@contextmanager
def atomic_path(path: str | os.PathLike[str], may_replace: bool = True, within: str | None = None) -> Iterator[str]:
    """Gives a path to write to, which takes the place of `path` if the block succeeds.

    It lies in a hidden folder beside `path`, or `within` another of the same file system.
    """
    target = os.path.realpath(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe is written in place
            yield os.fspath(path)
            return
        with scratch.folder(within or os.path.dirname(target)) as folder:
            yield (draft := os.path.join(folder, "draft"))
            if not may_replace and os.path.exists(target):
                raise FileExistsError(errno.EEXIST, "")
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"{os.fsdecode(path)}: cannot be written: {cause_of(error)}") from error
