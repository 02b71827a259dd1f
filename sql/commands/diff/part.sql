-- Each amount that a run spends, and on what. `low` and `high` are what the clocks allow, and NULL if they set no
-- bound.
WITH blocking AS (
  SELECT run_id, self_dur, concat_ws(' in ', name, caller) AS name
  FROM run_call
  LEFT JOIN _wait_caller USING (id)
  WHERE is_wait AND NOT is_phase
),
exact AS (
  SELECT run_id, 'gpu_time' AS measure, 'stage' AS subject, name, dur AS value FROM run_stage
  UNION ALL SELECT run_id, 'gpu_time', 'operator', op, dur FROM run_stage WHERE op IS NOT NULL
  UNION ALL SELECT run_id, 'stages', 'stage', name, 1 FROM run_stage
  UNION ALL SELECT run_id, 'stages', 'operator', op, 1 FROM run_stage WHERE op IS NOT NULL
  UNION ALL SELECT run_id, 'blocked', 'call', name, self_dur FROM blocking
  UNION ALL SELECT run_id, 'syncs', 'call', name, 1 FROM blocking
  UNION ALL
  SELECT run_id, 'host_time', 'call', CASE WHEN is_phase THEN '(between calls)' ELSE name END, self_dur
  FROM run_call
  WHERE is_phase OR NOT is_wait
  UNION ALL
  SELECT run.id, 'allocated', 'buffer', coalesce(op, label), size
  FROM gpu_buffer
  ASOF JOIN run ON run.ts <= create_ts
  WHERE create_ts <= run.ts + run.dur
)
SELECT *, value AS low, value AS high FROM exact
UNION ALL
SELECT
  run_id, 'stall', 'stage', name, stall_dur,
  CASE
    WHEN latency IS NULL THEN stall_dur
    WHEN latency_min IS NOT NULL THEN greatest(stall_dur + latency_min - latency, 0)
  END,
  CASE WHEN latency IS NULL THEN stall_dur ELSE stall_dur + latency_max - latency END
FROM run_stage
JOIN sync_edge ON wait_id = run_stage.id
WHERE is_binding AND stall_dur IS NOT NULL;
