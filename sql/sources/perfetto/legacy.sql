-- Chrome's legacy events, and events that name no track: they belong to their sequence's thread.

-- A thread descriptor holds for its sequence until the next one.
CREATE TABLE sequence_thread AS
WITH described AS (
  SELECT packet, state, pid, tid, reference_timestamp_us, reference_thread_time_us, reference_thread_instruction_count
  FROM old_thread
  UNION ALL
  SELECT
    packet, state, thread_pid, _chrome_tid(thread_pid, thread_tid, is_sandboxed_tid), thread_reference_timestamp_us,
    thread_reference_thread_time_us, thread_reference_thread_instruction_count
  FROM track_descriptor
  WHERE thread IS NOT NULL
)
SELECT described.*, state.machine, state.sequence, state.generation
FROM described
JOIN state ON state.id = described.state
WHERE state.is_valid = 1;

CREATE VIEW event_thread AS
SELECT event.*, thread.* EXCLUDE (packet, state, machine, generation), thread.packet AS thread_packet, state.is_valid
FROM (
  SELECT * FROM track_event
  UNION ALL BY NAME
  SELECT packet, state, machine, id AS sample, value AS timestamp_delta_us FROM sample_delta
) AS event
JOIN state ON state.id = event.state
ASOF LEFT JOIN sequence_thread AS thread
  ON thread.machine = state.machine AND thread.sequence = state.sequence AND thread.packet <= event.packet;

-- Deltas add up from the thread descriptor's reference, and mean nothing after lost packets.
CREATE TABLE legacy_reading AS
SELECT
  packet, machine, sample,
  timestamp_delta_us IS NOT NULL OR timestamp_absolute_us <> 0 AS has_time,
  _from_us(CASE WHEN timestamp_delta_us IS NULL THEN timestamp_absolute_us
    WHEN is_valid = 1 AND thread_packet IS NOT NULL THEN coalesce(reference_timestamp_us, 0) + sum(timestamp_delta_us)
      OVER so_far
  END)::BIGINT AS ts,
  _from_us(CASE WHEN thread_time_delta_us IS NULL THEN thread_time_absolute_us
    ELSE coalesce(reference_thread_time_us, 0) + sum(thread_time_delta_us) OVER so_far
  END)::BIGINT AS thread_ts,
  TRY_CAST(CASE WHEN thread_instruction_count_delta IS NULL THEN thread_instruction_count_absolute
    ELSE coalesce(reference_thread_instruction_count, 0) + sum(thread_instruction_count_delta) OVER so_far
  END AS BIGINT) AS instructions
FROM event_thread
WINDOW so_far AS (PARTITION BY thread_packet ORDER BY packet, sample);

-- when: sample_delta
CREATE VIEW info_stats__samples AS
SELECT 'streaming_profile_invalid_timestamp' AS name, count(*) AS value
FROM legacy_reading
WHERE sample IS NOT NULL AND coalesce(ts, -1) < 0;

-- These times are on the monotonic clock.
-- native: retime hop
CREATE TABLE microsecond_time AS
SELECT packet, ts, clock.id AS clock
FROM legacy_reading AS reading
LEFT JOIN builtin_clock AS clock ON clock.clock_id = 3 AND clock.machine = coalesce(reading.machine, 0)
WHERE has_time AND sample IS NULL;

-- when: event_shape.is_unusual
CREATE TABLE legacy_event AS
WITH falling_back AS (
  SELECT
    event.* EXCLUDE (shape, kind), thread.pid AS sequence_pid, thread.tid AS sequence_tid,
    CASE WHEN event.phase BETWEEN 1 AND 127 THEN chr(event.phase::INTEGER) END AS letter,
    event.uuid = 0 AND (event.pid_override IS NOT NULL OR (
      thread.pid IS NOT NULL AND (event.track_uuid IS NULL OR event.type IS NULL OR event.tid_override IS NOT NULL)
    )) AS falls_back
  FROM unusual_event AS event
  JOIN state ON state.id = event.state
  ASOF LEFT JOIN sequence_thread AS thread
    ON thread.machine = state.machine AND thread.sequence = state.sequence AND thread.packet <= event.packet
)
SELECT
  *,
  CASE WHEN falls_back THEN coalesce(pid_override, sequence_pid) END AS pid,
  CASE WHEN NOT falls_back THEN NULL
    WHEN tid_override IS NOT NULL THEN _chrome_tid(pid, tid_override, (sequence_tid > 4294967295)::INTEGER)
    WHEN pid_override IS NULL THEN sequence_tid
  END AS tid
FROM falling_back;

-- when: event_shape.is_unusual
CREATE VIEW seen__legacy AS
SELECT min(packet) AS position, machine, pid, tid FROM legacy_event WHERE falls_back GROUP BY machine, pid, tid;

