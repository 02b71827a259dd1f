-- question: Which rank do the others wait for?
-- row: that rank, unless they take turns, so that none is to blame
WITH total AS (
  SELECT
    count(*) AS collectives, count(*) FILTER (is_worst) AS late, min(last_rank) FILTER (is_worst) AS late_rank,
    sum(skew) AS all_skew, sum(skew) FILTER (is_worst) AS late_skew, bool_or(is_worst AND is_last) AS is_own,
    arg_max({'ts': ts, 'end_ts': ts + dur}, (skew, id)) FILTER (is_worst) AS worst
  FROM _own_arrival
  JOIN _chosen_work ON id = stage
)
SELECT *, format('{} comes last to {} of {}, and so causes {} of the {} by which arrivals differ', late_rank, late,
  _counted(collectives, 'collective'), _duration_text(late_skew), _duration_text(all_skew)) AS lateness
FROM total
WHERE late_skew >= 0.5 * all_skew
