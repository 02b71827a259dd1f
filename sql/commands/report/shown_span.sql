-- Every slice that the timeline could draw: GPU work by queue, and the host's slices by thread or track.
-- JavaScript counts exactly only to 2^53, so a slice that lies weeks from the others is left out.
-- native: gather
WITH linked AS (
  SELECT id FROM host_launch
  UNION ALL SELECT id FROM gpu_submit
  UNION ALL SELECT unnest([signal_id, wait_id]) FROM sync_edge
),
host AS (
  SELECT id, ts, dur, depth, track_id, id IN (SELECT id FROM linked) IS TRUE AS is_linked
  FROM slice
  WHERE id NOT IN (SELECT id FROM gpu_render_stage) AND category IS DISTINCT FROM 'tpext'
    AND (is_linked OR track_id IN (SELECT id FROM _host_track))
),
-- Slices of a thread that do not nest lie on further tracks. They share a row, each track below the one before.
stacked AS (
  SELECT
    track_id, min(track_id) OVER thread AS row_id,
    (sum(lanes) OVER (thread ORDER BY track_id) - lanes)::BIGINT AS lanes_above
  FROM (SELECT track_id, max(depth) + 1 AS lanes FROM host GROUP BY track_id)
  LEFT JOIN thread_track ON thread_track.id = track_id
  WINDOW thread AS (PARTITION BY utid, CASE WHEN utid IS NULL THEN track_id END)
),
placed AS (
  SELECT id, ts, dur, 0 AS depth, true AS is_stage, coalesce(queue_id, -1) AS row_id, true AS is_linked
  FROM gpu_render_stage
  UNION ALL
  SELECT id, ts, dur, lanes_above + depth, false, row_id, is_linked FROM host JOIN stacked USING (track_id)
)
SELECT placed.*
FROM placed
CROSS JOIN _hull AS hull
WHERE placed.ts < hull.end_ts AND (placed.ts >= hull.ts OR dur < 0 OR placed.ts + dur > hull.ts)
  AND abs(placed.ts - (SELECT quantile_disc(ts, 0.5) FROM placed)) < 1::BIGINT << 51;
