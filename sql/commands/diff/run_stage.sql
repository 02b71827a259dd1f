-- GPU work belongs to the run that launched it, however late it ran.
WITH stage AS (
  SELECT
    stage.id, stage.name, stage.ts, greatest(stage.dur, 0) AS dur, coalesce(launch_ts, stage.ts) AS asked_ts,
    op, latency, latency_min, latency_max
  FROM gpu_render_stage AS stage
  LEFT JOIN launch_latency ON stage_id = stage.id
)
SELECT run.id AS run_id, stage.*
FROM stage
ASOF JOIN run ON run.ts <= asked_ts
WHERE asked_ts <= run.ts + run.dur;
