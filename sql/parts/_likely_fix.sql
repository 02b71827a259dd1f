-- question: Which fixes and targets are worth a try?
-- row: one scenario, with the finding that it would be
-- native: gather
WITH step AS MATERIALIZED (
  SELECT ts, CASE kind WHEN 'window' THEN _latest() ELSE end_ts END AS end_ts
  FROM _iteration JOIN _chosen_step USING (number)
),
candidate(finding, fix, target, scale, ts, dur, most) AS (
  SELECT 'blocking_sync', 'remove_syncs', coalesce(caller, name), NULL, ts, end_ts - ts + 1e6, 3
  FROM _held_wait
  WHERE is_removable AND NOT is_profilers
  UNION ALL
  SELECT 'queue_bound', 'faster_gpu', family, 0.5, coalesce(launch_ts, stage.ts), dur, 2
  FROM gpu_render_stage AS stage
  JOIN _kernel_name USING (name, kind)
  LEFT JOIN launch_latency ON stage_id = stage.id
  LEFT JOIN gpu_copy USING (id)
  WHERE class <> 'collective' AND host_memory IS DISTINCT FROM 'pageable'
  UNION ALL
  SELECT 'host_pause', 'faster_host', CASE span_role WHEN 'compile'
    THEN '(compiles)' ELSE coalesce(span_name, '(pauses)') END,
    0, ts, end_ts - ts, 3
  FROM _pause
  WHERE coalesce(span_role NOT IN ('profiler', 'cpu_operator', 'copy_operator'), true)
    AND (span_role IN ('annotation', 'compile') OR end_ts - ts >= 1e6 AND id IN (FROM _own_pause))
    AND (is_main OR span_name IS NOT NULL)
),
ranked AS (
  SELECT finding, fix, target, scale
  FROM candidate
  ASOF JOIN step ON step.ts <= candidate.ts
  WHERE candidate.ts < step.end_ts AND target IS NOT NULL
  GROUP BY finding, fix, target, scale, most
  QUALIFY row_number() OVER (PARTITION BY finding ORDER BY sum(dur) DESC, target) <= most
),
usual AS (
  SELECT DISTINCT fix FROM _subject_name WHERE is_usual
),
tried AS (
  SELECT * FROM ranked
  UNION ALL
  SELECT 'blocking_sync', 'remove_syncs', NULL, NULL FROM ranked WHERE finding = 'blocking_sync' HAVING count(*) > 1
  UNION ALL
  SELECT finding, fix, NULL, NULL
  FROM (VALUES ('sync_bound', 'remove_wait'), ('launch_bound', 'graph'), ('pageable_copies', 'pinned_copies'),
    ('many_submits', 'batch_submits')) AS plain(finding, fix)
  JOIN usual USING (fix)
  UNION ALL
  SELECT 'launch_bound', 'faster_host', '(launches)', 0.5 WHERE EXISTS (SELECT 1 FROM host_launch)
  UNION ALL
  SELECT 'exposed_communication', 'faster_gpu', 'collective', 0 WHERE EXISTS (SELECT 1 FROM _communication_name)
  UNION ALL
  SELECT 'straggler', 'late_rank', NULL, NULL WHERE EXISTS (SELECT 1 FROM _own_arrival WHERE is_worst AND gain > 0)
  UNION ALL
  SELECT 'cpu_fallback', 'faster_host', '(cpu operators)', 0
  WHERE EXISTS (SELECT 1 FROM _fallback_node WHERE NOT is_copy)
)
SELECT row_number() OVER (ORDER BY finding, fix, target) AS part, part AS scenario, * REPLACE (scale::DOUBLE AS scale)
FROM tried
-- Without the GPU's times, nothing tells idle time from work.
SEMI JOIN (FROM gpu_render_stage LIMIT 1) AS timed ON true
