"""The files of a dataset, on any file system that fsspec knows.

_tpext.json              the format's version
_traces/KEY.json         a trace's entry; writing it is what adds the trace
TABLE/KEY.STAMP.parquet  that trace's rows
"""

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from tpext.base import scratch
from tpext.base.errors import Error, InputError
from tpext.base.files import atomic_path, cause_of
from tpext.traces.addresses import Place
from tpext.traces.storage import DATASET_MARKER, check_version, without_secrets

FORMAT_VERSION = 1

_ENTRIES = "_traces"
_KEY = re.compile(r"\.?([\w-]*-[0-9a-f]{16})\.")


@dataclass(frozen=True)
class Entry:
    trace: str  # its value in the column `trace`
    source: str  # the address that it was first read from; an archive's later traces add `//2` and so on
    stamp: str  # changes with that file, with how it was loaded, and with the release
    is_aligned: bool
    columns: dict[str, list[str]]  # of each table that has rows
    counts: dict[str, int]  # what `stats` holds, so that a warning need not read it
    empty: list[str]  # the tables that have no rows; one that is in neither list is newer than the entry
    address: str  # where its file was last found; empty once that has been overwritten
    file_stamp: str  # that file's stamp then
    size: int  # of that file
    content: str  # its SHA-256, if known
    part_sizes: dict[str, int]  # of each table's Parquet file, if known

    @property
    def file_source(self) -> str:
        """Its `source` without the number that tells the traces of one archive apart."""
        return re.sub(r"//\d+\Z", "", self.source)

    @property
    def is_early(self) -> bool:
        """Whether tpext 0.1 wrote its tables. Every trace has some that are empty."""
        return not self.empty

    @property
    def own_name(self) -> str:
        return f"{_key(self.source)}.json"

    @property
    def file_name(self) -> str:
        return part_name(self.source, self.stamp)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _key(source: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", posixpath.basename(source))[:40].strip("-")
    return f"{readable or 'trace'}-{digest(source)}"


def part_name(source: str, stamp: str) -> str:
    return f"{_key(source)}.{stamp}.parquet"


@contextmanager
def storage_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # each file system has errors of its own
        raise InputError(name, without_secrets(_cause(error))) from error


def _cause(error: Exception) -> str:
    return cause_of(error) if isinstance(error, OSError) else str(error) or type(error).__name__


class Folder:
    def __init__(self, name: str) -> None:
        self.place = Place(name)
        self.name, self.system, self.root = self.place.name, self.place.system, self.place.path
        self.is_local = self.place.is_local

    def path(self, *names: str) -> str:
        return posixpath.join(self.root, *names)

    def create(self) -> None:
        """Starts a dataset, unless there is one. It takes over no folder that holds something else."""
        if self.system.exists(self.path(DATASET_MARKER)):
            return
        if self.system.isfile(self.root) or any(not name.startswith(".") for name in self._list()):
            raise Error(f"{self.name}: exists, and is neither empty nor a dataset")
        self._write_json({"format_version": FORMAT_VERSION}, DATASET_MARKER)

    def entries(self) -> list[Entry]:
        """The traces that were written whole, in the order of their names."""
        if not self.system.exists(self.path(DATASET_MARKER)):
            raise InputError(self.name, "not a dataset; name trace files, or make one with `tpext ingest`")
        marker = self._read_json(DATASET_MARKER)
        check_version(self.name, "dataset", marker.get("format_version"), FORMAT_VERSION)
        names = (name for name in self._list(_ENTRIES) if name.endswith(".json") and not name.startswith("."))
        return sorted(map(self._read_entry, names), key=lambda entry: (entry.trace, entry.source))

    def broken(self, entries: Sequence[Entry]) -> list[Entry]:
        """Those that have a Parquet file missing, or of another size than it was written with."""
        sizes = {table: self._sizes(table) for table in {table for entry in entries for table in entry.columns}}

        def is_whole(entry: Entry, table: str) -> bool:
            size = sizes[table].get(entry.file_name)
            return bool(size) and size == entry.part_sizes.get(table, size)

        return [entry for entry in entries if not all(is_whole(entry, table) for table in entry.columns)]

    def commit(self, entry: Entry) -> None:
        self._write_json(asdict(entry), _ENTRIES, entry.own_name)

    def sweep(self, sources: list[str]) -> None:
        """Removes what a kill or an older version left of these traces. Others may be being written."""
        if self.is_local:
            scratch.clear(self.root)
        entries, files = self.entries(), set(sources)
        keys = {*map(_key, files), *(_key(entry.source) for entry in entries if entry.file_source in files)}
        stamps = {entry.source: entry.stamp for entry in entries}
        kept = (entry for entry in entries if stamps.get(entry.file_source, entry.stamp) == entry.stamp)
        current = {name for entry in kept for name in (entry.file_name, entry.own_name)}
        for folder in filter(lambda name: name[0] != "." and self.system.isdir(self.path(name)), self._list()):
            for name in self._list(folder):
                if (key := _KEY.match(name)) and key[1] in keys and name not in current:
                    with suppress(FileNotFoundError):
                        self.system.rm_file(self.path(folder, name))

    @contextmanager
    def writing(self, *names: str) -> Iterator[str]:
        """A local path to write to. The file appears in the dataset whole, when the block succeeds."""
        target = self.path(*names)
        try:
            self.system.makedirs(posixpath.dirname(target), exist_ok=True)
            if self.is_local:
                with atomic_path(target, within=self.root) as draft:
                    yield draft
            else:
                with scratch.folder() as local:
                    yield (draft := os.path.join(local, "draft"))
                    self.system.put_file(draft, target)
        except OSError as error:
            raise Error(f"{self.name}: cannot be written: {cause_of(error)}") from error

    def _list(self, *names: str) -> list[str]:
        return list(self._sizes(*names))

    def _sizes(self, *names: str) -> dict[str, int]:
        self.system.invalidate_cache()
        try:
            listed = self.system.ls(self.path(*names), detail=True)
        except FileNotFoundError:
            return {}
        return {posixpath.basename(facts["name"].rstrip("/")): facts["size"] for facts in listed}

    def _write_json(self, content: dict[str, Any], *names: str) -> None:
        with self.writing(*names) as draft, open(draft, "w", encoding="ascii") as file:
            json.dump(content, file)

    def _read_json(self, *names: str) -> dict[str, Any]:
        try:
            content = json.loads(self.system.cat_file(self.path(*names)))
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise self._damaged(*names)
        return content

    def _read_entry(self, name: str) -> Entry:
        content = self._read_json(_ENTRIES, name)
        added = {"empty": [], "size": 0, "content": "", "part_sizes": {}}  # older entries lack these
        content = added | {"address": content.get("source"), "file_stamp": content.get("stamp")} | content
        values: dict[str, Any] = {field.name: content.get(field.name) for field in fields(Entry)}
        entry = Entry(**values)
        if not _is_sound(entry):
            raise self._damaged(_ENTRIES, name)
        return entry

    def _damaged(self, *names: str) -> InputError:
        remedy = "; delete it and ingest that trace again" if len(names) > 1 else ""
        return InputError(posixpath.join(self.name, *names), f"is damaged{remedy}")


def _is_sound(entry: Entry) -> bool:
    """The stamp becomes part of a path, so it may name no other folder."""
    return (
        all(isinstance(text, str) for text in (entry.trace, entry.source, entry.stamp, entry.address, entry.content))
        and isinstance(entry.size, int)
        and isinstance(entry.part_sizes, dict)
        and entry.stamp.isalnum()
        and isinstance(entry.columns, dict)
        and all(isinstance(names, list) and all(isinstance(n, str) for n in names) for names in entry.columns.values())
        and isinstance(entry.empty, list)
        and isinstance(entry.counts, dict)
        and all(isinstance(count, int) for count in entry.counts.values())
    )
