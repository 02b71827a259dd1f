-- question: Where does each slice and phase lie under the fix?
-- row: a slice, or a phase; the host's time between two points of the graph is stretched evenly
-- native: gather
WITH knot AS MATERIALIZED (
  SELECT *, lead(ts) OVER in_order AS next_ts, lead(new_ts) OVER in_order AS next_new_ts
  FROM (
    SELECT lane, ts, max(max(new_ts)) OVER (PARTITION BY lane ORDER BY ts) AS new_ts
    FROM moved_node
    WHERE stage_id IS NULL
    GROUP BY lane, ts
  )
  WINDOW in_order AS (PARTITION BY lane ORDER BY ts)
),
main_lane AS (
  SELECT lane FROM _thread_lane WHERE is_main
),
on_host AS (
  SELECT
    span.id, is_phase, coalesce(own.lane, main_lane.lane) AS lane, dur < 0 AS is_open,
    unnest([ts, ts + greatest(dur, 0)]) AS old_ts
  FROM (
    SELECT id, false AS is_phase, ts, dur, track_id FROM slice ANTI JOIN gpu_render_stage USING (id)
    UNION ALL
    SELECT id, true, phase.ts, phase.dur, track_id FROM phase LEFT JOIN slice USING (id)
  ) AS span
  LEFT JOIN thread_track ON thread_track.id = track_id
  LEFT JOIN (SELECT * FROM _thread_lane WHERE lane IN (SELECT lane FROM knot)) AS own USING (utid)
  CROSS JOIN main_lane
),
stretched AS (
  SELECT id, is_phase, is_open, coalesce(
    new_ts + ((old_ts - knot.ts)::HUGEINT * (next_new_ts - new_ts) // (next_ts - knot.ts))::BIGINT,
    new_ts + old_ts - knot.ts, old_ts + shift, old_ts
  ) AS ts
  FROM on_host
  ASOF LEFT JOIN knot ON knot.lane = on_host.lane AND knot.ts <= old_ts
  LEFT JOIN (SELECT lane, min(new_ts) - min(ts) AS shift FROM knot GROUP BY lane) AS early ON early.lane = on_host.lane
)
SELECT id, is_phase, min(ts) AS ts, CASE WHEN is_open THEN -1 ELSE max(ts) - min(ts) END AS dur
FROM stretched
GROUP BY id, is_phase, is_open
UNION ALL
SELECT id, false, new_ts, CASE WHEN dur < 0 THEN -1 ELSE new_end_ts - new_ts END
FROM gpu_render_stage
JOIN moved_node ON stage_id = id
