"""Which files a folder, a pattern or an archive stands for."""

import glob
import os
import re
from collections.abc import Iterable

from tpext.base.errors import InputError
from tpext.base.files import cause_of

_PACKED = r"(?:\.(?:gz|zst|bz2|xz))?"
_TRACE_NAME = re.compile(
    r"\.(?:jsonl?|pftrace|perfetto-trace|trace|pb|sqlite|nsys-rep|rpd|duckdb|gz|tgz|zst|bz2|xz|zip|tar)\Z|/part \d+\Z"
)
# Profilers leave one profile in several forms. Each pattern matches a lesser form, and leads to the better one.
_BETTER_FORMS = [
    (re.compile(rf"(.*)\.trace\.json{_PACKED}"), r"\1.xplane.pb"),
    (re.compile(r"(.*)\.(?:nsys-rep|qdrep)"), r"\1.sqlite"),
    (re.compile(r"(.*_results)\.(?:json|db)"), r"\1.pftrace"),
]


def expand(path: str) -> list[str] | None:
    """The files of a folder or a pattern. None for any other path."""
    if os.path.isdir(path):
        return _files_under(path)
    if os.path.lexists(path) or not glob.has_magic(path):
        return None
    if not (matches := sorted(glob.glob(path, recursive=True))):
        raise InputError(path, "no such file, and no file matches it as a pattern")
    files = (file for match in matches for file in (_files_under(match) if os.path.isdir(match) else [match]))
    return without_lesser_forms(dict.fromkeys(files))


def _files_under(top: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise InputError(error.filename, cause_of(error))

    files = []
    for folder, inner, names in os.walk(top, onerror=refuse):
        inner[:] = [name for name in inner if not is_hidden(name)]
        files += [os.path.join(folder, name) for name in names if not is_hidden(name)]
    return without_lesser_forms(sorted(filter(os.path.isfile, files)))


def is_hidden(path: str) -> bool:
    return any(part == "__MACOSX" or (part.startswith(".") and part.strip(".")) for part in path.split("/"))


def is_named_like_a_trace(path: str) -> bool:
    return bool(_TRACE_NAME.search(path))


def unpacked_name(path: str) -> str:
    return re.sub(rf"{_PACKED}\Z", "", path)


def without_lesser_forms(names: Iterable[str]) -> list[str]:
    listed = list(names)
    plain = set(map(unpacked_name, listed))
    with_profile = {os.path.dirname(name) for name in plain if name.endswith((".xplane.pb", ".trace.json"))}

    def is_lesser(name: str) -> bool:
        if os.path.basename(name).startswith("perfetto_trace.json"):  # JAX's third form
            return os.path.dirname(name) in with_profile
        return any((match := form.fullmatch(name)) and match.expand(better) in plain for form, better in _BETTER_FORMS)

    return [name for name in listed if not is_lesser(name)]
