-- question: For how long did each queue stand idle between its stages, and why?
-- row: one queue, most idle first
-- needs: stages
SELECT
  queue,
  TRY_CAST(sum(host_dur) AS BIGINT) AS host,
  TRY_CAST(sum(host_call_dur) AS BIGINT) AS host_call,
  TRY_CAST(sum(sync_wait_dur) AS BIGINT) AS sync_wait,
  TRY_CAST(sum(residual_dur) AS BIGINT) AS residual,
  TRY_CAST(sum(dur - coalesce(host_dur + host_call_dur + sync_wait_dur + residual_dur, 0)) AS BIGINT) AS unknown
FROM idle_gaps
GROUP BY queue
ORDER BY sum(dur) DESC, queue;
