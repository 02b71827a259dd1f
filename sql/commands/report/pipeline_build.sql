-- The pipelines that held the program up longest, each from its build to the end of its last stall.
SELECT
  id, pipeline, is_late, is_async, stall_dur, first_use, location, pipelines.ts,
  greatest(pipelines.ts + coalesce(dur, 0), last_ts) AS end_ts
FROM pipelines
LEFT JOIN (SELECT id, max(end_ts) AS last_ts FROM _pipeline_stall GROUP BY id) AS stall USING (id)
ORDER BY stall_dur DESC, pipelines.ts, id
LIMIT 500;
