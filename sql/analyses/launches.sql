-- question: When did the work of each launch run, on which queue, and from which host call stack?
-- row: one launch and one stage that it started, in order of launch
-- needs: stages, launches
-- param name = NULL: only launches whose call, operator or work has this name; * and ? are wildcards
-- param launch_id = NULL: only this launch
-- column launch_ts: when the call began
-- column launch_name (name): the call
-- column stage_name (name): the work
-- column queue (name): where it ran
-- column latency (ns): from the start of the call to the start of the work
-- column stage_dur (ns): how long the work ran; NULL if it never ended
-- column stage_ts: when it began
-- column launch_id: the `host_launch`
-- column stage_id: the `gpu_render_stage`
-- column evidence: how the two were linked: stated, derived or guessed
-- column latency_min (ns): the least that the true latency can be, where the clocks leave a range
-- column latency_max (ns): the most that it can be
-- column stack (text): the slices around the call, outermost first
-- minor: evidence, stage_ts, launch_id, queue
-- limit: `orphans` lists launches without work
WITH pair AS (
  SELECT
    launch.ts AS launch_ts, launch.name AS launch_name, stage.name AS stage_name, stage.queue_id, stage.clock_id,
    stage.ts - launch.ts AS latency, nullif(stage.dur, -1) AS stage_dur, stage.ts AS stage_ts,
    launch_id, stage_id, evidence, slice.parent_id
  FROM correlation_edge
  JOIN host_launch AS launch ON launch.id = launch_id
  JOIN gpu_render_stage AS stage ON stage.id = stage_id
  LEFT JOIN slice ON slice.id = launch_id
  -- if $phase or $from_ts or $to_ts
  ASOF JOIN _window ON _window.ts <= launch.ts
  WHERE launch.ts < _window.end_ts
  -- else
  WHERE true
  -- end
    -- if $launch_id
    AND launch_id = $launch_id::BIGINT
    -- end
    -- if $name
    AND (_is_named(launch.name, $name::VARCHAR) OR _is_named(launch.op, $name::VARCHAR)
      OR _is_named(stage.name, $name::VARCHAR))
    -- end
),
enclosing AS (
  SELECT parent_id AS id FROM pair
),
stack AS (
  SELECT id, CASE WHEN min(depth) > 0 THEN '... > ' ELSE '' END || string_agg(name, ' > ' ORDER BY depth) AS stack
  FROM _stacks_of('enclosing')
  GROUP BY id
)
SELECT
  launch_ts, launch_name, stage_name, queue.label AS queue, latency, stage_dur, stage_ts, launch_id, stage_id, evidence,
  try(latency + (lower_ns - offset_ns)) AS latency_min,
  try(latency + (upper_ns - offset_ns)) AS latency_max,
  stack
FROM pair
LEFT JOIN stack ON stack.id = pair.parent_id
LEFT JOIN _queue AS queue ON queue.id = queue_id
LEFT JOIN (SELECT * FROM clock_alignment WHERE status NOT IN ('exact', 'inconsistent')) AS clock ON clock.id = clock_id
ORDER BY launch_ts, stage_ts, launch_id, stage_id;
