"""Which files an ingest has to read. A trace is known by its content, wherever its file lies by now."""

import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, count
from typing import Any

from tpext.base.errors import InputError
from tpext.sources.paths import without_lesser_forms
from tpext.traces.addresses import Place
from tpext.traces.layout import Entry, Folder, digest, storage_errors
from tpext.traces.storage import is_url, unique_labels, without_secrets

# What file systems call the fact that changes with a file's content.
_VERSION_FACTS = (
    *("ETag", "etag", "generation", "Content-MD5", "Digest"),
    *("mtime", "modify", "last_modified", "LastModified", "Last-Modified", "created", "CRC"),
)


class File:
    def __init__(self, name: str, place: Place, path: str, facts: dict[str, Any], align: bool) -> None:
        self.name = name  # as the user would write it
        self.url = place.address(path)  # with its password or token, if it has one
        self.address, self.size = without_secrets(self.url), facts["size"] or 0  # a web server need not tell
        self._place, self._path = place, path
        version = next((facts[fact] for fact in _VERSION_FACTS if facts.get(fact)), None) or self.content
        self.early_stamp = digest(f"{self.size} {version} {align}")[:8]  # as tpext 0.1 stored it
        # Build systems give every file one time of modification. The time of a local file's last change cannot be set.
        changed = os.stat(path).st_ctime_ns if place.is_local else None
        self.stamp = digest(f"{self.early_stamp} {changed}")[:8] if changed else self.early_stamp

    def has_stamp_of(self, entry: Entry) -> bool:
        return entry.file_stamp == self.stamp or (not entry.content and entry.file_stamp == self.early_stamp)

    @cached_property
    def content(self) -> str | None:
        """None if it cannot be read, which its job will report."""
        try:
            with storage_errors(self.name), self._place.stream(self._path) as stream:
                return content_of(iter(lambda: stream.read(1 << 22), b""))
        except InputError:
            return None


def content_of(pieces: Iterator[bytes]) -> str:
    whole = hashlib.sha256()
    for piece in pieces:
        whole.update(piece)
    return whole.hexdigest()


def find_files(patterns: Sequence[str], dataset: Place, align: bool) -> list[File]:
    """Hidden files under a folder, and the dataset's own, are not traces."""
    files: dict[str, File] = {}
    own = without_secrets(dataset.address(dataset.path)) + "/"
    for pattern in patterns:
        place = Place(pattern)
        with storage_errors(place.name):
            found = dict(sorted(_expand(place)))
        if not found:
            raise InputError(place.name, "no such file, or no file in it")
        for path in without_lesser_forms(found):
            is_absolute = is_url(pattern) or os.path.isabs(pattern)
            name = without_secrets(place.address(path)) if is_absolute else os.path.relpath(path)
            with storage_errors(name):
                file = File(name, place, path, found[path], align)
            if not file.address.startswith(own):
                files.setdefault(file.address, file)
    return list(files.values())


def _expand(place: Place) -> Iterator[tuple[str, dict[str, Any]]]:
    system = place.system
    system.invalidate_cache()
    for match in place.matches():
        for path in system.find(match) if system.isdir(match) else [match]:
            if "/." not in path.removeprefix(match) and system.isfile(path):
                yield path, system.info(path)


def _is_another(file: File, at: Mapping[str, Entry]) -> bool:
    """Whether a trace with other content was last found at the file's address."""
    entry = at.get(file.address)
    return entry is not None and not file.has_stamp_of(entry) and entry.content != file.content


