"""Why did my GPU work start late, what was it waiting for, and where did the memory go?"""

from tpext.errors import Error, InputError, QueryError, TraceWarning
from tpext.pytorch import capture
from tpext.trace import Trace, load

__version__ = "0.2.0"

__all__ = ["Error", "InputError", "QueryError", "Trace", "TraceWarning", "capture", "load"]
