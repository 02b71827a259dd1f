-- question: Which rank or machine is late, and by which cause?
-- row: one trace that has GPU work, latest first
-- needs: stages
-- column trace (text): the trace
-- column rank: its rank in a distributed job
-- column host (name): its machine
-- column gpu (name): its GPU
-- column steps (count): the steps, frames or runs that the times are divided by; 1 if it marks none
-- column own_dur (ns): the time of a step, less the time in which only a collective ran
-- column late_dur (ns): how much longer that is than in the median trace
-- column cause: the part of it that exceeds its own median most: compute, copy, launch (work was asked for and
--   none ran) or host (nothing was asked for); NULL unless the trace is late
-- column cause_dur (ns): that excess
-- column collective_dur (ns): the time in which only a collective ran, which is mostly waiting for the latest rank
-- limit: the traces should be of the same work; they need no common clock, as only durations are compared
-- limit: times are means over the steps, so ranks that take turns at being late look alike
WITH own AS (
  SELECT *, compute_dur + copy_dur + launch_dur + host_dur AS own_dur FROM _step_time
),
-- The lower median, so that of two traces the quicker sets the standard.
compared AS (
  SELECT *,
    own_dur - quantile_disc(own_dur, 0.5) OVER () AS late_dur,
    list_max([
      {'dur': compute_dur - quantile_disc(compute_dur, 0.5) OVER (), 'cause': 'compute'},
      {'dur': copy_dur - quantile_disc(copy_dur, 0.5) OVER (), 'cause': 'copy'},
      {'dur': launch_dur - quantile_disc(launch_dur, 0.5) OVER (), 'cause': 'launch'},
      {'dur': host_dur - quantile_disc(host_dur, 0.5) OVER (), 'cause': 'host'}
    ]) AS excess
  FROM own
)
SELECT
  trace, rank, host, gpu, steps, own_dur, late_dur,
  CASE WHEN late_dur > 0 AND excess.dur > 0 THEN excess.cause END AS cause,
  CASE WHEN cause IS NOT NULL THEN excess.dur END AS cause_dur,
  collective_dur
FROM compared
ORDER BY late_dur DESC, rank, trace;
