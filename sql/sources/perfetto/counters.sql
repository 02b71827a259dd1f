-- Track event counters, and the thread times that slices take from them.

-- native: join
CREATE TABLE timed_int AS
SELECT extra.id, extra.packet, extra.value, event.state, event.generation, event.ts
FROM extra_int AS extra
LEFT JOIN timed_event AS event ON event.packet = extra.packet;

CREATE VIEW timed_extra AS
SELECT id, packet, state, generation, ts, 31 AS tag, value::DOUBLE AS value FROM timed_int;

-- when: extra_double
CREATE VIEW timed_extra__double AS
SELECT extra.id, extra.packet, event.state, event.generation, event.ts, 45 AS tag, extra.value
FROM extra_double AS extra
JOIN timed_event AS event ON event.packet = extra.packet;

-- when: extra_int.packet repeats, extra_double.packet repeats
CREATE VIEW placed_extra AS
SELECT *, id - min(id) OVER (PARTITION BY packet, tag) AS place FROM timed_extra;

CREATE VIEW placed_extra AS
SELECT *, 0 AS place FROM timed_extra;

-- Extra values pair by position with the event's uuids, else with its sequence's defaults.
CREATE VIEW extra_value AS
WITH listed AS (
  SELECT packet, tag, value AS uuid, row_number() OVER (PARTITION BY packet, tag ORDER BY id) - 1 AS place
  FROM counter_uuid
)
SELECT value.packet, value.generation, value.ts, listed.uuid, value.value, value.tag * 1000 + value.place AS place
FROM placed_extra AS value
JOIN state ON state.id = value.state
LEFT JOIN listed AS own ON own.packet = value.packet AND own.tag = value.tag AND own.place = 0
LEFT JOIN listed
  ON listed.packet = coalesce(own.packet, state.defaults_packet) AND listed.tag = value.tag
    AND listed.place = value.place
WHERE _is_time(value.ts);

-- An incremental counter adds up within one generation of its sequence.
-- native: accumulate
CREATE TABLE added_value AS
WITH raw AS (
  SELECT packet, generation, ts, uuid, value, place FROM extra_value
  UNION ALL
  SELECT packet, generation, ts, uuid, coalesce(counter_value, double_counter_value), 99999 FROM event WHERE type = 4
),
described AS (
  SELECT
    uuid, counter, CASE WHEN counter_unit_multiplier > 0 THEN counter_unit_multiplier ELSE 1 END AS multiplier,
    counter_is_incremental = 1 AS is_incremental, list_position(['thread_time', 'thread_instruction_count'],
      coalesce(name, ['thread_time', 'thread_instruction_count'][counter_type])) AS builtin
  FROM first_descriptor
)
SELECT
  (hash(generation, uuid) >> 1)::BIGINT AS track, packet AS ts, place AS tie, raw.ts AS event_ts, uuid, builtin,
  value * coalesce(multiplier, 1) AS amount, is_incremental, counter IS NOT NULL AND value IS NOT NULL AS is_valid
FROM raw
LEFT JOIN described USING (uuid);

CREATE VIEW event_value AS
SELECT
  ts AS packet, event_ts AS ts, uuid, tie AS place, is_valid = 1 AS is_valid, builtin,
  CASE is_incremental WHEN 1 THEN total ELSE amount END AS value
FROM added_value;

-- Other files add their values as `counter_value__*`.
CREATE VIEW counter_value AS
SELECT ts, uuid AS track, value, packet * 100000 + place AS position FROM event_value WHERE is_valid;

CREATE VIEW stats__counters AS
SELECT 'track_event_counter_invalid_track_uuid' AS name, count(*) AS value FROM event_value WHERE NOT is_valid;

