"""Values for parameters, from what a Python program has at hand."""

import re
from datetime import timedelta
from typing import Any

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.base.text import parse_duration

_TIME = r"(?:\w+_)?(?:dur|ts|latency|slack)|real_step"
_BOUNDS = ("from_ts", "to_ts")


def plain(name: str, value: Any, sql: str, is_declared: bool) -> Any:
    """A NumPy scalar becomes Python's, and a length of time nanoseconds.

    Text is a length of time where a declared parameter is named like one, or where SQL compares it with such a column.
    """
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return [plain(name, item, "", False) for item in value]
    if (length := _nanoseconds(value)) is not None:
        return f"+{length}" if is_declared and name in _BOUNDS else length
    if type(value).__module__ == "numpy":
        value = value.item()
    if not isinstance(value, str) or not (re.fullmatch(_TIME, name) if is_declared else _is_beside_time(name, sql)):
        return value
    if (length := parse_duration(value)) is None:
        raise QueryError(f"{name} is a time, such as 1500 (nanoseconds) or '1.5ms', not {value!r}")
    return f"+{length}" if name in _BOUNDS and value.lstrip().startswith("+") else length


def _nanoseconds(value: Any) -> int | None:
    if hasattr(value, "to_timedelta64"):  # pandas, which is finer than its base class
        value = value.to_timedelta64()
    if isinstance(value, timedelta):
        return value // timedelta(microseconds=1) * 1000
    return int(value.astype("timedelta64[ns]").astype("int64")) if type(value).__name__ == "timedelta64" else None


def _is_beside_time(name: str, sql: str) -> bool:
    own, time = rf"\${re.escape(name)}\b", rf"\b(?:{_TIME})\b"
    return bool(re.search(rf"{time}\)?\s*[<>=]+\s*{own}|{own}\s*[<>=]+\s*{time}", sqltext.masked(sql), re.I))
