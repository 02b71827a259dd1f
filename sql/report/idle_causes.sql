-- question: For how long did each queue stand idle between its stages, and why?
-- row: one queue, most idle first
-- needs: stages
SELECT
  queue,
  sum(host_dur)::BIGINT AS host,
  sum(host_call_dur)::BIGINT AS host_call,
  sum(sync_wait_dur)::BIGINT AS sync_wait,
  sum(residual_dur)::BIGINT AS residual,
  sum(dur - coalesce(host_dur + host_call_dur + sync_wait_dur + residual_dur, 0))::BIGINT AS unknown
FROM idle_gaps
GROUP BY queue
ORDER BY sum(dur) DESC, queue;
