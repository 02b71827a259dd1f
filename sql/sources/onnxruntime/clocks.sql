-- Which GPU times share an offset. No profile names its version, so the data decides. A clock's id is its first
-- stage's.
-- Older builds count from their first dispatch: one unknown offset. Newer ones pin each run's first dispatch to
-- its submit, which is early by an amount that differs from run to run. Only they put it inside its run.

-- The stages that have a clock for each run. One with no link belongs to the run that it lies in.
-- A stage that lies too far from its run's others to have been in that run gets a clock to itself,
-- so that it moves no other.
-- when: linkable
CREATE TABLE run_clock AS
WITH work AS (
  SELECT gpu_work.*, run_id, run.ts AS run_ts, run.ts + run.dur AS run_end,
    coalesce(abs(raw_ts::HUGEINT - quantile_disc(raw_ts, 0.5)
      OVER same_run) + gpu_work.dur > 2 * run.dur::HUGEINT + 1_000_000, false)
      AND count(*) OVER same_run >= 3 AS is_stray
  FROM gpu_work
  LEFT JOIN dispatch_launch ON stage_id = gpu_work.id
  LEFT JOIN inference_run AS run ON run.id = run_id
  WHERE backend = 'webgpu'
  WINDOW same_run AS (PARTITION BY run_id)
),
opening AS (
  SELECT profile, arg_min(written_ts > 0 AND raw_ts BETWEEN run_ts - 1000 AND run_end + 2000, id) AS is_inside
  FROM work
  WHERE run_id IS NOT NULL AND NOT is_stray
  GROUP BY profile, run_id
),
pinned AS (
  SELECT profile FROM opening GROUP BY profile HAVING avg(is_inside::INTEGER) > 0.5
),
placed AS (
  SELECT work.id, coalesce(run_id, run.id) AS run_id
  FROM work
  ASOF LEFT JOIN inference_run AS run ON run.ts <= work.raw_ts
  WHERE work.profile IN (SELECT profile FROM pinned) AND NOT is_stray
)
SELECT id, run_id, min(id) OVER (PARTITION BY run_id) AS clock_id, false AS is_stray FROM placed
UNION ALL
SELECT id, run_id, id + 5_000_000_000, true FROM work WHERE is_stray;

CREATE VIEW run_clock AS
SELECT NULL::BIGINT AS id, NULL::BIGINT AS run_id, NULL::BIGINT AS clock_id, false AS is_stray WHERE false;

-- A page's timer moves in steps of 100 us, or of 5 us if it is cross-origin isolated. Truncation may take 1 us off.
CREATE VIEW host_step AS
SELECT CASE
  WHEN count(*) >= 16 AND bool_and((written_ts + 1000) % 100000 <= 1000)
    AND bool_or((written_ts + 1000) % 100000 = 0) THEN 100000
  WHEN count(*) >= 16 AND bool_and((written_ts + 1000) % 5000 <= 1000)
    AND bool_or((written_ts + 1000) % 5000 = 0) THEN 5000
  ELSE 1000
END AS step_ns
FROM host_span;

CREATE TABLE clock AS
WITH step AS (
  SELECT
    greatest(CASE WHEN bool_and(backend <> 'cuda') THEN _gpu_step(dur) END,
      (SELECT step_ns FROM host_step)) AS resolution_ns
  FROM gpu_work
),
segment AS (
  SELECT DISTINCT
    clock_id AS id, coalesce(phase.name, 'GPU') || CASE WHEN is_stray THEN ', stray time' ELSE '' END AS domain,
    'claimed' AS policy
  FROM run_clock
  LEFT JOIN phase ON phase.id = run_clock.run_id
  UNION ALL
  SELECT DISTINCT device_clock_id, 'GPU', CASE backend WHEN 'cuda' THEN 'claimed' ELSE 'unknown' END
  FROM gpu_work
  ANTI JOIN run_clock USING (id)
)
SELECT * FROM segment CROSS JOIN step;
