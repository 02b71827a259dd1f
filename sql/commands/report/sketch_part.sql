-- What a predicted timeline draws: the stages that a step launched, in runs of `count` neighbours with their `ids`; and,
-- with a count of 0, the longest of the host's waits and outermost slices. One that fills the step tells nothing of it.
-- param most: about how many runs
WITH step AS MATERIALIZED (FROM sketch_step),
stage AS (
  SELECT
    own.id, queue_id, own.ts, dur, site_id,
    (row_number() OVER (PARTITION BY queue_id ORDER BY own.ts, own.id) - 1) // (stages // $most + 1) AS run
  FROM _sited_stage AS own
  CROSS JOIN step
  WHERE launch_ts >= step.ts AND launch_ts < greatest(step.end_ts, step.ts + 1)
),
main_thread AS (
  SELECT utid FROM _thread_lane WHERE lane IN (SELECT lane FROM _thread_lane WHERE is_main)
),
outermost AS (
  SELECT span.id, site_id, span.ts, span.end_ts
  FROM _sited_span AS span
  SEMI JOIN main_thread USING (utid)
  CROSS JOIN step
  WHERE span.ts >= step.ts AND span.end_ts <= step.end_ts AND span.end_ts - span.ts < 0.95 * (step.end_ts - step.ts)
  QUALIFY coalesce(span.end_ts > max(span.end_ts) OVER (
    ORDER BY span.ts, span.end_ts DESC, span.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
),
host AS (
  SELECT id, name, ts, end_ts, false AS is_wait FROM outermost JOIN _site USING (site_id)
  UNION ALL
  SELECT id, wait.name, wait.ts, wait.end_ts, true
  FROM _host_call AS wait
  SEMI JOIN main_thread USING (utid)
  CROSS JOIN step
  WHERE is_wait AND wait.ts >= step.ts AND wait.ts < step.end_ts
)
SELECT
  coalesce(min(queue.label), 'queue') AS row, min(site.name) AS name, count(*) AS count,
  string_agg(stage.id::VARCHAR, ',') AS ids, min(stage.ts) AS ts, max(stage.ts + stage.dur) AS end_ts, false AS is_wait
FROM stage
JOIN _site AS site USING (site_id)
LEFT JOIN _queue AS queue ON queue.id = stage.queue_id
GROUP BY stage.queue_id, run
UNION ALL
SELECT 'host', name, 0, NULL, ts, end_ts, is_wait
FROM host
QUALIFY row_number() OVER (PARTITION BY id ORDER BY is_wait DESC) = 1
  AND row_number() OVER (ORDER BY end_ts - ts DESC, id, is_wait DESC) <= $most;
