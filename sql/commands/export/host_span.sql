-- Slices that are not GPU work, each on a track like its own. `track_key` tells tracks apart, and is NULL for a
-- thread's own.
WITH place AS (
  SELECT
    track.id, track.name, thread_track.utid, process_track.upid,
    track.type = 'thread_execution'
      AND row_number() OVER (PARTITION BY thread_track.utid, track.type ORDER BY track.id) = 1 AS is_threads_own
  FROM track
  LEFT JOIN thread_track ON thread_track.id = track.id
  LEFT JOIN process_track ON process_track.id = track.id
),
-- The end of its parent would close a slice that never ended.
outliving AS (
  SELECT own.id
  FROM (SELECT id, parent_id FROM kept_slice WHERE dur < 0) AS own
  JOIN kept_slice AS parent ON parent.id = own.parent_id AND parent.dur >= 0
)
SELECT
  own.number, own.ts, own.dur, own.name, own.category, own.id, own.arg_set_id, place.name AS track_name,
  coalesce(launch.utid, place.utid) AS utid, place.upid,
  CASE
    WHEN own.id IN (SELECT id FROM outliving) THEN 'open ' || own.number
    WHEN launch.utid IS NOT NULL AND launch.utid IS DISTINCT FROM place.utid THEN 'track ' || place.id || ' of '
      || launch.utid
    WHEN NOT is_threads_own OR place.utid IS NULL THEN 'track ' || place.id
  END AS track_key
FROM kept_slice AS own
JOIN place ON place.id = own.track_id
LEFT JOIN host_launch AS launch ON launch.id = own.id
WHERE NOT own.is_stage;
