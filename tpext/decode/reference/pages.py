"""The native core can keep its columns in temporary files. The reference keeps them in Python objects."""


def spill_after(budget: int, folder: bytes, /) -> None:
    """Does nothing here."""


def release_pages() -> None:
    """Does nothing here."""
