-- Each run's critical path, by what a user would change: a stage, a wait, a pipeline, an outermost operator, or else
-- the innermost host slice that is no API call. `count` is how often a run holds that, on its path or not.
-- The kind `held` counts the waits on the path, and `calls` the launches and the submits.
WITH owner AS (
  SELECT path_owner.id, CASE
    WHEN pipeline_id IS NOT NULL THEN {'kind': 'pipeline', 'name': 'pipeline builds', 'id': slice.id}
    ELSE {'kind': CASE WHEN operator_id IS NULL THEN 'host' ELSE 'operator' END, 'name': _without_address(name),
      'id': slice.id}
  END AS frame
  FROM path_owner
  JOIN slice ON slice.id = coalesce(pipeline_id, operator_id, host_id)
),
named AS (
  SELECT run_id, link.dur, link.kind AS link_kind, CASE
    WHEN wait.id IS NOT NULL AND link.kind IN ('wake_up', 'sync_delay', 'host')
      THEN {'kind': 'wait', 'name': wait.name, 'id': wait.id}
    WHEN link.kind = 'gpu' THEN {'kind': 'stage', 'name': stage.name, 'id': launch_id}
    WHEN link.kind = 'host' AND frame IS NOT NULL THEN frame
    WHEN link.kind IN ('host', 'unexplained') THEN
      {'kind': 'host', 'name': coalesce('(before ' || next_call.name || ')', '(after the last call)'),
        'id': next_call.id}
    ELSE {'kind': 'gap', 'name': replace(link.kind, '_', ' '), 'id': NULL}
  END AS part
  FROM run_link AS link
  LEFT JOIN wait_name AS wait ON wait.id = slice_id
  LEFT JOIN owner ON owner.id = slice_id
  LEFT JOIN gpu_render_stage AS stage ON stage.id = slice_id
  LEFT JOIN launch_latency ON stage_id = stage.id
  LEFT JOIN _host_call AS next_call ON next_call.id = next_id
),
counted AS (
  SELECT 'wait' AS kind, name, ts, location FROM wait_name
  UNION ALL
  SELECT 'calls', CASE WHEN is_submit THEN 'submits' ELSE 'launches' END, ts, location
  FROM _host_call
  LEFT JOIN call_site USING (id)
  WHERE is_launch OR is_submit
  UNION ALL
  SELECT 'pipeline', 'pipeline builds', ts, location
  FROM slice JOIN slice_role USING (id) LEFT JOIN call_site USING (id)
  WHERE role = 'compile'
),
amount AS (
  SELECT run_id, part.kind, part.name, dur, 0 AS count, location
  FROM named LEFT JOIN call_site ON call_site.id = part.id
  UNION ALL
  SELECT run_id, 'held', part.name, 0, 1, NULL FROM named
  WHERE link_kind IN ('wake_up', 'sync_delay') AND part.kind = 'wait'
  UNION ALL
  SELECT run.id, counted.kind, name, 0, 1, location
  FROM counted
  ASOF JOIN run ON run.ts <= counted.ts
  WHERE counted.ts <= run.ts + run.dur
)
SELECT
  run_id, any_value(run.dur) AS run_dur, amount.kind, coalesce(name, '(no name)') AS name,
  sum(amount.dur)::BIGINT AS dur,
  sum(count)::BIGINT AS count, arg_max(location, (amount.dur, location)) AS location
FROM amount
JOIN run ON run.id = run_id
GROUP BY run_id, amount.kind, name
ORDER BY run_id, amount.kind, name;
