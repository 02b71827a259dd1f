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
UNION ALL
-- Without the profiler's own account, each recorded host event is taken to cost what one of PyTorch's does.
SELECT
  'overhead', CASE WHEN added >= 0.03 * dur THEN 'note' ELSE 'ok' END, events, added,
  CASE WHEN is_stated THEN format('by its own account the profiler added {} to the {} that the host recorded',
    _duration_text(added), _duration_text(dur))
  ELSE format('at an assumed {} each, the recorded host events added {} to the host''s work over {}',
    '4 us', _duration_text(added), _duration_text(dur)) END
  || '; diagnose takes a profiler''s cost off best if it is given real_step'
FROM (
  SELECT
    count(*) AS events, max(end_ts) - min(ts) AS dur, EXISTS (SELECT 1 FROM profiler_cost) AS is_stated,
    coalesce((SELECT sum(dur) FROM profiler_cost), least(events * 4000, max(end_ts) - min(ts))) AS added
  FROM _host_slice
  WHERE utid IN (SELECT utid FROM _host_call)
)
WHERE events > 0
