"""From clock snapshots to each clock's route to the trace's clock. No event is touched here."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tpext.decode import Frame, frame_of, rows_of
from tpext.decode.frame import LARGEST_TIME
from tpext.sources.perfetto import machines

REALTIME, BOOTTIME = 1, 6
NAMES = {
    1: "REALTIME",
    2: "REALTIME_COARSE",
    3: "MONOTONIC",
    4: "MONOTONIC_COARSE",
    5: "MONOTONIC_RAW",
    6: "BOOTTIME",
}
_SEQUENCE_CLOCKS = range(64, 128)
_MOST_HOPS = 4


class _Clock(NamedTuple):
    machine: int
    sequence: int  # 0 unless the clock belongs to one sequence
    clock_id: int


class _Snapshot(NamedTuple):
    packet: int
    values: dict[_Clock, int]


class Timing(NamedTuple):
    tables: dict[str, Frame]
    rejected: int
    moves_times: bool
    zeros: dict[tuple[int, str], int]  # by machine and clock: the trace's time at which that clock read 0
    unplaced: int  # how many machines share no clock with the first


def resolve(tables: dict[str, Frame], check_hops: Callable[[int], None]) -> Timing:
    """Gives `hop` for the `retime` kernel, `builtin_clock` (those with a route) and the snapshots."""
    trace_clock = next(filter(None, tables["snapshot"].values("primary_trace_clock")), BOOTTIME)
    snapshots, rejected = _read_snapshots(tables, trace_clock)
    remote = machines.read(tables, trace_clock)
    readings_of_remote = [
        _Snapshot(packet, {_Clock(machine, 0, clock_id): value for clock_id, value in values.items()})
        for machine, packet, values in remote.snapshots
    ]
    graph = _Graph(sorted(snapshots + readings_of_remote, key=lambda snapshot: snapshot.packet), trace_clock)
    used = set(tables["sequence_clock"].values("machine"))
    wall_zeros = {machine: zero for (machine, name), zero in graph.zeros().items() if name == NAMES[REALTIME]}
    offsets = machines.with_wall_clocks(remote.offsets, wall_zeros, used)
    hops: list[tuple[int, int, int, int, int]] = []
    builtin = []
    for index, *key in rows_of(tables["sequence_clock"], "id", "machine", "sequence", "clock_id"):
        clock = _Clock(*key)
        route = list(graph.hops(clock))
        if route and offsets.get(clock.machine):
            route.append((route[-1][0] + 1, 0, 0, -offsets[clock.machine]))
        hops += [(index, *hop) for hop in route]
        check_hops(len(hops))  # many clocks may share a route of many snapshots
        builtin += [(index, clock.machine, clock.clock_id)] if route and clock.clock_id in NAMES else []
    readings = (
        (ts, clock.clock_id, NAMES.get(clock.clock_id), value, index, clock.machine)
        for index, snapshot in enumerate(snapshots)
        for ts in [next((v for clock, v in snapshot.values.items() if clock.clock_id == trace_clock), None)]
        for clock, value in snapshot.values.items()
    )
    reading_columns = {"ts": int, "clock_id": int, "clock_name": str, "clock_value": int}
    frames = {
        "hop": frame_of(dict.fromkeys(("clock", "hop", "packet", "source", "offset"), int), hops),
        "builtin_clock": frame_of(dict.fromkeys(("id", "machine", "clock_id"), int), builtin),
        "clock_snapshot": frame_of(reading_columns | {"snapshot_id": int, "machine_id": int}, readings),
        "metadata__clock": frame_of({"name": str, "int_value": int}, [("trace_time_clock_id", trace_clock)]),
    }
    all_routed = len({hop[0] for hop in hops}) == len(tables["sequence_clock"])
    zeros = {key: zero - offsets[key[0]] for key, zero in graph.zeros().items() if key[0] in offsets}
    return Timing(frames, rejected, not all_routed or any(hop[4] for hop in hops), zeros, len(used - offsets.keys()))


def _read_snapshots(tables: dict[str, Frame], trace_clock: int) -> tuple[list[_Snapshot], int]:
    """Rejects a snapshot that repeats a clock, changes one's unit, or moves the trace's clock back."""
    if not len(tables["snapshot"]):
        return [], 0
    sequences = rows_of(tables["state"], "machine", "sequence")
    readings = defaultdict(list)
    columns = ("parent", "clock_id", "timestamp", "unit_multiplier_ns", "is_incremental")
    for parent, *reading in rows_of(tables["snapshot_clock"], *columns):
        readings[parent].append([value or 0 for value in reading])
    snapshots = []
    shapes: dict[_Clock, tuple[int, bool]] = {}
    latest: dict[tuple[_Clock, ...], int] = {}  # the trace's clock, by family
    for index, (packet, state) in enumerate(rows_of(tables["snapshot"], "packet", "state")):
        machine, sequence = sequences[state]
        values, is_sound = {}, True
        for clock_id, raw, unit, is_incremental in readings[index]:
            clock = _Clock(machine, sequence if clock_id in _SEQUENCE_CLOCKS else 0, clock_id)
            shape = (max(unit, 1), bool(is_incremental))
            value = raw * shape[0]
            is_sound &= clock not in values and shapes.setdefault(clock, shape) == shape and abs(value) <= LARGEST_TIME
            is_sound &= clock_id != trace_clock or shape[0] == 1
            values[clock] = value
        now = next((value for clock, value in values.items() if clock.clock_id == trace_clock), 0)
        if is_sound and now >= latest.get(tuple(values), now):
            latest[tuple(values)] = now
            snapshots.append(_Snapshot(packet, values))
    return snapshots, len(tables["snapshot"]) - len(snapshots)


class _Graph:
    """Snapshots of the same clocks form a family, which links each pair of those clocks."""

    def __init__(self, snapshots: list[_Snapshot], trace_clock: int) -> None:
        self._trace_clock = trace_clock
        self._families: dict[tuple[_Clock, ...], list[_Snapshot]] = defaultdict(list)
        backwards = set()
        for snapshot in snapshots:
            members = self._families[tuple(snapshot.values)]
            before = members[-1].values if members else snapshot.values
            backwards |= {clock for clock, value in snapshot.values.items() if value < before[clock]}
            members.append(snapshot)
        # Outwards from the trace's clock: each clock's next hop, ties to the lower clock id.
        self._next: dict[_Clock, tuple[_Clock, tuple[_Clock, ...]]] = {}
        frontier = {clock for family in self._families for clock in family if clock.clock_id == trace_clock}
        self._has_targets, reached = bool(frontier), set(frontier)
        for _ in range(_MOST_HOPS):
            for family in self._families:
                target = min(frontier.intersection(family), key=lambda clock: clock.clock_id, default=None)
                for clock in family if target else ():
                    known = self._next.get(clock)
                    if target and clock not in reached and (not known or target.clock_id < known[0].clock_id):
                        self._next[clock] = (target, family)
            frontier = self._next.keys() - reached - backwards
            reached |= self._next.keys()
        for clock in backwards:
            self._next.pop(clock, None)

    def zeros(self) -> dict[tuple[int, str], int]:
        """By machine and name: what the machine's own trace clock read when a clock read 0, by the first snapshots."""
        zeros = {}
        for start in {clock for family in self._families for clock in family if clock.clock_id in NAMES}:
            clock, zero = start, 0
            while clock in self._next:
                target, family = self._next[clock]
                values = self._families[family][0].values
                clock, zero = target, zero + values[target] - values[clock]
            if clock.clock_id == self._trace_clock:
                zeros[start.machine, NAMES[start.clock_id]] = zero
        return zeros

    def hops(self, clock: _Clock) -> Iterator[tuple[int, int, int, int]]:
        """Rows of (hop, packet, source, offset); none if there is no route.

        Where no snapshot has the trace's clock, times are taken as they are.
        """
        if clock.clock_id == self._trace_clock or not self._has_targets:
            yield 0, 0, 0, 0
        for hop in range(_MOST_HOPS):
            if clock not in self._next:
                return
            target, family = self._next[clock]
            for packet, values in self._families[family]:
                yield hop, packet, values[clock], values[target] - values[clock]
            clock = target
