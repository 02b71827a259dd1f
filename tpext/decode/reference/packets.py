"""Perfetto's envelope: framing, sequence state, and each packet's clock and raw time."""

from array import array
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from tpext.decode import wire
from tpext.decode.frame import LARGEST_TIME
from tpext.decode.plan import MessagePlan, TablePlan
from tpext.decode.reference.shred import Shredder
from tpext.decode.reference.table import INT64_MAX, Table, clamp

CLOCK_SNAPSHOT, TIMESTAMP, SEQUENCE_ID, INTERNED_DATA, SEQUENCE_FLAGS = 6, 8, 10, 12, 13
STATE_CLEARED, PREVIOUS_DROPPED, DEFLATED, CLOCK_ID, DEFAULTS = 41, 42, 50, 58, 59
TRUSTED_PID, FIRST_PACKET, MACHINE_ID, ZSTD = 79, 87, 98, 133
FLAG_CLEARED, FLAG_NEEDS_STATE = 1, 2
BOOTTIME, SEQUENCE_CLOCKS = 6, range(64, 128)


def shred(
    data: bytes | memoryview,
    tables: list[TablePlan],
    messages: list[MessagePlan],
    max_depth: int,
    progress: "array[int]",
    /,
) -> tuple[list[Table], bytes]:
    """Reads a Perfetto trace by a plan (see plan.py), and gives its tables and packed counts.

    Compressed packets are only listed. Times are in nanoseconds, still on the packet's own clock.
    """
    shredder = Shredder(data, tables, messages, max_depth)
    reader, counts, at = _Reader(shredder), shredder.counts, 0
    try:
        for field in wire.fields(data, 0, len(data)):
            if field.number != 1 or field.wire != wire.BYTES:
                counts["garbage_bytes"] += field.end - at
            elif field.value:
                counts["largest_packet"] = max(counts["largest_packet"], field.value)
                reader.packet(field, at)
            progress[0] = at = field.end
    except wire.MalformedError as error:
        counts["cut_bytes" if isinstance(error, wire.CutError) else "garbage_bytes"] += len(data) - at
    for key, total in shredder.unread.items():
        _append(reader.unread, *key, total)
    return shredder.tables, array("q", counts.values()).tobytes()


def _append(table: Table, *values: int) -> int:
    table.rows.append(dict(zip(table.columns, values, strict=True)))
    return len(table) - 1


@dataclass
class _Sequence:
    generation: int
    is_valid: bool = False
    has_first_packet: bool = False
    defaults_packet: int = -1
    default_clock_id: int = 0
    state: int | None = None  # None when it has changed since its last row


@dataclass
class _Clock:
    index: int
    unit: int = 1
    value: int = 0
    is_incremental: bool = False


def _scale(raw: int, unit: int) -> int | None:
    return None if unit > 1 and raw * unit > INT64_MAX else wire.signed(raw * unit)


