"""From what the user named to plain files: through folders, patterns, archives and compression."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from tpext.base.errors import InputError
from tpext.base.options import Limits
from tpext.sources import archives, containers, paths
from tpext.sources.archives import Unpacked
from tpext.sources.inputs import Input, NoTraceError, Openable, open_input

_MOST_LAYERS = 4

Found = Iterator[Input | InputError]


def files_in(source: Openable, limits: Limits) -> Found:
    """Each file, or why it cannot be opened. One in an archive is named `ARCHIVE/MEMBER`, unless it is alone there."""
    listed = paths.expand(os.fsdecode(source)) if isinstance(source, str | os.PathLike) and source != "-" else None
    for one in [source] if listed is None else listed:
        yield from _Unpacking(limits).files(partial(open_input, one))


class _Unpacking:
    """Of one file. The limits hold for the sum of all that is in it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._name, self._size, self._total = "", 0, 0

    def files(self, opened: Callable[[], Input], layers: int = _MOST_LAYERS) -> Found:
        try:
            file = opened()
            self._name, self._size = self._name or file.name, self._size or file.size
            listing = None
            with file.reading():
                while layers and not listing and (unpack := archives.unpacker(file.head)):
                    unpacked = unpack(file.view(), file.name, self._limits)
                    _fill(file, unpacked)
                    listing = containers.listing(file.view(), file.name, self._limits) or containers.joined(unpacked)
                    layers -= 1
                if layers and not listing:
                    listing = containers.listing(file.view(), file.name, self._limits)
            if not file.size:
                raise NoTraceError(
                    file.name, "the file is empty; a program that is killed leaves one, having written nothing"
                )
        except InputError as error:
            yield error
            return
        if listing:
            yield from self._members(file, listing, max(layers - 1, 0))
        else:
            self._total += file.size
            self._limits.check_unpacked(self._total if layers < _MOST_LAYERS else 0, self._size, self._name)
            yield file

    def _members(self, archive: Input, listing: containers.Listing, layers: int) -> Found:
        # As in unpacking to disk, a later member takes the place of an earlier one of its name.
        members = {name.removeprefix("./"): unpack for name, unpack in listing.members if not paths.is_hidden(name)}
        is_damaged = not listing.is_whole or archive.counts["tpext_archive_damaged"]
        last = next(reversed(members), None)
        for name in paths.without_lesser_forms(sorted(members)):
            label = archive.name if len(members) == 1 else f"{archive.name}/{name}"
            yield from self.files(partial(archive.reading()(_member), label, members, name), layers)
        if is_damaged:
            yield InputError(
                archive.name, f"the archive is cut off or damaged{f', in or after {last}' if last else ''}"
            )


def _member(label: str, members: Mapping[str, Callable[[], Unpacked]], name: str) -> Input:
    file = Input(label, b"")
    _fill(file, members[name]())
    file.beside = partial(_member_beside, label, members, paths.unpacked_name(name))
    return file


def _member_beside(label: str, members: Mapping[str, Callable[[], Unpacked]], stem: str, suffix: str) -> Input | None:
    file = _member(label + suffix, members, stem + suffix) if stem + suffix in members else None
    return file if file and file.size else None


def _fill(file: Input, unpacked: Unpacked) -> None:
    file.counts["tpext_archive_damaged"] += not unpacked.is_whole
    if not unpacked.content and not unpacked.is_whole:
        raise InputError(file.name, "the compressed data is damaged")
    file.replace(unpacked.content)
