-- question: How long is the usual step, and for how much of it is the GPU busy, or idle with work handed over?
-- row: the only one. Times are medians, and `ts` and `end_ts` are those of the median step.
WITH span AS (
  SELECT * FROM _traced_step
),
unexplained AS (
  SELECT 0 AS lane, greatest(ts, ready_ts) AS ts, end_ts FROM _gpu_gap WHERE ready_ts < end_ts
),
late AS (
  SELECT * FROM _union_of('unexplained')
),
step AS (
  SELECT span.*, waiting.dur AS late_dur FROM span JOIN _covered('span', 'late') AS waiting USING (id)
),
usual AS (
  SELECT
    count(*) AS steps, quantile_disc(dur, 0.5) AS dur, quantile_disc(busy_dur, 0.5) AS busy_dur,
    quantile_disc(late_dur, 0.5) AS late_dur, sum(late_dur) AS all_late_dur
  FROM step
  HAVING steps > 0
)
SELECT
  usual.*, example.ts, example.end_ts, usual.busy_dur >= 0.7 * usual.dur AS is_gpu_bound,
  coalesce(is_paced AND usual.dur <= 1.05 * refresh.dur, false) AS meets_refresh
FROM usual
JOIN step AS example ON example.dur = usual.dur
CROSS JOIN _refresh AS refresh
CROSS JOIN _terms
ORDER BY example.ts
LIMIT 1
