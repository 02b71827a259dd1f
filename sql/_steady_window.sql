-- question: In which part of the window does the program run as it usually does?
-- row: one stretch: a run, step or frame, unless it is a slow first one; all of the window if there is none
WITH iteration AS (
  SELECT 0 AS lane, greatest(run.ts, _window.ts) AS ts, least(run.end_ts, _window.end_ts) AS end_ts, is_slow_first
  FROM _series AS run
  JOIN _window ON run.ts < _window.end_ts AND run.end_ts > _window.ts
  WHERE is_iteration
),
steady AS (
  SELECT * FROM iteration WHERE NOT is_slow_first
)
SELECT ts, end_ts FROM _union_of('steady')
UNION ALL
SELECT ts, end_ts FROM _window WHERE NOT EXISTS (SELECT 1 FROM steady)
