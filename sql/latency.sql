-- question: How late did GPU work start after its launch, and why?
-- row: one stage name, most idle time first
-- needs: stages, launches
-- column stage_name (name): the work's name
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
-- limit: latencies overlap, so their sum is not time lost; `idle_dur` is
SELECT
  stage_name, count, min, quantiles[1] AS p50, quantiles[2] AS p95, quantiles[3] AS p99, max,
  host_call_dur / caused AS host_call,
  queued_dur / caused AS queued,
  sync_wait_dur / caused AS sync_wait,
  residual_dur / caused AS residual,
  idle_dur::BIGINT AS idle_dur
FROM (
  SELECT
    stage_name, count(*) AS count, min(latency) AS min, max(latency) AS max,
    quantile_disc(latency, [0.5, 0.95, 0.99]) AS quantiles,
    nullif(sum(greatest(latency, 0)), 0) AS caused,
    sum(host_call_dur) AS host_call_dur, sum(queued_dur) AS queued_dur,
    sum(sync_wait_dur) AS sync_wait_dur, sum(residual_dur) AS residual_dur,
    sum(idle_dur) AS idle_dur
  FROM launch_latency
  GROUP BY stage_name
)
ORDER BY idle_dur DESC, stage_name;
