-- question: What fills a step of this trace?
-- row: the trace, if it has GPU work; each moment is charged to the first part below that covers it
-- needs: stages
-- param collective = NULL: a regular expression for the names of work that waits for other ranks, in place of tpext's
--   rule
-- column rank: its rank in a distributed job
-- column host: its machine
-- column gpu: its GPU
-- column steps (count): the steps, frames or runs that the times are divided by; 1 if it marks none
-- column compute_dur (ns): a kernel or pass ran
-- column copy_dur (ns): a copy or fill ran
-- column collective_dur (ns): a collective ran
-- column launch_dur (ns): work had been asked for, and none ran
-- column host_dur (ns): the host had asked for nothing
WITH step AS (
  SELECT ts, ts + greatest(dur, 0) AS end_ts
  FROM phase
  WHERE kind IN ('step', 'frame', 'run')
  QUALIFY dense_rank() OVER (ORDER BY list_position(['step', 'frame', 'run'], kind)) = 1
),
span AS (
  SELECT ts, ts + dur AS end_ts, CASE
    WHEN coalesce(regexp_matches(name, $collective::VARCHAR), name IN (SELECT name FROM _communication_name))
      THEN 'collective'
    WHEN kind IN ('copy', 'fill') THEN 'copy'
    ELSE 'compute'
  END AS part
  FROM gpu_render_stage
  WHERE dur >= 0
  UNION ALL
  SELECT launch_ts, stage_ts, 'launch' FROM launch_latency WHERE latency > 0
  UNION ALL
  SELECT ts, end_ts, 'host' FROM step
),
change AS (
  SELECT ts, part, 1 AS opened FROM span
  UNION ALL
  SELECT end_ts, part, -1 FROM span
),
-- The time from each change to the next. What comes before the first step is warm-up.
piece AS (
  SELECT ts, lead(ts) OVER timeline - ts AS dur, CASE
    WHEN sum(opened * (part = 'compute')::INTEGER) OVER timeline > 0 THEN 'compute'
    WHEN sum(opened * (part = 'copy')::INTEGER) OVER timeline > 0 THEN 'copy'
    WHEN sum(opened * (part = 'collective')::INTEGER) OVER timeline > 0 THEN 'collective'
    WHEN sum(opened * (part = 'launch')::INTEGER) OVER timeline > 0 THEN 'launch'
    ELSE 'host'
  END AS charged
  FROM change
  WINDOW timeline AS (ORDER BY ts)
  QUALIFY ts >= coalesce((SELECT min(ts) FROM step), ts)
),
total AS (
  SELECT
    steps,
    (coalesce(sum(dur) FILTER (charged = 'compute'), 0) // steps)::BIGINT AS compute_dur,
    (coalesce(sum(dur) FILTER (charged = 'copy'), 0) // steps)::BIGINT AS copy_dur,
    (coalesce(sum(dur) FILTER (charged = 'collective'), 0) // steps)::BIGINT AS collective_dur,
    (coalesce(sum(dur) FILTER (charged = 'launch'), 0) // steps)::BIGINT AS launch_dur,
    (coalesce(sum(dur) FILTER (charged = 'host'), 0) // steps)::BIGINT AS host_dur
  FROM piece
  CROSS JOIN (SELECT greatest(count(*), 1) AS steps FROM step)
  GROUP BY steps
)
SELECT rank, host, gpu, total.*
FROM total
LEFT JOIN trace_info ON true
WHERE EXISTS (SELECT 1 FROM gpu_render_stage);