class Plan:
    """Works out `reads`, and notes in the dataset where files have moved to."""

    def __init__(self, files: Sequence[File], folder: Folder, align: bool, may_replace: bool) -> None:
        self.reads: list[tuple[File, str, str]] = []  # each with its trace's name and source
        self.copies: list[tuple[File, str]] = []  # each with the name of the trace that it repeats
        self.sources: list[str] = []  # of the files' traces, whether read now or before
        self._folder, self._align = folder, align
        entries = folder.entries()
        early = [entry for entry in entries if entry.is_early]
        self._broken = {entry.file_source for entry in (*folder.broken(entries), *early)}
        self._archives = {entry.file_source for entry in entries if entry.source != entry.file_source}
        self._keys = {entry.source for entry in entries}
        self._names = {name: entry.file_source for entry in entries for name in self._names_of(entry)}
        self._given = {file.address for file in files}
        # The first trace of an archive stands for its file.
        at = {entry.address: entry for entry in entries if entry.source == entry.file_source}
        self.overwritten = set() if may_replace else {file.address for file in files if _is_another(file, at)}
        self._sizes = Counter([*(entry.size for entry in entries), *(file.size for file in files)])
        for address in self.overwritten:
            folder.commit(replace(at.pop(address), address=""))
        outdated = {file.address for file in files if file.address in at and not self._visit(file, at[file.address])}
        self._by_mark: dict[object, Entry] = {}
        for entry in folder.entries():
            if entry.source == entry.file_source and entry.address not in outdated and entry.is_aligned == align:
                # An entry of release 0.1 lacks `content`. A move keeps a file's name, size and time.
                self._by_mark.setdefault(entry.content or (posixpath.basename(entry.address), entry.file_stamp), entry)
        new = [file for file in files if file.address not in at]
        self._read_as: dict[object, str] = {
            file.content: name for file, name, _ in self.reads if self._may_repeat(file)
        }
        for file in new:
            self._add(file)

    def _names_of(self, entry: Entry) -> Iterable[str]:
        """The traces of an archive are named ARCHIVE/MEMBER, so they take up each start of that name too."""
        if entry.file_source not in self._archives:
            return [entry.trace]
        return accumulate(entry.trace.split("/"), "{}/{}".format)

    def _free_name(self, file: File, source: str) -> str:
        """The file's name, unless another's traces have it. Then its address, or a number if it was overwritten."""
        own, address = (unique_labels([name])[0] for name in (file.name, file.address))
        numbered = (f"{own} ({number})" for number in count(2))
        names = chain([own] if file.address in self.overwritten else [own, address], numbered)
        return next(name for name in names if self._names.setdefault(name, source) == source)

    def _may_repeat(self, file: File) -> bool:
        """Only a file that has the size of another needs to be read here."""
        return self._sizes[file.size] > 1 and file.content is not None

    def _visit(self, file: File, entry: Entry) -> bool:
        """Gives whether the entry is that of the file as it is now."""
        self.sources.append(entry.source)
        is_same = file.has_stamp_of(entry) or (
            (entry.size, entry.is_aligned) == (file.size, self._align) and entry.content == file.content
        )
        if is_same and (entry.address, entry.file_stamp, bool(entry.content)) != (file.address, file.stamp, True):
            self._note(entry, file)
        if not is_same or entry.source in self._broken:
            name = self._free_name(file, entry.source) if entry.source in self._archives else entry.trace
            self.reads.append((file, name, entry.source))
        return is_same

    def _note(self, entry: Entry, file: File) -> Entry:
        noted = replace(entry, address=file.address, file_stamp=file.stamp, size=file.size, content=file.content or "")
        self._folder.commit(noted)
        return noted

    def _add(self, file: File) -> None:
        mark: object = file.content if self._may_repeat(file) else None
        if mark not in self._by_mark and (old := (posixpath.basename(file.address), file.early_stamp)) in self._by_mark:
            mark = old if self._has_left(self._by_mark[old]) else mark
        if (entry := self._by_mark.get(mark)) and self._has_left(entry):
            del self._by_mark[mark]
            self._by_mark[file.content] = entry = self._note(entry, file)
            self._visit(file, entry)
        elif entry or mark in self._read_as:
            self.copies.append((file, entry.trace if entry else self._read_as[mark]))
        else:
            source = file.address
            while source in self._keys:  # an earlier trace came from there
                source += f"#{file.stamp}"
            name = self._free_name(file, source)
            self.sources.append(source)
            self.reads.append((file, name, source))
            if mark:
                self._read_as[mark] = name

    def _has_left(self, entry: Entry) -> bool:
        """Whether its file is no longer where it was. No other server is asked than those that were named."""
        return entry.address not in self._given and not os.path.exists(entry.address)
