-- question: Which rank or machine is late, and by which cause?
-- row: one trace that has GPU work; in each job, the one that kept the others waiting longest comes first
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
-- column job: a number for the traces that ran together, or that ran the same work on their own
-- column came_last (count): the collectives that it came last to; NULL where none could be matched on all its ranks
-- column skew_dur (ns): how long before it the first rank had come to those, in all
-- column missing_ranks (text): the job's ranks that no trace was given for; no rank is charged for what they may have
--   caused
-- minor: gpu, job, steps, collective_dur, own_dur, host, cause_dur
-- limit: with no matched collectives only durations are compared, and those cannot show a late arrival
-- limit: durations are means over the steps, so ranks that take turns at being late look alike in them
WITH own AS (
  SELECT *, compute_dur + copy_dur + launch_dur + host_dur AS own_dur FROM _step_time JOIN _job USING (trace)
),
arrived AS (
  SELECT trace, count(*) FILTER (is_blamed) AS came_last,
    coalesce(sum(last_ts - first_ts) FILTER (is_blamed), 0) AS skew_dur
  FROM _meeting
  WHERE is_joined AND is_whole AND NOT is_send
  GROUP BY trace
),
-- The lower median, so that of two traces the quicker sets the standard.
compared AS (
  SELECT *,
    own_dur - quantile_disc(own_dur, 0.5) OVER in_job AS late_dur,
    list_max([
      {'dur': compute_dur - quantile_disc(compute_dur, 0.5) OVER in_job, 'cause': 'compute'},
      {'dur': copy_dur - quantile_disc(copy_dur, 0.5) OVER in_job, 'cause': 'copy'},
      {'dur': launch_dur - quantile_disc(launch_dur, 0.5) OVER in_job, 'cause': 'launch'},
      {'dur': host_dur - quantile_disc(host_dur, 0.5) OVER in_job, 'cause': 'host'}
    ]) AS excess
  FROM own
  WINDOW in_job AS (PARTITION BY job)
  QUALIFY count(*) OVER () = 1 OR max(traces) OVER () > 1 OR error(
    'these traces are not one job: they differ in their work or their number of ranks, or a rank comes twice')
)
SELECT
  trace, rank, host, gpu, steps, own_dur, late_dur,
  CASE WHEN late_dur > 0 AND excess.dur > 0 THEN excess.cause END AS cause,
  CASE WHEN cause IS NOT NULL THEN excess.dur END AS cause_dur,
  collective_dur, job, came_last, skew_dur::BIGINT AS skew_dur, missing_ranks
FROM compared
LEFT JOIN arrived USING (trace)
ORDER BY traces = 1, job, skew_dur DESC NULLS LAST, late_dur DESC, rank, trace;
