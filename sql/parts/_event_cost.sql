-- question: What did the profiler add to each recorded host event?
-- row: the only one. With a real step, the least cost at which the median step is that long, or comes as near to it as
--   any; else the estimate.
-- native: gather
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
    greatest((SELECT real_step FROM _real_step), 1.005 * min(dur) OVER ()) AS aim
  FROM trial
  WINDOW by_cost AS (ORDER BY cost)
)
SELECT real_step, is_removed, CASE
  WHEN real_step IS NOT NULL THEN (
    SELECT coalesce(arg_min_null(lower_cost + (cost - lower_cost) * (longer_dur - aim) / (longer_dur - dur), cost), 0)
    FROM aimed WHERE dur <= aim)
  WHEN is_removed THEN (SELECT cost FROM _estimated_cost)
  ELSE 0
END::BIGINT AS cost
FROM _real_step
