-- kind: concrete
-- effort: setting
-- when: _pattern.recompute
-- assume kept = 0 (0 to 0.15): the share of that time that comes back, as for keeping the activations
-- summary: The backward pass runs the forward pass again, for activation checkpointing. If the memory is there, call those
--   blocks without torch.utils.checkpoint, or checkpoint fewer of them.
-- evidence: {count:kernel} of the forward pass ran again and took {dur}; without them, {effect}
-- risk if held_bytes: holds about {held_bytes} more
-- risk: holds those blocks' activations in memory
-- next: memory
SELECT part.*
FROM (
  SELECT unnest([
    {'edit': 'resize', 'id': stage.id, 'scale': $kept}, {'edit': 'scale_host', 'id': operator_id, 'scale': $kept}
  ]) AS part
  FROM _sited_stage AS stage
  ASOF JOIN _recomputed AS again ON again.utid = stage.utid AND again.ts <= launch_ts
  WHERE launch_ts < end_ts
)
WHERE part.id IS NOT NULL;

-- Most operators keep their largest input for the backward pass.
SELECT sum(bytes) AS held_bytes
FROM (
  SELECT DISTINCT operator_id, elements * width AS bytes
  FROM _kernel AS kernel
  ASOF JOIN _recomputed AS again ON again.utid = kernel.utid AND again.ts <= launch_ts
  JOIN _shape USING (shape_id)
  WHERE launch_ts < end_ts AND launch_ts BETWEEN $step_ts AND $step_end_ts AND work <> 'cast'
);
