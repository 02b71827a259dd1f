-- question: In which part of the window does the program run as it usually does?
-- row: one stretch: a run, step or frame, unless it is a slow first one; all of the window if there is none
WITH iteration AS (
  SELECT 0 AS lane, ts, end_ts FROM _series WHERE is_iteration AND NOT is_slow_first AND dur > 0
),
span AS (
  SELECT * FROM _window
),
steady AS (
  SELECT * FROM _cut_to('iteration', 'span')
)
SELECT ts, end_ts FROM _union_of('steady')
UNION ALL
SELECT ts, end_ts FROM _window WHERE NOT EXISTS (SELECT 1 FROM steady)
