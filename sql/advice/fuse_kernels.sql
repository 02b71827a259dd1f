-- kind: concrete
-- effort: edit
-- when: _pattern.arithmetic
-- assume passes = 1.25 (0.6 to 2.5): how many times as long as the longest of a run its fused kernel takes
-- summary if is_pytorch: Runs of pointwise kernels each read and write whole tensors. Fuse them with torch.compile on
--   the module, as in block.compile(), or use a built-in such as F.gelu, F.silu or F.rms_norm.
-- summary: Runs of pointwise kernels each read and write whole tensors. Fuse each run into one kernel.
-- evidence: {count:kernel} in runs of three or more took {dur}; with one pass over memory for each run, {effect}
-- risk: changes rounding; the first steps compile, and so do those with new shapes
-- next: efficiency
--
-- A run is pointwise kernels, sums and casts that follow each other in a step, on tensors of one size. Fused, it reads
-- its inputs and writes its output once, as its longest kernel does; a run of over twelve kernels has more of
-- both. A run needs three kernels, of two kinds that compute, since kernels of one kind work on different tensors.
WITH numbered AS (
  SELECT
    kernel.*, number, count(CASE WHEN work IS NULL OR work NOT IN ('arithmetic', 'cast') THEN 1 END)
      OVER (PARTITION BY queue_id ORDER BY kernel.ts, kernel.id) AS breaks
  FROM _kernel AS kernel
  ASOF LEFT JOIN _iteration AS step ON step.ts <= launch_ts
),
kernel AS (
  SELECT
    id, kernel.dur, name, hash(queue_id, number, utid, breaks, elements) AS run,
    kernel.work = 'arithmetic' AND kernel.dur >= greatest(max(kernel.dur) OVER (PARTITION BY run) / 8, 5000) AS computes
  FROM numbered AS kernel
  JOIN _shape USING (shape_id)
  JOIN _kernel_site USING (site_id)
  ANTI JOIN (SELECT id FROM _attention_kernel WHERE is_core) AS attention USING (id)
  ANTI JOIN _optimizer_kernel USING (id)
  WHERE kernel.work IN ('arithmetic', 'cast')
)
SELECT
  'resize' AS edit, id,
  least($passes * greatest(count(CASE WHEN computes THEN 1 END) OVER same / 12, 1) * max(dur) OVER same
    / sum(dur) OVER same, 1)
    AS scale
FROM kernel
WINDOW same AS (PARTITION BY run)
QUALIFY count(CASE WHEN computes THEN 1 END) OVER same >= 3
  AND min(CASE WHEN computes THEN name END) OVER same <> max(CASE WHEN computes THEN name END) OVER same
