-- kind: concrete
-- effort: setting
-- when: _pattern.transposes
-- assume slowdown = 1 (0.6 to 1.6): how much longer batch norm takes in NHWC than at half of the good bandwidth
-- assume kept = 0 (0 to 0.3): the share of the transposes that stays
-- summary if is_pytorch: Convolutions run in NHWC, so their tensors are transposed there and back. Use
--   model.to(memory_format=torch.channels_last), and the same for its input.
-- summary: Convolutions run in NHWC, so their tensors are transposed there and back. Keep them channels last throughout.
-- evidence: {count:transpose} took {dur}; without them, and with batch norm in that layout, {effect}
-- risk: view() fails on such tensors, and an operator with no NHWC kernel, such as group norm, copies them back
-- next: kernels --param by=family
--
-- In NCHW, batch norm gives each channel one block, which leaves much of the GPU idle. It moves its tensor three times in
-- the forward pass, and five in the backward pass.
WITH shape AS (
  SELECT shape_id, coalesce(
    $slowdown * calls * (4000 + CASE is_backward WHEN 1 THEN 5 ELSE 3 END * elements * width / (0.5 * 0.85 * peak_bytes)) / dur,
    0.6 * $slowdown ** 2
  ) AS scale
  FROM _floor
  WHERE dur > 0
)
SELECT
  'resize' AS edit, id, CASE work WHEN 'layout' THEN $kept ELSE least(scale, 1) END AS scale,
  CASE WHEN work <> 'layout' THEN id END AS subject_id
FROM _kernel
JOIN shape USING (shape_id)
WHERE work = 'layout' OR work = 'batch_norm' AND site_id IN (SELECT site_id FROM _kernel_site WHERE NOT contains(name, 'bn_fw_inf'))
