"""Turns what DuckDB raises into errors of ours, each one line."""

import errno
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from tpext.base.errors import Error, QueryError
from tpext.base.text import did_you_mean
from tpext.build import contract
from tpext.process.spill import shortage

_WRITE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)
_PART = re.compile(r"\w+/[\w-]*-[0-9a-f]{16}\.\w+\.parquet")
LOST_PART = "is missing or damaged; to repair the dataset, run `tpext ingest` on that trace again"
_OUT_OF_MEMORY = re.compile(r".*Out of Memory Error: |.*(could not|failed to) (allocate|pin) (block|data) of size")
_MISSING_TABLE = re.compile(r'Table with name "?(\w+)"? does not exist')


@contextmanager
def query_errors() -> Iterator[None]:
    """Turns what DuckDB raises for a query into a one-line error of ours."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:  # from the native core, which was reading the query's rows
        raise_if_interrupted(error)
        raise QueryError(one_line(error)) from error
    except duckdb.Error as error:
        raise_if_interrupted(error)
        if missing := _MISSING_TABLE.search(str(error)):
            hint = did_you_mean(missing[1].lower(), contract.public_tables())
            raise QueryError(f"there is no table {missing[1]}{hint}") from error
        raise QueryError(one_line(error)) from error


def raise_if_interrupted(error: Exception) -> None:
    if isinstance(error, duckdb.InterruptException) or str(error).endswith(("Interrupted!", "Query interrupted")):
        raise KeyboardInterrupt from None


def one_line(error: Exception) -> str:
    """DuckDB's message without the excerpt of the query that follows it. Its advice on memory names its settings."""
    if "max_temp_directory_size" in str(error) and "offload" in str(error):
        return f"the temporary folder {tempfile.gettempdir()} is full; name another in TMPDIR, or raise --memory-limit"
    if isinstance(error, MemoryError) or _OUT_OF_MEMORY.match(str(error)):
        return shortage()
    if part := _PART.search(str(error).partition("\nLINE ")[0]):
        return f"the dataset's file {part[0]} {LOST_PART}"
    message = str(error).removeprefix("Invalid Input Error: ")  # as from an analysis that calls error()
    return " ".join(re.split(r"\n\s*LINE \d+:|\n\s*Candidate functions", message)[0].split())[:500]


@contextmanager
def write_errors(path: str) -> Iterator[None]:
    """Names the user's file, not the draft, in what DuckDB raises while it writes."""
    try:
        with query_errors():
            yield
    except QueryError as error:
        for cause in map(os.strerror, _WRITE_FAULTS):
            if cause in str(error.__cause__):
                raise Error(f"{path}: cannot be written: {cause.lower()}") from error
        raise
