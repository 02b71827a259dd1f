-- Track event counters, and the thread times that slices take from them.

-- when: extra_int.packet repeats, extra_double.packet repeats
CREATE VIEW placed_extra AS
SELECT packet, 31 AS tag, value::DOUBLE AS value, id - min(id) OVER (PARTITION BY packet) AS place FROM extra_int
UNION ALL
SELECT packet, 45, value, id - min(id) OVER (PARTITION BY packet) FROM extra_double;

CREATE VIEW placed_extra AS
SELECT packet, 31 AS tag, value::DOUBLE AS value, 0 AS place FROM extra_int
UNION ALL
SELECT packet, 45, value, 0 FROM extra_double;

-- Extra values pair by position with the event's uuids, else with its sequence's defaults.
CREATE VIEW extra_value AS
WITH listed AS (
  SELECT packet, tag, list(value ORDER BY id) AS uuids FROM counter_uuid GROUP BY packet, tag
)
SELECT
  event.packet, event.generation, event.ts, coalesce(own.uuids, usual.uuids)[value.place + 1] AS uuid, value.value,
  value.tag * 1000 + value.place AS place
FROM placed_extra AS value
JOIN timed_event AS event ON event.packet = value.packet
JOIN state ON state.id = event.state
LEFT JOIN listed AS own ON own.packet = value.packet AND own.tag = value.tag
LEFT JOIN listed AS usual ON usual.packet = state.defaults_packet AND usual.tag = value.tag
WHERE _is_time(event.ts);

-- An incremental counter adds up within one generation of its sequence.
-- native: accumulate
CREATE TABLE added_value AS
WITH raw AS (
  SELECT packet, generation, ts, uuid, value, place FROM extra_value
  UNION ALL
  SELECT packet, generation, ts, uuid, coalesce(counter_value, double_counter_value), 99999 FROM shaped WHERE type = 4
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

-- when: extra_int, extra_double, old_thread_value
CREATE VIEW slice_thread_time AS
WITH reading AS (
  SELECT
    nested.slice_id AS id,
    max(value) FILTER (builtin = 1 AND kind <> 1) AS thread_ts,
    max(value) FILTER (builtin = 1 AND kind = 1) AS end_time,
    max(value) FILTER (builtin = 2 AND kind <> 1) AS instructions,
    max(value) FILTER (builtin = 2 AND kind = 1) AS end_instructions,
    bool_or(kind = 2) AS is_complete
  FROM thread_value
  JOIN nested ON nested.id = thread_value.packet
  JOIN known_track ON known_track.key = nested.track
  WHERE kind < 3 AND known_track.utid IS NOT NULL
  GROUP BY nested.slice_id
)
SELECT
  reading.id, thread_ts, instructions AS thread_instruction_count,
  CASE
    WHEN is_complete AND thread_ts IS NOT NULL THEN _from_us(coalesce(thread_duration_us, 0))
    ELSE nullif(TRY(end_time - thread_ts), 0)
  END AS thread_dur,
  CASE
    WHEN is_complete AND instructions IS NOT NULL THEN coalesce(event.thread_instruction_delta, 0)
    ELSE TRY(end_instructions - instructions)
  END AS thread_instruction_delta
FROM reading
LEFT JOIN (SELECT * FROM track_event WHERE coalesce(thread_duration_us, thread_instruction_delta) IS NOT NULL) AS event
  ON event.packet = reading.id
WHERE reading.id < _ftrace_id(0);

CREATE VIEW slice_thread_time AS
SELECT NULL::BIGINT AS id, NULL::BIGINT AS thread_ts WHERE false;
