"""How far the clock of each other machine is from the host's, by the readings that they exchanged or by the date."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tpext.decode import Frame, rows_of
from tpext.decode.frame import LARGEST_TIME

# Readings come in rounds that are at least this far apart.
_ROUND_NS = 30 * 10**9


class Remote(NamedTuple):
    offsets: dict[int, int]  # by machine: how far its clock is ahead
    snapshots: list[tuple[int, int, dict[int, int]]]  # a machine, a packet, and the readings of its own clocks


def read(tables: dict[str, Frame], trace_clock: int) -> Remote:
    sides: defaultdict[tuple[int, bool], dict[int, int]] = defaultdict(dict)
    for sync, tag, clock_id, value in rows_of(tables["synced_clock"], "parent", "tag", "clock_id", "timestamp"):
        if clock_id and value and abs(value) <= LARGEST_TIME:
            sides[sync, tag > 0][clock_id] = value
    snapshots, readings = [], defaultdict(list)
    for sync, machine, packet in rows_of(tables["clock_sync"], "id", "machine", "packet"):
        own, host = sides[sync, True], sides[sync, False]
        if machine and trace_clock in own and trace_clock in host:
            snapshots.append((machine, packet, own))
            readings[machine].append((own[trace_clock], host[trace_clock]))
    return Remote({machine: _offset(pairs) for machine, pairs in readings.items()}, snapshots)


def with_wall_clocks(synced: dict[int, int], wall_zeros: dict[int, int], used: set[int]) -> dict[int, int]:
    """The offset of each machine that has one. Those that exchanged no readings are taken to agree on the date.

    `wall_zeros` is each machine's own time at the Unix epoch. If the host is absent, another stands for it.
    """
    offsets = {0 if synced or 0 in wall_zeros else min(used, default=0): 0} | synced
    if dated := sorted(offsets.keys() & wall_zeros.keys()):
        zero = wall_zeros[dated[0]] - offsets[dated[0]]
        offsets |= {
            machine: own - zero
            for machine, own in wall_zeros.items()
            if machine not in offsets and abs(own - zero) <= LARGEST_TIME
        }
    return offsets


def _offset(pairs: list[tuple[int, int]]) -> int:
    """The machine reads its clock, the host answers with its own, and both do so again.

    Each reading lies about halfway between the other side's two around it. Pairs that all differ by the very same
    amount show no such delay, and are taken as they are.
    """
    differences = {own - host for own, host in pairs}
    halfway = [
        estimate
        for (own, host), (next_own, next_host) in pairwise(pairs)
        if 0 <= next_own - own < _ROUND_NS
        for estimate in ((own + next_own) // 2 - host, next_own - (host + next_host) // 2)
    ]
    return sum(halfway) // len(halfway) if halfway and len(differences) > 1 else max(differences)