-- The older way to give a thread's time and instruction count, in fields of the event itself.
-- when: track_event.thread_time_delta_us, track_event.thread_time_absolute_us, track_event.thread_instruction_count_delta, track_event.thread_instruction_count_absolute
CREATE TABLE old_thread_value AS
WITH reading AS (
  SELECT packet, unnest([1, 2]) AS builtin, unnest([thread_ts, instructions]) AS value FROM legacy_reading
)
SELECT reading.*, nested.ts, coalesce(thread.utid, described.utid) AS utid
FROM reading
JOIN nested ON nested.id = reading.packet
LEFT JOIN thread_row AS thread ON thread.key = nested.track
LEFT JOIN descriptor_scope AS described ON described.uuid = nested.track
WHERE value IS NOT NULL AND coalesce(thread.utid, described.utid) IS NOT NULL;

-- when: old_thread_value
CREATE VIEW counter_value__old AS
SELECT ts, _key(('thread value', utid, builtin)) AS track, value::DOUBLE AS value, packet * 100000 + builtin AS position
FROM old_thread_value;

-- when: old_thread_value
CREATE VIEW track_def__old_value AS
SELECT
  _key(('thread value', utid, builtin)) AS key, utid, true AS is_counter, min(packet) AS position,
  ['thread_time', 'thread_instruction_count'][builtin] AS name, ['thread_time', 'thread_instructions'][builtin] AS type
FROM old_thread_value
GROUP BY utid, builtin;

CREATE VIEW thread_value AS
SELECT packet, builtin, TRY_CAST(value AS BIGINT) AS value
FROM event_value
WHERE builtin IS NOT NULL AND place < 99999 AND is_valid;

-- when: old_thread_value
CREATE VIEW thread_value__old AS
SELECT packet, builtin, value FROM old_thread_value;

-- when: extra_int.packet repeats, extra_double, old_thread_value
CREATE VIEW thread_reading AS
SELECT packet, max(value) FILTER (builtin = 1) AS time, max(value) FILTER (builtin = 2) AS instructions
FROM thread_value
GROUP BY packet;

CREATE VIEW thread_reading AS
SELECT packet, CASE builtin WHEN 1 THEN value END AS time, CASE builtin WHEN 2 THEN value END AS instructions
FROM thread_value;

-- native: gather
CREATE TABLE event_reading AS
SELECT * FROM thread_reading;

CREATE VIEW slice_end AS
SELECT slice_id, id FROM nested WHERE kind = 1 AND slice_id < _ftrace_id(0);

-- native: join
CREATE TABLE read_slice AS
SELECT
  slice.id, slice.ts, slice.slice_dur AS dur, slice.track, slice.lane, slice.category, slice.name, slice.depth,
  slice.parent_id, slice.kind, first.time, first.instructions, last.time AS end_time,
  last.instructions AS end_instructions, event.thread_duration_us, event.thread_instruction_delta
FROM nested AS slice
LEFT JOIN slice_end AS closing ON closing.slice_id = slice.id
LEFT JOIN event_reading AS first ON first.packet = slice.id
LEFT JOIN event_reading AS last ON last.packet = closing.id
LEFT JOIN track_event AS event ON event.packet = slice.id;

-- Slices with their thread times, which count only on a thread's track.
-- when: extra_int, extra_double, old_thread_value
CREATE VIEW timed_slice AS
SELECT
  id, ts, dur, track, lane, category, name, depth, parent_id,
  CASE WHEN on_thread THEN time END AS thread_ts,
  CASE WHEN on_thread THEN instructions END AS thread_instruction_count,
  CASE WHEN thread_ts IS NULL THEN NULL
    WHEN kind = 2 THEN _from_us(coalesce(thread_duration_us, 0))
    ELSE nullif(TRY(end_time - time), 0)
  END AS thread_dur,
  CASE WHEN thread_instruction_count IS NULL THEN NULL
    WHEN kind = 2 THEN coalesce(thread_instruction_delta, 0)
    ELSE TRY(end_instructions - instructions)
  END AS thread_instruction_delta
FROM (SELECT *, track IN (SELECT key FROM known_track WHERE utid IS NOT NULL) AS on_thread FROM read_slice)
WHERE depth IS NOT NULL;

CREATE VIEW timed_slice AS
SELECT * FROM nested_slice;
