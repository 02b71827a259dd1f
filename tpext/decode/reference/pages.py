"""The native core can keep its columns in temporary files. The reference keeps them in Python objects."""

from mmap import mmap


def spill_after(budget: int, folder: bytes, /) -> None:
    """Does nothing here."""


def release_pages() -> None:
    """Does nothing here."""


def guard(mapping: mmap, /) -> int:
    """Makes what is cut off a mapped file read as zeros. Gives a slot for `unguard`, or -1 if it cannot, as here."""
    return -1


def unguard(slot: int, /) -> None:
    """Does nothing here."""