class _Reader:
    def __init__(self, shredder: Shredder) -> None:
        self.shredder, self.counts, self.rules = shredder, shredder.counts, shredder.rules[0]
        self.states, self.clock_table, self.unread, self.compressed = shredder.tables[:4]
        self.sequences: dict[tuple[int, int], _Sequence] = {}
        self.clocks: dict[tuple[int, int, int], _Clock] = {}
        self.generations = count()
        self.primary_clock_id = 0

    def packet(self, packet: wire.Field, frame_start: int) -> None:
        numbers: dict[int, int] = {}
        parts: list[wire.Field] = []
        flags = 0
        try:
            for field in wire.fields(self.shredder.data, packet.start, packet.end):
                if field.wire == wire.VARINT:
                    numbers[field.number] = field.value if field.number == TIMESTAMP else field.value % 2**32
                    flags |= numbers.pop(SEQUENCE_FLAGS, 0) | bool(numbers.pop(STATE_CLEARED, 0))
                elif field.wire != wire.BYTES:
                    continue
                elif field.number in (INTERNED_DATA, DEFAULTS, DEFLATED, ZSTD) or field.number in self.rules:
                    parts.append(field)
                else:
                    self.shredder.note_unread(0, field.number)
        except wire.MalformedError:
            self.counts["malformed_packets"] += 1
            return
        if packed := [part for part in parts if part.number in (DEFLATED, ZSTD)]:
            _append(self.compressed, frame_start, packet.end, packed[-1].start, packed[-1].end, packed[-1].number)
        else:
            self._body(numbers, flags, parts)

    def _body(self, numbers: dict[int, int], flags: int, parts: list[wire.Field]) -> None:
        stamp = self.shredder.stamp = {"packet": self.counts["packets"]}
        self.counts["packets"] += 1
        for column, number in (("machine", MACHINE_ID), ("trusted_pid", TRUSTED_PID)):
            if numbers.get(number):
                stamp[column] = numbers[number]
        key = numbers.get(MACHINE_ID, 0), numbers.get(SEQUENCE_ID, 0)
        defaults = [part for part in parts if part.number == DEFAULTS][-1:]
        sequence = self._update_state(key, flags, numbers, defaults)
        self._shred(defaults + [part for part in parts if part.number == INTERNED_DATA and sequence.is_valid])
        payload = [part for part in parts if part.number not in (INTERNED_DATA, DEFAULTS)][-1:]
        if payload and payload[0].number == CLOCK_SNAPSHOT:
            self._snapshot(key, payload[0])
        elif flags & FLAG_NEEDS_STATE and not sequence.is_valid:
            self.counts["needs_state"] += 1
            return
        elif TIMESTAMP in numbers:
            clock_id = numbers.get(CLOCK_ID) or sequence.default_clock_id or self.primary_clock_id
            if not clock_id and key[0]:  # another machine's times need converting in any case
                clock_id = BOOTTIME
            self._stamp_time(key, clock_id, numbers[TIMESTAMP])
        self._shred(payload)

    def _shred(self, parts: list[wire.Field]) -> None:
        for part in parts:
            if part.number in self.rules:
                self.shredder.field(self.rules[part.number], part)

    def _readable(self, message: wire.Field) -> list[wire.Field]:
        found: list[wire.Field] = []
        with suppress(wire.MalformedError):
            found.extend(wire.fields(self.shredder.data, message.start, message.end))
        return found

    def _numbers(self, message: wire.Field) -> dict[int, int]:
        return {field.number: field.value for field in self._readable(message) if field.wire == wire.VARINT}

    def _update_state(
        self, key: tuple[int, int], flags: int, numbers: dict[int, int], defaults: list[wire.Field]
    ) -> _Sequence:
        if key not in self.sequences:
            self.sequences[key] = _Sequence(next(self.generations))
        elif numbers.get(PREVIOUS_DROPPED):  # the first packet of every sequence says so
            self.counts["lost_before"] += 1
        sequence = self.sequences[key]
        if flags & FLAG_CLEARED:
            sequence = self.sequences[key] = _Sequence(next(self.generations), True, sequence.has_first_packet)
        elif numbers.get(PREVIOUS_DROPPED) and sequence.is_valid:
            sequence.is_valid, sequence.state = False, None
        if numbers.get(FIRST_PACKET):
            sequence.has_first_packet, sequence.state = True, None
        if defaults:
            sequence.defaults_packet, sequence.state = self.shredder.stamp["packet"], None
            sequence.default_clock_id = self._numbers(defaults[0]).get(CLOCK_ID, 0) % 2**32
        if sequence.state is None:
            details = (
                sequence.generation,
                sequence.defaults_packet,
                int(sequence.is_valid),
                int(sequence.has_first_packet),
            )
            sequence.state = _append(self.states, len(self.states), *key, *details)
        self.shredder.stamp.update(state=sequence.state, generation=sequence.generation)
        return sequence

    def _clock(self, sequence_key: tuple[int, int], clock_id: int) -> _Clock:
        machine, sequence = sequence_key
        key = machine, sequence if clock_id in SEQUENCE_CLOCKS else 0, clock_id
        if key not in self.clocks:
            self.clocks[key] = _Clock(_append(self.clock_table, len(self.clocks), *key))
        return self.clocks[key]

    def _snapshot(self, key: tuple[int, int], snapshot: wire.Field) -> None:
        for field in self._readable(snapshot):
            if (field.number, field.wire) == (2, wire.VARINT):
                self.primary_clock_id = field.value % 2**32
            elif (field.number, field.wire) == (1, wire.BYTES):
                numbers = self._numbers(field)
                clock_id, raw, is_incremental, unit = (numbers.get(number, 0) for number in (1, 2, 3, 4))
                clock, unit = self._clock(key, clock_id % 2**32), max(wire.signed(unit), 1)
                if (value := _scale(raw, unit)) is not None:
                    clock.unit, clock.value, clock.is_incremental = unit, value, bool(is_incremental)

    def _stamp_time(self, key: tuple[int, int], clock_id: int, raw: int) -> None:
        ts: int | None = wire.signed(raw)
        if clock_id:
            clock = self._clock(key, clock_id)
            if (ts := _scale(raw, clock.unit)) is None:
                return
            if clock.is_incremental:
                ts = clock.value = clamp(clock.value + ts)
            self.shredder.stamp["clock"] = clock.index
        if ts is not None and abs(ts) <= LARGEST_TIME:
            self.shredder.stamp["ts"] = ts
