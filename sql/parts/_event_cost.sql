-- question: What did the profiler add to each recorded host event?
-- row: the only one: the least cost at which the median step is `real_step`, or comes as near to it as any
-- param real_step = NULL: the length of a step without the profiler; predictions are then for the program as it really
--   runs
-- if $real_step
WITH replayed AS (
  SELECT * FROM _cost_trial
),
trial AS (
  SELECT scenario AS cost, quantile_disc(dur, 0.5) AS dur
  FROM _lengths_in('replayed')
  JOIN _chosen_step USING (number)
  GROUP BY scenario
),
aimed AS (
  SELECT *, lag(cost) OVER by_cost AS lower_cost, lag(dur) OVER by_cost AS longer_dur,
    greatest(CASE WHEN $real_step::BIGINT > 0 THEN $real_step::BIGINT
      ELSE error('real_step must be a length of time, such as 4.6ms') END, 1.005 * min(dur) OVER ()) AS aim
  FROM trial
  WINDOW by_cost AS (ORDER BY cost)
)
SELECT coalesce(arg_min_null(lower_cost + (cost - lower_cost) * (longer_dur - aim) / (longer_dur - dur), cost),
  0)::BIGINT AS cost
FROM aimed
WHERE dur <= aim
-- else
SELECT 0::BIGINT AS cost
-- end
