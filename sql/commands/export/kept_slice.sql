-- The window's slices, and those outside it that a latency in it depends on: launches, submits, signals,
-- and the work ahead on the queue. `number` is a slice's id in the file, and a stage's event id.
-- native: number
WITH queued AS (
  SELECT
    id, arg_max(id, (ts + dur, id)) FILTER (dur >= 0) OVER earlier AS ahead_id,
    max(ts + dur) FILTER (dur >= 0) OVER earlier AS free_ts
  FROM gpu_render_stage
  WINDOW earlier AS (PARTITION BY queue_id ORDER BY ts RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
needed AS (
  SELECT id FROM whole_stage
  -- if $phase or $from_ts or $to_ts
  UNION ALL SELECT ahead_id FROM queued JOIN launch_latency ON stage_id = id
    WHERE id IN (SELECT id FROM whole_stage) AND free_ts >= launch_ts
  -- end
  UNION ALL SELECT unnest([launch_id, submit_id]) FROM kept_link
  UNION ALL SELECT unnest([signal_id, via_id]) FROM kept_wait
)
SELECT
  slice.ts, slice.depth, slice.id, slice.dur, slice.parent_id, slice.track_id, slice.category, slice.arg_set_id,
  coalesce(stage.name, launch.name, slice.name) AS name,
  stage.id IS NOT NULL AS is_stage
FROM placed_slice AS slice
LEFT JOIN gpu_render_stage AS stage ON stage.id = slice.id
LEFT JOIN host_launch AS launch ON launch.id = slice.id
WHERE is_inside OR slice.id IN (SELECT id FROM needed);
