"""The keys around `traceEvents` in the object form. Kineto pastes log text there, so they may not be JSON."""

import json
import re
from typing import Any

from tpext.base.errors import InputError
from tpext.base.text import decode_text
from tpext.decode import ColumnType, Frame, core, frame_of

_KEY = re.compile(
    r'"(baseTimeNanoseconds|deviceProperties|distributedInfo|host_name|metadata|schemaVersion|tpext)"\s*:\s*'
)
_KINETO_FACTS = (
    "baseTimeNanoseconds",
    "cuda_driver_version",
    "cuda_runtime_version",
    "cupti_version",
    "host_name",
)
_MOST_TRIES = 32

_decoder = json.JSONDecoder(strict=False, parse_constant=str)


def parse(before: bytes, after: bytes) -> tuple[dict[str, Any], bool]:
    """The keys, and whether the text was whole. `before` ends with the list's opening bracket."""
    text = decode_text(before + b"]" + after)
    try:
        keys = _decoder.decode(text)
        return (keys if isinstance(keys, dict) else {}), True
    except (ValueError, RecursionError):
        return _salvage(text), False


def _salvage(text: str) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for _, match in zip(range(_MOST_TRIES), _KEY.finditer(text), strict=False):
        try:
            keys.setdefault(match[1], _decoder.raw_decode(text, match.end())[0])
        except (ValueError, RecursionError):
            continue
    return keys


def integer(value: Any) -> int | None:
    """A value that is a whole number and fits a column."""
    is_whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    return int(value) if is_whole and abs(value) < 2**63 else None


def metadata(keys: dict[str, Any]) -> Frame:
    facts = {f"json_metadata.{key}": value for key, value in _members(keys.get("metadata")).items()}
    facts |= {f"kineto.{key}": keys.get(key) for key in _KINETO_FACTS}
    facts |= {f"kineto.distributedInfo.{key}": value for key, value in _members(keys.get("distributedInfo")).items()}
    facts["tpext_real_step_ns"] = _members(keys.get("tpext")).get("real_step_ns")
    rows = [
        (_text(name), integer(value), _text(value) if integer(value) is None else None)
        for name, value in facts.items()
        if value is not None
    ]
    return frame_of({"name": str, "int_value": int, "str_value": str}, rows)


def stacks(keys: dict[str, Any]) -> Frame:
    """The stacks that `tpext run` took."""
    texts = _members(keys.get("tpext")).get("stacks")
    return frame_of({"number": int, "stack": str}, enumerate(map(_text, texts if isinstance(texts, list) else ())))


def sites(keys: dict[str, Any], file: str) -> Frame:
    """The Unix time of each host event that has one of those, and its number."""
    facts = _members(keys.get("tpext"))
    try:
        return core.frame([(name, ColumnType.INT, facts.get(name, [])) for name in ("site_ts", "site_stack")])
    except (TypeError, ValueError, OverflowError):
        raise InputError(file, "its lines of code, under the key `tpext`, are damaged") from None


def devices(keys: dict[str, Any]) -> Frame:
    listed = keys.get("deviceProperties")
    by_id = {integer(device.get("id")): device for device in map(_members, listed if isinstance(listed, list) else ())}
    rows = [
        (gpu, _text(device["name"]) if device.get("name") else None, integer(device.get("numSms")))
        for gpu, device in by_id.items()
        if gpu is not None
    ]
    return frame_of({"gpu": int, "name": str, "multiprocessors": int}, rows)


def _members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace").decode()
