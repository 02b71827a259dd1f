-- The links of each run's critical path, each with the next call into the GPU's API.
-- native: gather
WITH next_call AS (
  SELECT ts, min(id) AS id FROM _host_call GROUP BY ts
)
SELECT run.id AS run_id, link.kind, slice_id, link.end_ts - link.ts AS dur, next_call.id AS next_id
-- A subquery in the join's condition would make it a nested loop.
FROM (SELECT *, coalesce((SELECT ts FROM run WHERE kind = 'trace'), window_ts) AS run_ts FROM _path_link) AS link
JOIN run ON run.ts = run_ts
ASOF LEFT JOIN next_call ON next_call.ts >= link.end_ts;
