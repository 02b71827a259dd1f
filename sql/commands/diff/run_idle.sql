-- The part of a run in which none of its GPU work ran. It takes lengths only, so no clock offset can change it.
WITH ordered AS (
  SELECT run_id, ts, ts + dur AS end_ts,
    max(ts + dur) OVER (PARTITION BY run_id ORDER BY ts,
      id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_ts
  FROM run_stage
),
busy AS (
  SELECT run_id, sum(greatest(end_ts - greatest(ts, covered_ts), 0)) AS dur, max(end_ts) - min(ts) AS span
  FROM ordered
  GROUP BY run_id
)
SELECT run.id AS run_id, greatest(run.dur, busy.span) - coalesce(busy.dur, 0) AS value
FROM run
LEFT JOIN busy ON busy.run_id = run.id;
