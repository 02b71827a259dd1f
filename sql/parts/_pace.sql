-- question: How long is the usual step, and for how much of it is the GPU busy, or idle with work handed over?
-- row: the only one, if there are steps. Times are medians, and `ts` and `end_ts` are those of the median step.
-- native: gather
WITH step AS MATERIALIZED (
  SELECT * FROM _step SEMI JOIN _chosen_step USING (number)
),
usual AS (
  SELECT
    count(*) AS steps, quantile_disc(dur, 0.5) AS dur, quantile_disc(busy_dur, 0.5) AS busy_dur,
    quantile_disc(late_dur, 0.5) AS late_dur, TRY_CAST(sum(late_dur) AS BIGINT) AS all_late_dur
  FROM step
)
SELECT
  usual.*, example.ts, example.end_ts, usual.busy_dur >= 0.7 * usual.dur AS is_gpu_bound, refresh.dur AS refresh_dur,
  coalesce(is_paced AND usual.dur <= 1.05 * refresh.dur, false) AS meets_refresh, refresh.is_timer,
  EXISTS (SELECT 1 FROM step WHERE number > 1 AND _is_hitch(step.dur, usual.dur)) AS has_hitch
FROM usual
JOIN step AS example ON example.dur = usual.dur
CROSS JOIN _refresh AS refresh
CROSS JOIN _terms
ORDER BY example.ts
LIMIT 1
