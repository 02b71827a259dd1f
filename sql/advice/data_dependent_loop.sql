-- fix: vectorize
-- kind: concrete
-- effort: rework
-- when: _pattern.loop
-- assume turns_left = 2 (1 to 8): how many of the loop's turns the vectorised code takes as long as
-- summary: A Python loop takes its shapes or branches from values on the GPU, so each turn waits, and no graph can hold
--   it. Vectorise it: compute all items at once with masks or torch.where, and read the result once. For non-maximum
--   suppression there is torchvision.ops.nms.
-- evidence: a loop of {turns:turn} in each {unit}, with only tiny kernels, waits for the GPU in {caller_name};
--   vectorised, {effect}
-- risk: all items at once take more memory, and a turn that needs the one before it must move to the host
-- next: host_blocking
WITH part AS (
  SELECT 'drop_wait' AS edit, id, NULL AS dependency_id, ts FROM _held_wait
  UNION ALL
  SELECT unnest(['resize', 'hurry']), id, NULL, launch_ts FROM _sited_stage
  UNION ALL
  SELECT 'scale_host', NULL, id, ts FROM _dependency WHERE kind = 'host'
)
SELECT edit, id, dependency_id, least($turns_left / turns, 1) AS scale
FROM part
ASOF JOIN _loop_turn AS turn ON turn.ts <= part.ts
WHERE part.ts < end_ts;

SELECT quantile_disc(turns, 0.5) + 1 AS turns, mode(caller) AS caller_name FROM _loop_turn;
