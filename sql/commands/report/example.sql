-- The stage that a table's row leads to: the longest of its name or operator, or the one with most idle time before it.
WITH candidate AS (
  SELECT 'kernels' AS panel, name, id, dur AS weight FROM gpu_render_stage
  UNION ALL
  SELECT 'latency', stage_name, stage_id, idle_dur FROM launch_latency
  UNION ALL
  SELECT 'operators', coalesce(dispatch.name, op, slice.name), stage_id, stage_dur
  FROM launch_latency
  JOIN slice ON id = launch_id
  LEFT JOIN _dispatch_share AS dispatch USING (launch_id)
),
best AS (
  SELECT panel, name, arg_max(id, (coalesce(weight, 0), id)) AS id,
    CASE WHEN panel = 'latency' THEN max(weight) END AS lead_dur
  FROM candidate
  GROUP BY panel, name
  QUALIFY row_number() OVER (PARTITION BY panel ORDER BY sum(weight) DESC, name) <= 32
)
SELECT best.*, ts, ts + greatest(dur, 0) AS end_ts FROM best JOIN gpu_render_stage USING (id);
