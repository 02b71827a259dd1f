"""Perfetto's manifest, which says how the clocks of the traces in one archive or folder relate."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from tpext.base.errors import InputError
from tpext.build.decoded import Decoded
from tpext.sources.inputs import Input


def claims(file: Input) -> bool:
    return bool(re.match(rb'\s*\{\s*"perfetto_manifest"', file.head))


def apply(file: Input, traces: Sequence[Decoded]) -> None:
    """Gives related traces an anchor in common, by which `--merge` places them."""
    if not traces:
        raise InputError(file.name, "a manifest with no traces; name the archive or folder that holds them and it")
    try:
        manifest = json.loads(file.text())["perfetto_manifest"]
        if manifest["version"] != 1:
            raise ValueError(f"its version is {manifest['version']!r}, and tpext reads 1")
        _relate(file.name, {entry["path"]: entry for entry in manifest.get("files", [])}, traces)
    except KeyError as error:
        raise InputError(file.name, f"the manifest lacks {error}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(file.name, f"the manifest cannot be used: {error}") from None


def _relate(name: str, entries: dict[str, Any], traces: Sequence[Decoded]) -> None:
    found = {path: trace for path in entries if (trace := _trace_at(path, os.path.dirname(name), traces))}
    for path, trace in found.items():
        machines = _machines(entries[path], trace)
        if not (own := entries[path].get("clocks")):
            for machine, number in machines.items():
                if (zero := trace.clock_zeros.get((number, "BOOTTIME"))) is not None:
                    trace.anchors[f"{name}: boot of {machine}"] = zero
            continue
        other, offset = own["sync_to"], own.get("offset_ns", 0)
        if not isinstance(offset, int):
            raise ValueError("offset_ns is no integer")
        if (reference := found.get(other["file"])) is None:
            raise ValueError(f"{other['file']!r} is not among its traces")
        key = f"{name}: clock of {path}"
        trace.anchors[key] = _zero(trace, own, machines)
        reference.anchors[key] = _zero(reference, other, _machines(entries[other["file"]], reference)) + offset


def _trace_at(path: str, folder: str, traces: Sequence[Decoded]) -> Decoded | None:
    """A path counts from the archive's root, which is the manifest's folder or lies above it."""
    ending = os.sep + os.path.normpath(path)
    matches = [trace for trace in traces if os.path.normpath(trace.name).endswith(ending) or trace.name == path]
    return min(matches, key=lambda trace: (not trace.name.startswith(folder), len(trace.name)), default=None)


def _machines(entry: dict[str, Any], trace: Decoded) -> dict[str, int]:
    """The number, in the trace, of each machine that an entry names."""
    if "machine" in entry:
        return {entry["machine"]["name"]: _first_machine(trace)}
    return {machine["name"]: machine["id"] for machine in entry.get("machines", [])}


def _first_machine(trace: Decoded) -> int:
    return min((machine for machine, _ in trace.clock_zeros), default=0)


def _zero(trace: Decoded, side: dict[str, Any], machines: dict[str, int]) -> int:
    """The trace's time at which the clock of one side read 0. A trace with no snapshots has only its own clock."""
    clock = side.get("clock")
    if clock is None or not trace.clock_zeros:
        return -(trace.epoch_ns or 0) if clock == "REALTIME" else 0
    machine = machines[side["machine"]] if "machine" in side else _first_machine(trace)
    if (machine, clock) not in trace.clock_zeros:
        raise ValueError(f"{trace.name} has no snapshot of the clock {clock!r}")
    return trace.clock_zeros[machine, clock]
