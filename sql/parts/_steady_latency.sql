-- question: What are the totals of the work that was launched in the steady window?
-- row: the only one. A tiny stage runs for less than 10 us.
SELECT
  count(*) AS stages,
  quantile_disc(stage_dur, 0.5) AS median_dur,
  quantile_disc(latency, 0.5) AS median_latency,
  sum(latency) FILTER (latency > 0) AS latency,
  sum(queued_dur) AS queued_dur,
  count(*) FILTER (stage_dur BETWEEN 0 AND 9999) AS tiny_stages,
  sum(stage_dur) FILTER (stage_dur BETWEEN 0 AND 9999) AS tiny_dur,
  bool_or(latency_min IS DISTINCT FROM latency_max) AS has_range
FROM launch_latency
ASOF JOIN _steady_window AS span ON span.ts <= launch_ts
WHERE launch_ts < span.end_ts
