-- question: How late did GPU work start after its launch, and why?
-- row: one stage name, operator, queue or phase, most idle time first
-- needs: stages, launches
-- param by (name|op|queue|phase) = 'name': what to group by
-- column stage_name (name): the work's name; `by` makes this column `op`, `queue` or `phase`
-- column count (count): stages with a launch
-- column min (ns): the least latency
-- column p50 (ns): the median
-- column p95 (ns): the 95th percentile
-- column p99 (ns): the 99th percentile
-- column max (ns): the greatest latency
-- column host_call (share): the share of latency before the host had handed the work over
-- column queued (share): the share behind earlier work on the same queue
-- column sync_wait (share): the share waiting for a signal
-- column residual (share): the rest: driver, scheduler, hardware, and what the source does not record
-- column idle_dur (ns): how long the queue stood empty with this work asked for
-- column p50_min (ns): the least that the true median can be, where the clocks leave a range
-- column p50_max (ns): the most that it can be
-- minor: idle_dur, min, max, p99, host_call
-- limit: a launch counts in every phase that it lies in
-- limit: latencies overlap, so their sum is not time lost; `idle_dur` is
WITH keyed AS (
  -- if $by = name
  SELECT stage_name AS key, * FROM _chosen_latency
  -- end
  -- if $by = op
  SELECT op AS key, * FROM _chosen_latency
  -- end
  -- if $by = queue
  SELECT queue.label AS key, * FROM _chosen_latency LEFT JOIN _queue AS queue ON queue.id = queue_id
  -- end
  -- if $by = phase
  WITH span AS (SELECT id, ts, CASE dur WHEN -1 THEN _latest() ELSE ts + dur END AS end_ts FROM phase),
  launched AS (SELECT *, launch_ts AS ts FROM _chosen_latency)
  SELECT phase.name AS key, placed.* FROM _points_in('launched', 'span') AS placed LEFT JOIN phase ON phase.id = span_id
  -- end
),
total AS (
  SELECT
    key, count(*) AS count, min(latency) AS min, max(latency) AS max,
    quantile_disc(latency, [0.5, 0.95, 0.99]) AS quantiles,
    nullif(sum(greatest(latency, 0)), 0) AS caused,
    sum(host_call_dur) AS host_call_dur, sum(queued_dur) AS queued_dur,
    sum(sync_wait_dur) AS sync_wait_dur, sum(residual_dur) AS residual_dur,
    sum(idle_dur) AS idle_dur,
    quantile_disc(CASE WHEN latency_min IS DISTINCT FROM latency_max THEN latency_min END, 0.5) AS p50_min,
    quantile_disc(CASE WHEN latency_min IS DISTINCT FROM latency_max THEN latency_max END, 0.5) AS p50_max
  FROM keyed
  GROUP BY key
)
SELECT
  -- if $by = name
  key AS stage_name,
  -- end
  -- if $by = op
  key AS op,
  -- end
  -- if $by = queue
  key AS queue,
  -- end
  -- if $by = phase
  key AS phase,
  -- end
  count, min, quantiles[1] AS p50, quantiles[2] AS p95, quantiles[3] AS p99, max,
  host_call_dur / caused AS host_call,
  queued_dur / caused AS queued,
  sync_wait_dur / caused AS sync_wait,
  residual_dur / caused AS residual,
  TRY_CAST(idle_dur AS BIGINT) AS idle_dur,
  p50_min, p50_max
FROM total
ORDER BY idle_dur DESC, key;
