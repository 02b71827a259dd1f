"""The connection to a Dask cluster."""

import logging
from typing import Any

from tpext.base.errors import Error

_CONNECT_S = 10


def client_of(scheduler: str) -> Any:
    """The caller closes it."""
    try:
        from distributed import Client
    except ImportError:
        raise Error("--scheduler needs Dask: install tpext's extra `dask`, or `pip install distributed`") from None
    # The client logs a traceback for each try at reconnecting; our error says it in a line.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"{scheduler}: no Dask scheduler answers there: {error}") from None
