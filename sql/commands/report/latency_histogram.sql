-- question: How are launch latencies distributed, and what is the largest cause of each?
-- row: the latencies in one range with one largest cause; there are ten ranges to a power of ten
-- needs: stages, launches
-- column bin: the range starts at 10^(bin / 10) ns; the first, 20, starts at 0
-- limit: a negative latency is a clock fault and is left out
SELECT
  floor(log10(greatest(latency, 100)) * 10)::BIGINT AS bin,
  CASE greatest(host_call_dur, queued_dur, sync_wait_dur, residual_dur)
    WHEN host_call_dur THEN 'host_call' WHEN queued_dur THEN 'queued' WHEN sync_wait_dur THEN 'sync_wait'
      ELSE 'residual'
  END AS cause,
  count(*) AS count
FROM launch_latency
WHERE latency >= 0
GROUP BY ALL
ORDER BY bin, cause;
