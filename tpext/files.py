"""Writing a file so that it appears whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tpext.errors import Error


def cause_of(error: OSError) -> str:
    """What went wrong, without the file's name."""
    return (os.strerror(error.errno) if error.errno else str(error)).lower()


@contextmanager
def atomic_path(path: str | os.PathLike[str], may_replace: bool = True) -> Iterator[str]:
    """Gives a path to write to, which takes the place of `path` if the block succeeds."""
    target = os.path.realpath(path)
    is_stream = os.path.exists(path) and not os.path.isfile(path)  # a device or a pipe is written in place
    folder, name = os.path.split(target)
    draft = os.fspath(path) if is_stream else os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        if not is_stream:
            if not may_replace and os.path.exists(target):
                raise FileExistsError(errno.EEXIST, "")
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"{os.fsdecode(path)}: cannot be written: {cause_of(error)}") from error
    finally:
        if not is_stream:
            with suppress(OSError):
                os.remove(draft)
