-- The slices that are drawn one by one. Where there are too many: an unbroken stretch from the middle,
-- the longest ones, the stages that left a queue idle longest, the tables' examples, the builds of pipelines,
-- and the far ends of their arrows.
-- param stages: how many stages to draw, about; the host gets three times as many slices
-- native: gather
WITH candidate AS (
  SELECT * FROM shown_span SEMI JOIN shown_row USING (is_stage, row_id)
),
stage AS (
  SELECT * FROM candidate WHERE is_stage
),
host AS (
  SELECT * FROM candidate WHERE NOT is_stage
),
stretch AS (
  SELECT *
  FROM stage
  WHERE ts >= (SELECT CASE WHEN count(*) > $stages THEN quantile_disc(ts, 0.5) ELSE min(ts) END FROM stage)
  ORDER BY ts, id
  LIMIT $stages
),
reach AS (
  SELECT min(least(ts, launch_ts)) AS ts, max(ts + dur) AS end_ts FROM stretch LEFT JOIN launch_latency ON stage_id = id
),
chosen AS (
  SELECT id FROM stretch
  UNION SELECT id FROM example
  UNION (SELECT id FROM _pipeline ORDER BY stall_dur DESC, ts, id LIMIT 500)
  UNION (SELECT id FROM stage ORDER BY dur DESC, id LIMIT $stages // 8)
  UNION (SELECT id FROM stage JOIN launch_latency ON stage_id = id ORDER BY idle_dur DESC, id LIMIT $stages // 8)
  UNION (SELECT id FROM host ORDER BY dur DESC, id LIMIT $stages // 8)
  UNION (
    SELECT id
    FROM host
    CROSS JOIN reach
    ORDER BY host.ts <= reach.end_ts AND host.ts + dur >= reach.ts DESC, dur DESC, id
    LIMIT $stages * 3
  )
),
needed AS (
  SELECT id FROM chosen
  UNION SELECT launch_id FROM correlation_edge WHERE stage_id IN (SELECT id FROM chosen) AND is_primary
  UNION SELECT signal_id FROM sync_edge WHERE wait_id IN (SELECT id FROM chosen) AND is_binding
)
SELECT *, id IN (SELECT id FROM stretch) AS in_stretch FROM candidate WHERE id IN (SELECT id FROM needed);
