-- question: Which collectives did this trace take part in, and in which order?
-- row: one stage. `nth` counts those of its name in its group and marked step, by the order of their launches.
-- param collective = NULL: a regular expression for the names of work that waits for other ranks, in place of tpext's
--   rule
WITH own AS (
  SELECT
    stage.id AS stage, coalesce(stated.name, family) AS name, process_group, stated.bytes, ugpu, gpu_id, stage.ts,
    stage.ts + stage.dur AS end_ts, launch_ts, coalesce(launch_ts, stage.ts) AS asked_ts
  FROM gpu_render_stage AS stage
  JOIN _kernel_name USING (name, kind)
  JOIN _queue AS queue ON queue.id = stage.queue_id
  LEFT JOIN gpu_collective AS stated ON stated.id = stage.id
  LEFT JOIN launch_latency ON stage_id = stage.id
  WHERE coalesce(regexp_matches(stage.name, $collective::VARCHAR), class = 'collective') AND stage.dur >= 0
    AND coalesce(stated.name NOT IN ('send', 'recv'), true)
  -- Work from before the recording began is there on some ranks and not on others.
  QUALIFY launch_ts IS NOT NULL OR count(launch_ts) OVER () = 0
)
SELECT
  own.* EXCLUDE (launch_ts, asked_ts, gpu_id),
  CASE WHEN min(ugpu) OVER () = max(ugpu) OVER () THEN rank ELSE gpu_id END AS rank,
  CASE WHEN asked_ts < step.end_ts THEN step.name END AS step,
  row_number() OVER (PARTITION BY ugpu, process_group, own.name, CASE WHEN asked_ts < step.end_ts THEN step.name END
    ORDER BY asked_ts, own.ts, stage) AS nth
FROM own
ASOF LEFT JOIN _marked_iteration AS step ON step.ts <= asked_ts
CROSS JOIN trace_info
