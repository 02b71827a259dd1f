-- kind: concrete
-- effort: setting
-- when: _pattern.optimizer
-- assume slowdown = 1 (0.8 to 1.4): how much longer the fused step takes than its share of the passes over memory
-- summary if has_flag: The optimizer makes many passes over the parameters and their state. Use
--   torch.optim.{optimizer}(..., fused=True).
-- summary: The optimizer makes many passes over the parameters and their state. Fuse them with
--   torch.compile(optimizer.step).
-- evidence: {count:kernel} in the step of {optimizer} took {dur}; in one pass, {effect}
-- risk: changes rounding; all parameters must be on the GPU
-- next: operators --param by=annotation
--
-- Adam reads or writes a tensor of the parameters' size 19 times, and 7 times when fused; SGD with momentum 9 and 5
-- times. The host keeps its walk over the parameters, which is about half of its time with foreach, and a sixth in a
-- plain loop.
WITH kernel AS MATERIALIZED (
  SELECT
    id, mark_id, has_closure, bool_or(work = 'foreach') OVER same AS is_foreach,
    CASE WHEN optimizer <> 'SGD' THEN 7 / 19 WHEN bool_or(contains(op, 'mul')) OVER same THEN 5 / 9 END AS kept
  FROM _optimizer_kernel
  WHERE optimizer IS NOT NULL
  WINDOW same AS (PARTITION BY mark_id)
  QUALIFY kept IS NOT NULL OR NOT is_foreach
)
SELECT 'resize' AS edit, id, coalesce($slowdown * kept, 1) AS scale FROM kernel
UNION ALL
SELECT DISTINCT 'scale_host', mark_id, $slowdown * CASE WHEN is_foreach THEN 1 / 2 ELSE 1 / 6 END
FROM kernel
WHERE NOT has_closure
UNION ALL BY NAME
-- Where the optimizer's step is not marked, Adam is known by its last kernel.
SELECT 'resize' AS edit, site_id, $slowdown * 7 / 19 AS scale
FROM _kernel_site
WHERE work = 'foreach' AND NOT EXISTS (SELECT 1 FROM _site WHERE prefix(name, 'Optimizer.step#'))
QUALIFY bool_or(contains(name, 'PointwiseOpScalarListFunctor')) OVER ();

SELECT
  coalesce(mode(optimizer), 'Adam') AS optimizer,
  coalesce(mode(optimizer) IN ('Adam', 'AdamW', 'SGD'), true) AS has_flag
FROM _optimizer_kernel;
