-- A run's length, and the part of it in which none of its GPU work ran. A host that runs ahead leaves a run's mark long
-- before its work is done, so a run lasts at least as long as that work, from when the run before had finished its own.
-- Only lengths on one clock are taken, so no offset between the host's and the GPU's can change them.
WITH ordered AS (
  SELECT run_id, ts, ts + dur AS end_ts,
    max(ts + dur) OVER (PARTITION BY run_id ORDER BY ts,
      id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_ts
  FROM run_stage
),
busy AS (
  SELECT
    run_id, sum(greatest(end_ts - greatest(ts, covered_ts), 0)) AS dur, min(ts) AS first_ts, max(end_ts) AS last_ts
  FROM ordered
  GROUP BY run_id
)
SELECT
  run.id AS run_id,
  greatest(run.dur, last_ts - greatest(first_ts, lag(last_ts) OVER (ORDER BY run.ts, run.id))) AS length,
  greatest(length - coalesce(busy.dur, 0), 0) AS idle
FROM run
LEFT JOIN busy ON busy.run_id = run.id;
