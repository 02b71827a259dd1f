-- question: How did profiling itself change the run?
SELECT
  'overhead' AS subject, 'note' AS status, count(*) AS count,
  CASE role WHEN 'profiler' THEN sum(greatest(dur, 0)) END AS dur,
  CASE role
    WHEN 'profiler' THEN 'the profiler held the host up, by its own records, for '
      || _duration_text(sum(greatest(dur, 0)))
    ELSE 'Python calls were traced, which slows the host and makes a program look more launch-bound'
  END AS detail
FROM slice
JOIN slice_role USING (id)
WHERE role IN ('profiler', 'python')
GROUP BY role
UNION ALL
SELECT
  'overhead', 'note', NULL, NULL,
  'a profiled onnxruntime run waits at its end for the GPU''s times, so it is slower than a real one'
WHERE EXISTS (SELECT 1 FROM host_launch WHERE api = 'onnxruntime')
