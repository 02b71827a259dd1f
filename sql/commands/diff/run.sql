-- The runs, steps or frames that are compared: all finished ones after the warm-up, and at least the last.
-- A trace without any is one run.
WITH marked AS (
  SELECT id, kind, ts, dur, row_number() OVER (ORDER BY ts, id) AS number, count(*) OVER () AS total
  FROM phase
  WHERE id IN (SELECT id FROM _memory_run) AND dur >= 0
)
SELECT id, kind, ts, dur, total FROM marked WHERE number > least($warmup, total - 1)
UNION ALL
SELECT -1, 'trace', start_ts, end_ts - start_ts, 1 FROM trace_bounds WHERE NOT EXISTS (SELECT 1 FROM marked);
