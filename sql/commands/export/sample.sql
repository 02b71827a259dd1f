-- Counter values in the window. Each counter starts with the value that it had when the window began.
-- native: gather
WITH depth AS (
  SELECT queue, ts, max_depth AS value FROM queue_depth
  UNION ALL
  SELECT queue, max(ts + dur), 0 FROM queue_depth GROUP BY queue
),
every AS (
  SELECT
    'counter ' || track.id AS track_key, track.name AS track_name, track.unit, track.description,
    by_thread.utid, by_process.upid, counter.ts, counter.value, counter.id AS position
  FROM counter
  JOIN counter_track AS track ON track.id = counter.track_id
  LEFT JOIN thread_counter_track AS by_thread ON by_thread.id = track.id
  LEFT JOIN process_counter_track AS by_process ON by_process.id = track.id
  WHERE NOT starts_with(coalesce(track.description, ''), 'tpext:')
  UNION ALL BY NAME
  SELECT
    'memory' AS track_key, 'Live GPU buffers' AS track_name, 'bytes' AS unit,
    'tpext: the bytes of all live buffers' AS description,
    ts, live_bytes AS value, row_number() OVER () AS position
  FROM memory_timeline
  UNION ALL BY NAME
  SELECT
    'depth ' || queue AS track_key, 'Queue depth: ' || queue AS track_name, 'count' AS unit,
    'tpext: the stages that were launched and had not started' AS description, ts, value, 0 AS position
  FROM depth
)
SELECT
  * EXCLUDE (position, value, from_ts, to_ts) REPLACE (greatest(ts, from_ts) + $shift_ns AS ts),
  (1::BIGINT << 32) + row_number() OVER (ORDER BY position, track_key) AS tie, hash(track_key) AS track_uuid,
  value AS double_counter_value
FROM every
CROSS JOIN bound
WHERE ts <= to_ts
-- if $phase or $from_ts or $to_ts
QUALIFY coalesce(lead(every.ts) OVER (PARTITION BY track_key ORDER BY every.ts, position) >= from_ts, true)
-- end
