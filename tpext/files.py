"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tpext.errors import Error


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a path to write to, which takes the place of `path` if the block succeeds."""
    target = os.path.realpath(path)
    is_stream = os.path.exists(path) and not os.path.isfile(path)  # a device or a pipe is written in place
    folder, name = os.path.split(target)
    draft = os.fspath(path) if is_stream else os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        if not is_stream:
            os.replace(draft, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise Error(f"{os.fsdecode(path)}: cannot be written: {cause.lower()}") from error
    finally:
        if not is_stream:
            with suppress(OSError):
                os.remove(draft)
