-- question: How short are the window's kernels or passes?
-- row: the only one, if there are ten or more
SELECT
  count(*) AS kernels, quantile_disc(dur, 0.5) AS median_dur, count(*) FILTER (dur < 10000) AS tiny_kernels,
  (sum(dur) FILTER (dur < 10000))::BIGINT AS tiny_dur, tiny_kernels >= greatest(50, 0.5 * kernels) AS is_tiny
FROM _chosen_work
WHERE dur >= 0 AND kind NOT IN ('copy', 'fill')
HAVING kernels >= 10