-- Each legacy event with its thread, its process and its shape.
CREATE TABLE shaped_event AS
WITH owned AS (
  SELECT
    event.*,
    coalesce(thread.utid, described.utid) AS utid,
    coalesce(process.upid, described.upid) AS upid,
    CASE WHEN falls_back THEN thread.key ELSE event.uuid END AS own_key,
    coalesce(unscoped_id, global_id, local_id) AS async_id,
    CASE
      WHEN event.phase IS NULL THEN ['begin', 'end', 'instant', 'counter'][event.type]
      WHEN letter IN ('B', 'b', 'S') THEN 'begin'
      WHEN letter IN ('E', 'e', 'F') THEN 'end'
      WHEN letter IN ('i', 'I', 'R', 'n', 'T', 'p') THEN 'instant'
      WHEN letter = 'X' THEN 'complete'
      WHEN letter IN ('s', 't', 'f') THEN 'flow'
    END AS shape
  FROM legacy_event AS event
  ASOF LEFT JOIN thread_row AS thread
    ON thread.machine = coalesce(event.machine, 0) AND thread.pid = event.pid AND thread.tid = event.tid
      AND thread.since <= event.packet
  ASOF LEFT JOIN process_row AS process
    ON process.machine = coalesce(event.machine, 0) AND process.pid = event.pid AND process.since <= event.packet
  LEFT JOIN descriptor_scope AS described ON described.uuid = event.uuid AND event.uuid <> 0
),
typed AS (
  SELECT *, CASE
    WHEN letter IN ('b', 'e', 'n', 'S', 'T', 'p', 'F') THEN
      CASE
        WHEN coalesce(unscoped_id, global_id) IS NULL THEN 'legacy_async_process_slice'
        ELSE 'legacy_async_global_slice'
      END
    WHEN letter IN ('i', 'I') AND instant_event_scope = 1 THEN 'legacy_chrome_global_instants'
    WHEN letter IN ('i', 'I') AND instant_event_scope = 2 THEN 'chrome_process_instant'
  END AS track_type
  FROM owned
)
SELECT
  *,
  coalesce(shape = 'complete' AND NOT _is_duration(abs(duration_us::HUGEINT) * 1000), false) AS is_endless,
  CASE WHEN track_type IN ('legacy_async_process_slice', 'chrome_process_instant') THEN upid END AS track_upid,
  CASE
    WHEN id_scope IS NOT NULL THEN concat(category, ':', id_scope)
    WHEN letter IN ('S', 'T', 'p', 'F') THEN name
    ELSE category
  END AS async_scope,
  CASE
    WHEN track_type LIKE 'legacy_async%' AND async_id IS NULL THEN true
    WHEN track_type IS NOT NULL THEN track_type LIKE '%process%' AND upid IS NULL
    WHEN shape = 'flow' THEN unscoped_id IS NULL OR own_key IS NULL
    WHEN letter IN ('B', 'E', 'X', 'i', 'I') THEN utid IS NULL
    WHEN phase IS NULL THEN coalesce(type, 0) = 0 OR own_key IS NULL OR (type = 5 AND falls_back)
    ELSE shape IS NOT NULL AND own_key IS NULL
  END AS is_broken
FROM typed;

-- Async events with one scope and first name share a timeline, on which each open id has a lane. As in
-- Perfetto, the old step `T` releases a lane and the old end `F` does not, so ids can come to share one.
-- native: lanes
CREATE TABLE async_lane AS
SELECT
  packet AS id, ts, async_id AS owner,
  CASE WHEN letter IN ('b', 'S') THEN 1 WHEN letter IN ('e', 'T') THEN -1 ELSE 0 END AS hold,
  _key((track_upid, async_scope,
    first_value(name) OVER (PARTITION BY track_upid, async_id ORDER BY ts, packet))) AS track
FROM shaped_event
WHERE track_type LIKE 'legacy_async%' AND NOT is_broken;

CREATE VIEW placed_event AS
SELECT
  event.*, async_lane.track AS async_key,
  CASE
    WHEN track_type IS NULL THEN own_key
    ELSE _key((track_type, track_upid, async_lane.track, async_lane.lane))
  END AS key
FROM shaped_event AS event
LEFT JOIN async_lane ON async_lane.id = event.packet;

-- when: event_shape.is_unusual
CREATE VIEW mark__legacy AS
SELECT
  packet AS id, key AS track, ts, name, category, gpu_api, machine, is_scope,
  CASE shape WHEN 'begin' THEN 0 WHEN 'end' THEN 1
    WHEN 'flow' THEN CASE WHEN letter = 'f' AND coalesce(bind_to_enclosing, 0) = 0 THEN 4 ELSE 3 END
    ELSE 2 END::TINYINT AS kind,
  CASE WHEN shape = 'complete' THEN _from_us(coalesce(duration_us, 0)) END AS dur,
  render_stage_submission_event_ids AS submitted_id
FROM placed_event
WHERE NOT is_broken AND NOT is_endless AND shape <> 'counter';

