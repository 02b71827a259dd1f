"""What saved databases and datasets have in common. docs/share/storage.md describes both."""

import hashlib
import re
from collections.abc import Iterable

from tpext.base.errors import InputError

DATABASE_HEAD_BYTES = 12
DATASET_MARKER = "_tpext.json"

_PASSWORD = re.compile(r"(://[^/:@\s]*):[^/]*@")
_QUERY = re.compile(r"""(https?://[^?\s]*\?)([^\s'"]+)""", re.I)


def is_database(head: bytes) -> bool:
    """Whether a file that starts like this is DuckDB's."""
    return head[8:DATABASE_HEAD_BYTES] == b"DUCK"


def is_url(path: str) -> bool:
    return "://" in path


def without_secrets(text: str) -> str:
    """Its URLs lose their passwords. A query may hold a token, and becomes a digest that still tells files apart."""

    def hide(url: re.Match[str]) -> str:
        return url[1] + hashlib.sha256(url[2].encode(errors="replace")).hexdigest()[:8]

    return _QUERY.sub(hide, _PASSWORD.sub(r"\1@", text))


def unique_labels(names: Iterable[str]) -> list[str]:
    """Values for the column `trace`. A name that comes again gets a number."""
    labels: dict[str, None] = {}
    for name in (name.encode(errors="replace").decode() for name in names):
        label, count = name, 1
        while label in labels:
            count += 1
            label = f"{name} ({count})"
        labels[label] = None
    return list(labels)


def check_version(name: str, kind: str, found: object, supported: int) -> None:
    if not isinstance(found, int) or found < 1:
        raise InputError(name, f"the {kind} does not state its format version")
    if found > supported:
        raise InputError(
            name,
            f"the {kind} has format version {found}, but tpext reads up to {supported}; upgrade tpext",
        )
