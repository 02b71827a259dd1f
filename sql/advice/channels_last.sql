-- kind: concrete
-- effort: setting
-- when: _pattern.transposes
-- assume slowdown = 1 (0.6 to 1.6): how much longer batch norm takes in NHWC than its bytes predict
-- assume others = 1 (0.88 to 1.1): how long the other kernels take, as cuDNN picks others for NHWC
-- summary if is_pytorch: Convolutions run in NHWC, so their tensors are transposed there and back. Use
--   model.to(memory_format=torch.channels_last), and the same for its input.
-- summary: Convolutions run in NHWC, so their tensors are transposed there and back. Keep them channels last
--   throughout.
-- evidence: {count:transpose} took {dur}; without them, and with batch norm in that layout, {effect}
-- risk: view() fails on such tensors, and an operator with no NHWC kernel, such as group norm, copies them back
-- next: kernels --param by=family
--
-- In NCHW, batch norm gives each channel one block, which leaves much of the GPU idle. It moves its tensor three times
-- in the forward pass, and five in the backward pass. In NHWC cuDNN's does so at 70% of the peak bandwidth, and
-- PyTorch's own, which serves bf16, at 35%.
SELECT
  'resize' AS edit, id, CASE WHEN kernel.work IS DISTINCT FROM 'layout' THEN id END AS subject_id, CASE
    WHEN kernel.work = 'layout' THEN 0
    WHEN kernel.work = 'batch_norm' AND NOT contains(name, 'bn_fw_inf') THEN least(1, coalesce(
      $slowdown * calls / nullif(shape.dur, 0) * (4000 + CASE is_backward WHEN 1 THEN 5 ELSE 3 END * elements * width
        / (CASE WHEN contains(name, 'at::native') THEN 0.35 ELSE 0.7 END * peak_bytes)),
      0.5 * $slowdown ** 1.5
    ))
    ELSE $others
  END AS scale
FROM _kernel AS kernel
JOIN _kernel_site USING (site_id)
JOIN _floor AS shape USING (shape_id)
WHERE scale <> 1 AND shape.dur > 0 AND direction IS NULL
