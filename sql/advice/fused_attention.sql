-- kind: concrete
-- effort: edit
-- when: _pattern.softmax
-- assume slowdown = 1 (0.4 to 1.6): how much longer the fused kernel takes than its floor
-- summary if is_fallback: scaled_dot_product_attention falls back to plain products, which write all scores to memory.
--   Give it four dimensions, 16 bits and a head size that its fused kernels take; torch.nn.attention.sdpa_kernel says
--   what fails.
-- summary if is_pytorch: Attention is written by hand, so all its scores go to memory and back several times. Use
--   F.scaled_dot_product_attention(q, k, v), with is_causal=True for a causal mask, or need_weights=False in
--   nn.MultiheadAttention.
-- summary: Attention is written by hand, so all its scores go to memory and back several times. Use a fused kernel:
--   FlashAttention, or jax.nn.dot_product_attention with implementation="cudnn".
-- evidence if scores_bytes: {count:kernel} around a softmax over {scores_bytes} of scores took {dur}; fused, {effect}
-- evidence: {count:kernel} around a softmax between two products took {dur}; fused, {effect}
-- risk: changes rounding, and no longer gives the attention weights
-- next: efficiency
--
-- The fused kernel does the products at attention's rate, and a fifth one in the backward pass. It has no TF32. With no
-- shapes it takes as long as the products did, less their traffic of scores. It reads the heads where they lie, so
-- the copies that gather them go too.
WITH mask AS (
  -- A causal mask spares half of the work, and one for padding none. The trace does not tell which it is.
  SELECT CASE WHEN bool_or(prefix(op, 'aten::masked_fill') OR op = 'aten::where') THEN 0.75 ELSE 1 END AS unmasked
  FROM _attention_kernel
  JOIN _shape USING (shape_id)
  WHERE is_core
)
SELECT part.*
FROM (
  SELECT unnest([
    {'edit': 'resize', 'id': id, 'scale': CASE WHEN work <> 'dense' THEN 0 ELSE least(4, coalesce(
      $slowdown * unmasked * CASE WHEN kernel.is_backward THEN 1.25 ELSE 1 END * calls
        / nullif(dense_dur, 0) * (2000 + flops / 0.5
        / CASE type WHEN 'tf32' THEN coalesce(fp32_flops, peak_flops / 4) ELSE peak_flops END),
      $slowdown ** 1.5 * CASE WHEN type IN ('fp32', 'tf32') THEN 1.3 ELSE 0.7 END
    )) END},
    {'edit': 'scale_host', 'id': CASE WHEN work <> 'dense' THEN operator_id END, 'scale': 0}
  ]) AS part
  FROM _attention_kernel AS kernel
  JOIN _floor USING (shape_id)
  CROSS JOIN mask
  WHERE work = 'dense' OR is_core OR op = 'aten::copy_' AND rank >= 4
)
WHERE part.id IS NOT NULL;

SELECT
  max(elements * width) AS scores_bytes,
  EXISTS (SELECT 1 FROM _site WHERE name = 'aten::_scaled_dot_product_attention_math') AS is_fallback
FROM _attention_kernel
JOIN _shape USING (shape_id)
WHERE work = 'softmax';
