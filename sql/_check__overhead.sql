-- question: How did profiling itself change the run?
SELECT
  'overhead' AS subject, 'note' AS status, count(*) AS count,
  CASE category WHEN 'overhead' THEN sum(greatest(dur, 0)) END AS dur,
  CASE category
    WHEN 'overhead' THEN 'the profiler held the host up, by its own records, for '
      || _duration_text(sum(greatest(dur, 0)))
    ELSE 'Python calls were traced, which slows the host and makes a program look more launch-bound'
  END AS detail
FROM slice
WHERE category IN ('overhead', 'python_function')
GROUP BY category
UNION ALL
SELECT
  'overhead', 'note', NULL, NULL,
  'a profiled onnxruntime run waits at its end for the GPU''s times, so it is slower than a real one'
WHERE EXISTS (SELECT 1 FROM host_launch WHERE api = 'onnxruntime')
