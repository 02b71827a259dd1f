-- Every slice that the timeline could draw: GPU work by queue, and the host's slices by track.
-- JavaScript counts exactly only to 2^53, so a slice that lies weeks from the others is left out.
WITH linked AS (
  SELECT id FROM host_launch
  UNION ALL SELECT id FROM gpu_submit
  UNION ALL SELECT unnest([signal_id, wait_id]) FROM sync_edge
),
placed AS (
  SELECT id, ts, dur, 0 AS depth, true AS is_stage, coalesce(queue_id, -1) AS row_id, true AS is_linked
  FROM gpu_render_stage
  UNION ALL
  SELECT id, ts, dur, depth, false, track_id, id IN (SELECT id FROM linked) IS TRUE AS is_linked
  FROM slice
  WHERE id NOT IN (SELECT id FROM gpu_render_stage) AND category IS DISTINCT FROM 'tpext'
    AND (is_linked OR track_id IN (SELECT id FROM _host_track))
)
SELECT placed.*
FROM placed
CROSS JOIN _hull AS hull
WHERE placed.ts < hull.end_ts AND (placed.ts >= hull.ts OR dur < 0 OR placed.ts + dur > hull.ts)
  AND abs(placed.ts - (SELECT quantile_disc(ts, 0.5) FROM placed)) < 1::BIGINT << 51;
