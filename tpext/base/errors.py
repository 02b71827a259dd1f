"""Errors and warnings. Each message is one line."""


class Error(Exception):
    """The base of every error that tpext raises."""


class InputError(Error):
    """A trace cannot be read."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(file, cause)
        self.file, self.cause = file, cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class QueryError(Error):
    """A query or one of its parameters is wrong."""


class UsageError(Error):
    """Arguments that do not go together. The command line exits with 2."""


class TraceWarning(UserWarning):
    """Something in a trace was lost, repaired or shifted. The table `stats` has the counts."""
