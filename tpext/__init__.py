"""Why did my GPU work start late, what was it waiting for, and where did the memory go?"""

from tpext.api import Trace, load
from tpext.base.errors import Error, InputError, QueryError, TraceWarning
from tpext.base.version import __version__
from tpext.pytorch import capture

__all__ = ["Error", "InputError", "QueryError", "Trace", "TraceWarning", "__version__", "capture", "load"]
