-- question: Which work started much later than others of its name, and what held it up?
-- row: one stage, furthest above its name's median first
-- needs: stages, launches
-- param factor = 2: list latencies of at least this many times the median
-- param top = 20: list this many at most
-- column stage_name (name): the work's name
-- column latency (ns): from the start of its launch to its own
-- column p50 (ns): the median latency of that name
-- column cause: the largest part of the latency: host_call, queued, sync_wait or residual
-- column cause_dur (ns): that part
-- column blocker (name): what it last waited for: its launch or submit, a stage ahead of it, or a signal
-- column queue (name): its queue
-- column launch_ts: when it was launched
-- column stage_id: the stage, for `wait_chain`
-- column latency_min (ns): the least that the true latency can be, where the clocks leave a range
-- column latency_max (ns): the most that it can be
-- minor: queue, stage_id, p50, cause_dur
WITH usual AS (
  SELECT stage_name AS name, quantile_disc(latency, 0.5) AS p50 FROM _chosen_latency GROUP BY stage_name
),
outlier AS (
  SELECT *, greatest(host_call_dur, queued_dur, sync_wait_dur, residual_dur) AS cause_dur
  FROM _chosen_latency
  JOIN usual ON usual.name IS NOT DISTINCT FROM stage_name
  WHERE latency > greatest(p50, 0) AND latency >= $factor::DOUBLE * p50
  ORDER BY latency - p50 DESC, launch_ts, stage_ts
  LIMIT $top
)
SELECT
  stage_name, latency, p50,
  CASE cause_dur
    WHEN host_call_dur THEN 'host_call' WHEN queued_dur THEN 'queued' WHEN sync_wait_dur THEN 'sync_wait'
      ELSE 'residual'
  END AS cause,
  cause_dur, slice.name AS blocker, queue.label AS queue, launch_ts, stage_id,
  CASE WHEN latency_min IS DISTINCT FROM latency_max THEN latency_min END AS latency_min,
  CASE WHEN latency_min IS DISTINCT FROM latency_max THEN latency_max END AS latency_max
FROM outlier
LEFT JOIN slice ON slice.id = blocker_id
LEFT JOIN _queue AS queue ON queue.id = queue_id
ORDER BY latency - p50 DESC, launch_ts, stage_ts;
