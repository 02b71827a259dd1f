-- kind: concrete
-- effort: setting
-- when: _pattern.recompute
-- assume others = 1 (0.93 to 1.03): how long the other kernels then take, with other clocks and caches
-- summary: The backward pass runs the forward pass again, for activation checkpointing. If the memory is there, call
--   those blocks without torch.utils.checkpoint, or checkpoint fewer of them.
-- evidence: {count:kernel} of the forward pass ran again and took {dur}; without them, {effect}
-- risk if held_bytes: holds about {held_bytes} more
-- risk: holds those blocks' activations in memory
-- next: memory
WITH stage AS MATERIALIZED (
  SELECT stage.id, operator_id, coalesce(launch_ts < end_ts, false) AS is_again
  FROM _sited_stage AS stage
  ASOF LEFT JOIN _recomputed AS again ON again.utid = stage.utid AND again.ts <= launch_ts
)
SELECT unnest(['resize', 'hurry']) AS edit, id, 0 AS scale, NULL AS subject_id FROM stage WHERE is_again
UNION ALL
SELECT 'scale_host', operator_id, 0, NULL FROM stage WHERE is_again AND operator_id IS NOT NULL
UNION ALL
SELECT 'resize', id, $others, id FROM stage WHERE NOT is_again AND $others <> 1;

-- Most operators keep their largest input for the backward pass.
SELECT sum(bytes) AS held_bytes
FROM (
  SELECT DISTINCT operator_id, elements * width AS bytes
  FROM _kernel AS kernel
  ASOF JOIN _recomputed AS again ON again.utid = kernel.utid AND again.ts <= launch_ts
  JOIN _shape USING (shape_id)
  WHERE launch_ts < end_ts AND launch_ts BETWEEN $step_ts AND $step_end_ts AND work <> 'cast'
);
