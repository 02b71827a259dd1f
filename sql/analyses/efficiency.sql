-- question: How near does each operator come to what this GPU can do?
-- row: one operator and shape, most time above its floor first
-- needs: stages, launches
-- column op (name): the operator; for work outside any, the kernel
-- column shape (name): the dimensions of its inputs
-- column type: of its main operand, in the producer's words; tf32 where the kernel's name says so
-- column calls (count): how often it ran
-- column dur (ns): the total time of its kernels
-- column floor_dur (ns): that time at the rates that good kernels reach, and at most `dur`
-- column efficiency (share): `floor_dur / dur`
-- column bound: compute or memory, whichever takes longer at those rates; latency, if both take under 2 us
-- column flops: the operations of one call, for a matrix product, a convolution or attention
-- column bytes (bytes): the least that one call must read and write
-- column tflops: its rate, in 10^12 operations a second
-- column peak_tflops: the GPU's peak for its type
-- column bytes_per_s (bytes_per_s): `bytes` over its time
-- column peak_bytes_per_s (bytes_per_s): the GPU's peak
-- column basis (text): where the peaks come from, or why there is no floor
-- minor: peak_bytes_per_s, peak_tflops, flops, bytes, bytes_per_s, tflops
-- limit: the floor is that of the operators as they are written; fusing them, or a narrower type, lowers it
-- limit: a tensor that is expanded, or stays in the cache, counts in full
WITH used AS (
  SELECT shape_id, count(DISTINCT coalesce(operator_id, id)) AS calls, sum(kernel.dur) AS dur, min(name) AS name
  FROM _kernel AS kernel
  JOIN _kernel_site USING (site_id)
  ASOF JOIN _window ON _window.ts <= launch_ts
  WHERE launch_ts < _window.end_ts
  GROUP BY shape_id
),
total AS (
  SELECT
    coalesce(op, name) AS op, regexp_replace(regexp_replace(shapes, '\s', '', 'g'), '(,\[\])+\]$', ']') AS shape,
    CASE type WHEN 'tf32' THEN type ELSE replace(type_name, 'c10::', '') END AS type,
    flops, bytes, peak_flops, peak_bytes,
    CASE
      WHEN floor_dur IS NULL THEN NULL
      WHEN floor_dur < 4000 THEN 'latency'
      WHEN compute_dur > memory_dur THEN 'compute'
      ELSE 'memory'
    END AS bound,
    CASE
      WHEN shapes IS NULL THEN 'no shapes: profile PyTorch with record_shapes=True'
      WHEN floor_dur IS NULL THEN 'its shapes do not tell its work'
      WHEN is_stated = 1 THEN 'the table of peaks'
      ELSE 'the best rate in this trace'
    END AS basis,
    floor_dur AS call_dur, sum(used.calls) AS calls, sum(used.dur) AS dur
  FROM used
  JOIN _floor USING (shape_id)
  GROUP BY ALL
)
SELECT
  op, shape, type, calls::BIGINT AS calls, TRY_CAST(dur AS BIGINT) AS dur,
  TRY_CAST(CASE WHEN bound IS NOT NULL THEN least(call_dur * calls, dur) END AS BIGINT) AS floor_dur,
  floor_dur / nullif(dur, 0) AS efficiency, bound, flops, TRY_CAST(bytes AS BIGINT) AS bytes,
  flops * calls / nullif(dur, 0) / 1e3 AS tflops, CASE WHEN flops > 0 THEN peak_flops / 1e3 END AS peak_tflops,
  1e9 * total.bytes * calls / nullif(dur, 0) AS bytes_per_s,
  CASE WHEN bound IS NOT NULL THEN 1e9 * peak_bytes END AS peak_bytes_per_s, basis
FROM total
ORDER BY dur - floor_dur DESC NULLS LAST, dur DESC, op, shape, type, flops, bytes;
