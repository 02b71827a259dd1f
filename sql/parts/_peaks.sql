-- question: How fast can this GPU be, by its maker's figures?
-- row: the only one, for the first GPU that the table knows. `fp16` is also bf16, without sparsity; fp8 counts as twice it.
--
-- A `_peaks.sql` in a library of your own replaces this, for `efficiency` and for `diagnose`.
SELECT
  fp32::DOUBLE AS fp32_tflops, tf32::DOUBLE AS tf32_tflops, fp16::DOUBLE AS fp16_tflops,
  gb * 1e9 AS bytes_per_s
FROM gpu
JOIN (VALUES
  ('G?B[23]00', 75, 1100, 2250, 7700), ('GH200', 67, 495, 989, 4000), ('H200 NVL', 60, 418, 835, 4800),
  ('H200', 67, 495, 989, 4800), ('H100 NVL', 60, 418, 835, 3900), ('H[18]00 PCIe', 51, 378, 756, 2000),
  ('H[18]00', 67, 495, 989, 3350), ('H20', 44, 74, 148, 4000), ('A[18]00.*80GB', 19.5, 156, 312, 2039),
  ('A[18]00', 19.5, 156, 312, 1555), ('A40', 37, 75, 150, 696), ('A10', 31, 62, 125, 600), ('A10G', 35, 35, 70, 600),
  ('L40S', 92, 183, 362, 864), ('L40', 90, 90, 181, 864), ('L4', 30, 60, 121, 300), ('V100', 15.7, NULL, 125, 900),
  ('T4', 8.1, NULL, 65, 320), ('RTX A6000', 39, 77, 155, 768), ('RTX 6000 Ada', 91, 182, 364, 960),
  ('RTX 3090', 36, 36, 71, 936), ('RTX 4090', 83, 83, 165, 1008), ('RTX 5090', 105, 105, 210, 1792),
  ('MI355X', 157, NULL, 2500, 8000), ('MI325X', 163, 654, 1307, 6000), ('MI300X', 163, 654, 1307, 5300),
  ('MI300A', 123, 490, 981, 5300), ('MI2[15]0X?', 45, NULL, 181, 1638)
) AS known(pattern, fp32, tf32, fp16, gb) ON regexp_matches(name, '\b' || pattern || '\b')
  AND NOT regexp_matches(name, 'Laptop|MIG')
ORDER BY ugpu, len(pattern) DESC
LIMIT 1;
