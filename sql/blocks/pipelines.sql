-- What waited for each pipeline's build.

-- The first work that used each pipeline.
CREATE TABLE _pipeline_use AS
SELECT
  pipeline_id AS id, sum(calls)::BIGINT AS calls, arg_min(stage_id, (stage_ts, stage_id)) AS stage_id,
  min(stage_ts) AS stage_ts
FROM gpu_command
SEMI JOIN host_launch ON host_launch.id = gpu_command.launch_id
LEFT JOIN launch_latency USING (launch_id)
GROUP BY pipeline_id;

-- Stretches (id, ts, end_ts) that a build held the program up. They are of three kinds:
--   the build itself, unless it is async and the page went on to another frame meanwhile;
--   the delay of the next work submitted and of its first use, as a browser compiles after the call has returned;
--   what its first use took beyond twice the usual, as some drivers compile only then.
-- when: gpu_pipeline
CREATE TABLE _pipeline_stall AS
WITH work AS MATERIALIZED (
  SELECT
    stage_id, stage_ts, stage_dur, coalesce(submit.ts, launch_ts) AS submit_ts,
    residual_dur - quantile_disc(residual_dur, 0.5) OVER () AS delay,
    stage_dur - quantile_disc(stage_dur, 0.5) OVER (PARTITION BY stage_name) AS excess
  FROM launch_latency
  JOIN correlation_edge AS edge USING (launch_id, stage_id)
  LEFT JOIN gpu_submit AS submit ON submit.id = edge.submit_id
),
opening AS (
  SELECT submit_ts, arg_min(stage_id, stage_ts) AS stage_id FROM work GROUP BY submit_ts
),
delayed AS (
  SELECT pipeline.id, opening.stage_id
  FROM gpu_pipeline AS pipeline
  ASOF JOIN opening ON opening.submit_ts >= pipeline.ts
  WHERE is_async IS NOT true
  UNION
  SELECT id, stage_id FROM _pipeline_use SEMI JOIN (SELECT id FROM gpu_pipeline WHERE is_async IS NOT true) USING (id)
)
SELECT pipeline.id, pipeline.ts, pipeline.ts + pipeline.dur AS end_ts
FROM gpu_pipeline AS pipeline
ASOF LEFT JOIN _iteration AS later ON later.ts > pipeline.ts
WHERE pipeline.dur > 0 AND coalesce(later.ts >= pipeline.ts + pipeline.dur, true)
UNION ALL
SELECT id, stage_ts - delay, stage_ts FROM delayed JOIN work USING (stage_id) WHERE delay > 0
UNION ALL
SELECT id, work.stage_ts + stage_dur - excess, work.stage_ts + stage_dur
FROM _pipeline_use
JOIN work USING (stage_id)
WHERE 2 * excess > stage_dur;

CREATE VIEW _pipeline_stall AS
SELECT 0::BIGINT AS id, 0::BIGINT AS ts, 0::BIGINT AS end_ts WHERE false;

-- Each pipeline with the run, step or frame that built it. It is late if that was not the loop's first turn.
CREATE VIEW _pipeline AS
WITH stall AS (
  SELECT id AS lane, ts, end_ts FROM _pipeline_stall
),
round AS (
  SELECT * FROM _iteration WHERE kind <> 'window'
)
SELECT
  pipeline.*, coalesce(stalled.dur, 0) AS stall_dur, calls, stage_id, stage_ts,
  CASE WHEN pipeline.ts < round.end_ts THEN round.number END AS iteration,
  coalesce(pipeline.ts >= (SELECT min(end_ts) FROM round) AND pipeline.ts < (SELECT max(end_ts) FROM round), false)
    AS is_late
FROM gpu_pipeline AS pipeline
LEFT JOIN _pipeline_use USING (id)
LEFT JOIN (SELECT lane AS id, sum(end_ts - ts)::BIGINT AS dur FROM _union_of('stall') GROUP BY lane) AS stalled USING (id)
ASOF LEFT JOIN round ON round.ts <= pipeline.ts;

-- A name for each iteration that tells it from the others.
CREATE VIEW _iteration_name AS
SELECT number, CASE WHEN count(*) OVER (PARTITION BY name) > 1 THEN name || '#' || number ELSE name END AS name
FROM _iteration;