-- when: event_shape.is_unusual
CREATE VIEW track_def__legacy AS
SELECT
  key, track_type AS type, track_upid AS upid, any_value(machine) AS machine_id, min(packet) AS position,
  CASE WHEN track_type LIKE 'legacy_async%' THEN arg_min_null(name, (ts, packet)) END AS name,
  any_value(async_key) AS family
FROM placed_event
WHERE track_type IS NOT NULL AND NOT is_broken
GROUP BY key, track_type, track_upid;

-- when: track_event.unscoped_id, track_event.bind_id
CREATE VIEW flow_mark__legacy AS
SELECT
  CASE shape WHEN 'flow' THEN _key((unscoped_id, event.category, event.name)) ELSE event.bind_id END AS key,
  CASE shape WHEN 'flow' THEN unscoped_id ELSE event.bind_id END AS trace_id,
  CASE
    WHEN shape <> 'flow' THEN ['end', 'start', 'step'][flow_direction]
    WHEN letter = 'f' THEN CASE nested.kind WHEN 4 THEN 'next' ELSE 'end' END
    ELSE CASE letter WHEN 's' THEN 'start' ELSE 'step' END
  END AS role,
  event.ts, 5000000000 + event.packet AS position, slice.id AS slice_id, slice.ts AS slice_ts,
  CASE shape WHEN 'flow' THEN event.name END AS name,
  CASE shape WHEN 'flow' THEN event.category END AS category
FROM flowing_event AS event
JOIN nested ON nested.id = event.packet
LEFT JOIN nested_slice AS slice ON slice.id = nested.slice_id
WHERE shape = 'flow' OR (bind_id IS NOT NULL AND flow_direction BETWEEN 1 AND 3);

CREATE VIEW flowing_event AS
SELECT
  packet, ts, name, category, unscoped_id, bind_id, flow_direction,
  CASE WHEN phase IN (102, 115, 116) THEN chr(phase::INTEGER) END AS letter,
  CASE WHEN letter IS NULL THEN 'slice' ELSE 'flow' END AS shape
FROM event;

-- when: event_shape.is_unusual
CREATE VIEW arg__legacy AS
SELECT 'slice' AS owner, slice_id AS owner_id, packet * 1000000 + arg.place AS position, arg.* EXCLUDE (place)
FROM (
  SELECT nested.slice_id, event.packet, unnest([
    {'place': 1, 'key': 'legacy_trace_source_id',
      'int_value': CASE WHEN track_type LIKE 'legacy_async%' THEN async_id END, 'string_value': NULL,
      'value_type': 'int'},
    {'place': 999998, 'key': 'legacy_event.passthrough_utid',
      'int_value': CASE WHEN track_type IS NOT NULL AND shape <> 'end' THEN utid END, 'string_value': NULL,
      'value_type': 'uint'},
    {'place': 999999, 'key': 'legacy_event.phase', 'int_value': NULL,
      'string_value': CASE WHEN letter IN ('S', 'T', 'p', 'R') THEN letter END, 'value_type': 'string'}
  ]) AS arg
  FROM placed_event AS event
  JOIN nested ON nested.id = event.packet
  WHERE shape <> 'flow' AND NOT (shape = 'end' AND track_type IS NOT NULL)
)
WHERE coalesce(arg.int_value::VARCHAR, arg.string_value) IS NOT NULL;

-- Metadata events name a thread or process in their first annotation.
-- when: track_event.phase
CREATE TABLE metadata_event AS
SELECT packet, name, utid, upid FROM placed_event WHERE letter = 'M' AND name IN ('thread_name', 'process_name');

CREATE VIEW metadata_name AS
SELECT event.*, arg_min(annotation.string_value, annotation.id) AS text
FROM metadata_event AS event
JOIN annotation ON annotation.packet = event.packet AND annotation.tag = 4
GROUP BY ALL;

-- when: metadata_event
CREATE VIEW thread_name__legacy AS
SELECT utid, text AS name, 2 AS strength, packet AS position
FROM metadata_name
WHERE metadata_name.name = 'thread_name';

-- when: metadata_event
CREATE VIEW process_name__legacy AS
SELECT upid, text AS name, 2 AS strength, packet AS position
FROM metadata_name
WHERE metadata_name.name = 'process_name';

-- when: legacy_event
CREATE VIEW stats__endless AS
SELECT 'tpext_time_out_of_range' AS name, count(*) AS value FROM shaped_event WHERE is_endless AND NOT is_broken;

-- when: legacy_event
CREATE VIEW stats__legacy AS
SELECT
  CASE WHEN is_broken THEN 'track_event_parser_errors' ELSE 'tpext_unread_track_event' END AS name,
  CASE WHEN NOT is_broken THEN coalesce('phase ' || letter, 'type ' || type) END AS key,
  count(*) AS value
FROM shaped_event
WHERE is_broken OR (shape IS NULL AND letter IS DISTINCT FROM 'M')
GROUP BY 1, 2;
