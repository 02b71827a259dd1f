-- question: How long would one call of each row of `_shape` take, at the rates that good kernels reach?
-- row: one of `_shape`. Rates are per nanosecond, and `half_dur` is the floor with its operands in 16 bits.
-- native: gather
--
-- Good kernels reach 85% of the peak bandwidth, and of the peak FLOPs 75% in a product, 60% in a convolution and 50% in
-- attention. Any kernel takes 2 us. Without a stated peak, the trace's best rate stands for a good one, and 16 bits are
-- taken to be four times as fast as fp32, and twice as fast as TF32.
WITH rated AS (
  SELECT
    _shape.*, CASE form WHEN 'convolution' THEN 0.6 WHEN 'attention' THEN 0.5 ELSE 0.75 END::DOUBLE AS reach,
    1e3 * CASE type
      WHEN 'fp32' THEN fp32_tflops WHEN 'tf32' THEN tf32_tflops WHEN 'fp16' THEN fp16_tflops
      WHEN 'fp8' THEN 2 * fp16_tflops
    END AS stated_flops,
    bytes_per_s / 1e9 AS stated_bytes, 1e3 * fp32_tflops AS fp32_flops,
    coalesce(stated_flops, max(flops * calls / nullif(dense_dur, 0)) OVER (PARTITION BY type) / 0.75) AS peak_flops,
    coalesce(stated_bytes, max(bytes * calls / nullif(dur, 0)) OVER () / 0.85) AS peak_bytes,
    coalesce(1e3 * fp16_tflops / stated_flops, CASE type WHEN 'tf32' THEN 2 ELSE 4 END) AS half_gain
  FROM _shape
  LEFT JOIN (SELECT * FROM _peaks LIMIT 1) AS peak ON true
)
SELECT
  * EXCLUDE (stated_flops, stated_bytes),
  stated_bytes IS NOT NULL AND (flops IS NULL OR stated_flops IS NOT NULL) AS is_stated,
  flops / (reach * peak_flops) AS compute_dur, bytes / (0.85 * peak_bytes) AS memory_dur,
  CASE WHEN bytes > 0 THEN 2000 + greatest(compute_dur, memory_dur) END AS floor_dur,
  CASE WHEN bytes > 0 THEN 2000 + greatest(compute_dur / half_gain, memory_dur / 2) END AS half_dur
FROM rated
