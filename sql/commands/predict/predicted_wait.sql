-- The waits that still hold. One whose signal now ends after the waiter goes on was removed by the fix.
SELECT
  signal_id, wait_id, via_id, primitive, direction, method, evidence,
  CASE direction WHEN 'gpu_to_host' THEN waiter.ts WHEN 'host_to_gpu' THEN signal.ts END AS host_ts,
  CASE direction WHEN 'gpu_to_host' THEN waiter.dur WHEN 'host_to_gpu' THEN signal.dur END AS host_dur
FROM sync_edge
JOIN moved_slice AS waiter ON waiter.id = wait_id
LEFT JOIN moved_slice AS signal ON signal.id = signal_id
WHERE coalesce(signal.ts + signal.dur <= waiter.ts + CASE direction WHEN 'gpu_to_host' THEN waiter.dur ELSE 0 END, true)
