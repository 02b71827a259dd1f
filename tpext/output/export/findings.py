"""The findings of `diagnose` as slices of an export, and the part of the UI's address that shows one."""

from collections.abc import Mapping, Sequence
from typing import IO, Any

from tpext.output.export import write_packet

Finding = Mapping[str, Any]

_BEGIN, _END, _INSTANT = 1, 2, 3
_LEAST_MARGIN_SHARE = 0.0005


def write_findings(out: IO[bytes], findings: Sequence[Finding], shift_ns: int) -> None:
    """Each has a track of its own, as they may overlap. The UI folds tracks of one name into lanes."""
    for uuid, finding in enumerate(findings, 1):
        write_packet(out, track_descriptor={"uuid": uuid, "name": "Findings"})
        start, end = finding["ts"] + shift_ns, finding["end_ts"] + shift_ns
        words = [{"name": key, "string_value": finding[key]} for key in ("summary", "evidence", "location")]
        event = {"track_uuid": uuid, "name": finding["finding"], "categories": ["tpext"]}
        event["debug_annotations"] = [word for word in words if word["string_value"]]
        write_packet(out, timestamp=start, track_event=event | {"type": _BEGIN if end > start else _INSTANT})
        if end > start:
            write_packet(out, timestamp=end, track_event={"track_uuid": uuid, "type": _END})


def view_of(finding: Finding, first_ts: int, last_ts: int, shift_ns: int) -> dict[str, int]:
    """Selects the finding and zooms to it. The UI ignores a view that reaches past the file's first or last event."""
    start, end = finding["ts"], finding["end_ts"]
    margin = max(2 * (end - start), int((last_ts - first_ts) * _LEAST_MARGIN_SHARE), 1)
    return {
        "ts": start + shift_ns,
        "dur": end - start,
        "visStart": max(start - margin, min(first_ts, start)) + shift_ns,
        "visEnd": min(end + margin, max(last_ts, end)) + shift_ns,
    }
