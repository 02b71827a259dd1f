"""Coverage-guided fuzzing of the parsers that are written in Python. An input's first byte picks the target."""

import argparse
import asyncio
import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module

import fsspec
import zstandard

from fuzz import core, corpus
from tpext import sources
from tpext.base import sqltext, text
from tpext.base.errors import Error
from tpext.base.options import Options
from tpext.build import steps
from tpext.cli.terminal import flags
from tpext.output.diff import gate
from tpext.query import embedding, library, names, script
from tpext.recorder import source_maps
from tpext.session import Session, open_session
from tpext.traces.layout import Folder

_LARGEST_SEED = 4000
_MAP = {"version": 3, "sources": ["a.ts"], "names": ["draw"], "mappings": "AAAAA,IACI", "ignoreList": [0]}

# A load imports these on demand, which would be too late for them to be instrumented.
for _name in (*sources.BINARY_SOURCES, *sources.TEXT_SOURCES):
    import_module(f"tpext.sources.{_name}")
import_module("tpext.perfettosql.interpreter")


def _patched(fixture: str) -> Callable[[bytes], None]:
    """For a kind of file that cannot be small. Each four bytes are a place in the fixture, and its new value."""

    def run(data: bytes) -> None:
        content = bytearray(_fixtures()[fixture])
        for at in range(0, len(data) - 3, 4):
            content[int.from_bytes(data[at : at + 3]) % len(content)] = data[at + 3]
        core.read(bytes(content))

    return run


@cache
def _fixtures() -> dict[str, bytes]:
    return dict(corpus.fixtures())


@cache
def _session() -> Session:
    session = open_session([_fixtures()["perfetto_multistream.pftrace"]], Options(threads=1))
    session.timelines[0].connection.execute("SET enable_external_access = false")
    return session


def _analysis(data: bytes) -> None:
    analysis = library.parse("fuzzed", library.decode_sql("fuzzed", data))
    for statement in script.AnalysisScript(analysis, _session().library, {}).texts:
        names.scan(embedding.split(statement).query)


def _perfetto_sql(data: bytes) -> None:
    if sqltext.is_one_query(sql := text.decode_text(data)):  # any other statement would be run
        _session().dialects.translate(library.parse("fuzzed", sql), {})


def _steps(data: bytes) -> None:
    for step in steps.parse_steps("fuzzed", text.decode_text(data)):
        steps.relations(step.body)
        steps.column_names(step.body)


def _flag(data: bytes) -> None:
    for parse in (text.parse_duration, text.parse_bytes, flags.parameter_value, gate.parse_limit):
        with suppress(argparse.ArgumentTypeError):
            parse(text.decode_text(data))


def _dataset_entry(data: bytes) -> None:
    fsspec.filesystem("memory").pipe({"/fuzzed/_tpext.json": b'{"format_version": 1}', "/fuzzed/_traces/a.json": data})
    (folder := Folder("memory://fuzzed")).broken(folder.entries())


def _source_map(data: bytes) -> None:
    """The input is a script, a line feed, and its map."""

    async def fetch(url: str) -> tuple[bytes, dict[str, str]]:
        return data.partition(b"\n")[0 if url.endswith(".js") else 2], {}

    stack = {"frames": [{"url": "http://page/a.js", "function": "f", "line": 1, "column": 5}]}
    asyncio.run(source_maps.resolve([stack], ["http://page"], fetch, lambda _: None))


def _file_seeds() -> Iterator[bytes]:
    traces = [data for inputs in corpus.cases().values() for data in inputs if len(data) < _LARGEST_SEED]
    yield from traces
    yield from (data[:_LARGEST_SEED] for data in _fixtures().values())
    trace, zipped, tarred = min(traces, key=len), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive, tarfile.open(None, "w", tarred) as tar:
        for name in ("a.json", "b/c.json"):
            archive.writestr(zipfile.ZipInfo(name), trace)
            (member := tarfile.TarInfo(name)).size = len(trace)
            tar.addfile(member, io.BytesIO(trace))
    yield from (zipped.getvalue(), tarred.getvalue()[:_LARGEST_SEED])
    yield from (pack(trace) * 2 for pack in (gzip.compress, bz2.compress, lzma.compress, zstandard.compress))


def _files(pattern: str) -> Iterator[bytes]:
    return (path.read_bytes()[:_LARGEST_SEED] for path in sorted(corpus.ROOT.glob(pattern)))


def _query_seeds() -> Iterator[bytes]:
    for path in sorted(corpus.ROOT.glob("tests/test_*sql*.py")):
        yield from re.findall(rb'"((?:SELECT|WITH) [^"]+)"', path.read_bytes())


_TARGETS: list[tuple[Callable[[bytes], None], Callable[[], Iterator[bytes] | list[bytes]]]] = [
    (core.read, _file_seeds),
    (_patched("nsys_streams.sqlite"), lambda: [bytes(range(64))]),
    (_patched("jax_mlp.xplane.pb"), lambda: [bytes(range(64))]),
    (_analysis, lambda: _files("sql/*.sql")),
    (_perfetto_sql, _query_seeds),
    (_steps, lambda: _files("sql/model/*.sql")),
    (_flag, lambda: [b"1.5ms", b"2GiB", b"+3 s", b"-1e3", b"step.p50>+10%", b"frame.p95>+1ms", b"leaked>0"]),
    (_dataset_entry, lambda: _files("fixtures/dataset_v1/_traces/*")),
    (_source_map, lambda: [b"function f(){}//# sourceMappingURL=a.map\n" + json.dumps(_MAP).encode()]),
]


def run(data: bytes) -> None:
    if data:
        with suppress(Error):
            _TARGETS[data[0] % len(_TARGETS)][0](data[1:])


def seeds() -> Iterator[bytes]:
    return (bytes([number]) + seed for number, (_, made) in enumerate(_TARGETS) for seed in made())
