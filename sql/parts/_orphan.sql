-- question: Which launches in the window have no work, and which work has no launch?
-- row: one launch or stage; `is_at_edge` if the recording's start or end explains it
WITH linked AS (
  SELECT max(launch_ts) AS last_launch_ts, max(stage_ts) AS last_stage_ts FROM launch_latency
),
first_linked AS (
  SELECT queue_id, min(stage_ts) AS ts FROM launch_latency GROUP BY queue_id
),
-- The recording did not end before a launch's work, if its thread went on to wait for the GPU twice.
waited AS (
  SELECT utid, max(ts, 2)[2] AS waited_ts FROM _host_wait GROUP BY utid
),
orphan AS (
  SELECT 'launch' AS kind, id, coalesce(op, name) AS name, ts, dur, ts > greatest(last_launch_ts, waited_ts)
    AND last_launch_ts IS NOT NULL AS is_at_edge
  FROM host_launch
  ANTI JOIN correlation_edge ON launch_id = id
  LEFT JOIN waited USING (utid)
  CROSS JOIN linked
  UNION ALL
  SELECT 'work', id, name, stage.ts, dur, stage.ts < coalesce(first_linked.ts, last_stage_ts)
  FROM gpu_render_stage AS stage
  ANTI JOIN correlation_edge ON stage_id = id
  LEFT JOIN first_linked USING (queue_id)
  CROSS JOIN linked
)
SELECT orphan.* REPLACE (coalesce(is_at_edge, false) AS is_at_edge)
FROM orphan
ASOF JOIN _window ON _window.ts <= orphan.ts
WHERE orphan.ts < _window.end_ts
