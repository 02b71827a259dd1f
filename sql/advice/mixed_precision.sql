-- kind: concrete
-- effort: setting
-- when: _pattern.wide_products
-- assume slowdown = 1 (0.7 to 1.6): how much longer the products take in 16 bits than their floors predict
-- assume kept = 0.7 (0.5 to 1.3): the share of its time that the pointwise work keeps, with the casts
-- summary if is_training and has_batch_norm: Matrix products and convolutions run in {type_name}. Run the forward pass
--   and the loss under torch.autocast("cuda", dtype=torch.float16), with a GradScaler. With bfloat16, batch norm is
--   slow unless the model is channels_last.
-- summary if is_training: Matrix products and convolutions run in {type_name}. Run the forward pass and the
--   loss under torch.autocast("cuda", dtype=torch.bfloat16), or with float16 and a GradScaler.
-- summary if is_pytorch: Matrix products and convolutions run in {type_name}. Convert the model and its inputs with
--   .to(torch.bfloat16) or .half(), or use torch.autocast.
-- summary: Matrix products and convolutions run in {type_name}. Run them in mixed precision, with bf16 or fp16
--   operands.
-- evidence if has_shapes: {count:kernel} in {type_name} took {dur}, at {tflops} TFLOP/s; in 16 bits, {effect}
-- evidence: {count:kernel} in {type_name} took {dur}, priced by their names for lack of shapes; in 16 bits, {effect}
-- risk: changes rounding; compare the loss or the outputs
-- next: efficiency
--
-- A product stays as near to its floor as it was, and casts its smallest matrix. Norms, softmax and the optimizer keep
-- their time. A program that mostly multiplies in 16 bits has chosen what to leave in 32.
WITH shape AS (
  SELECT
    shape_id, type IN ('fp32', 'tf32') AS is_wide, dense_dur, coalesce(
      $slowdown * (half_dur + 1.5 * least_bytes / (0.85 * peak_bytes) / 2) / floor_dur,
      $slowdown ** 2 * (4000 * calls / dur + 1.2 / half_gain)
    ) AS scale
  FROM _floor
  WHERE dense_dur > 0
)
SELECT
  'resize' AS edit, id, CASE WHEN work <> 'dense' THEN id END AS subject_id, CASE
    WHEN work = 'dense' THEN least(scale, 1)
    WHEN dur < 5000 THEN 1
    ELSE $kept
  END AS scale
FROM _kernel
LEFT JOIN shape USING (shape_id)
ANTI JOIN _optimizer_kernel USING (id)
WHERE (work = 'dense' AND is_wide OR work IN ('arithmetic', 'cast', 'layout', 'compiled'))
  AND (SELECT sum(dense_dur) FILTER (is_wide) > sum(dense_dur) / 2 FROM shape);

SELECT
  CASE arg_max(type, (dense_dur, type)) WHEN 'tf32' THEN 'TF32' ELSE 'fp32' END AS type_name,
  sum(dense_dur) FILTER (flops > 0) > sum(dense_dur) / 2 AS has_shapes,
  sum(flops * calls) / sum(dense_dur) FILTER (flops > 0) / 1e3 AS tflops,
  EXISTS (SELECT 1 FROM _site WHERE prefix(name, 'autograd::')) AS is_training,
  EXISTS (SELECT 1 FROM _kernel_site WHERE work = 'batch_norm') AS has_batch_norm
FROM _floor
WHERE type IN ('fp32', 'tf32') AND dense_dur > 0;
