"""The project's own sample traces, as the seeds of every fuzzer."""

import gzip
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
_INPUT = re.compile(r"^--- input (.*)\n((?:(?!--- ).*\n)*)", re.M)


def is_protobuf(trace: bytes) -> bool:
    """PyTorch's JSON starts with a line feed too."""
    return trace.startswith(b"\n") and not re.match(rb'\s*\{\s*"\w+"', trace)


def fixtures() -> Iterator[tuple[str, bytes]]:
    """Each fixture that is a trace, unpacked."""
    for path in sorted((ROOT / "fixtures").glob("*")):
        if path.suffix == ".gz":
            yield path.stem, gzip.decompress(path.read_bytes())
        elif path.suffix in (".pftrace", ".jsonl", ".json", ".txt"):
            yield path.name, path.read_bytes()


@cache
def cases() -> dict[str, list[bytes]]:
    """The inputs of each test case. They are small, and between them reach most of the SQL."""
    from tests.support.inputs import content

    folder, found = ROOT / "tests" / "cases", {}
    for path in sorted(folder.rglob("*.case")):
        if inputs := _INPUT.findall(path.read_text("utf-8")):
            found[str(path.relative_to(folder))] = [content(name, body.encode()) for name, body in inputs]
    return found | {path.name: [path.read_bytes()] for path in sorted(folder.rglob("*.json*"))}
