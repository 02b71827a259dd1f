-- What a WebGPU program does in frame after frame, and could do once or in fewer calls.

-- The calls that each fix would spare in the steady steps. Only a fix that applies to two in five steps has rows.
--
-- A library that runs a model makes a bind group and a uniform or two for each dispatch, and keeps a pool of its own.
-- Its user can change none of that. It is told by its many pipelines, or by dispatches that are not in the user's code.
CREATE TABLE _routine_call AS
WITH step AS MATERIALIZED (
  SELECT number, ts, end_ts FROM _iteration WHERE is_steady AND kind <> 'window'
),
command AS MATERIALIZED (
  SELECT command.*, call.ts FROM gpu_command AS command JOIN _host_call AS call ON call.id = launch_id
),
program AS (
  SELECT
    count(DISTINCT pipeline_id) FILTER (kind = 'dispatch') >= 8
      OR coalesce(bool_or(kind = 'dispatch' AND _is_in_library(location, stack)), false) AS runs_model,
    runs_model AND NOT bool_or(kind = 'draw') AS is_model
  FROM command
  LEFT JOIN call_site ON call_site.id = launch_id
),
dispatched AS (
  SELECT number, sum(calls) AS calls
  FROM command
  ASOF JOIN step ON step.ts <= command.ts
  WHERE kind = 'dispatch' AND (SELECT runs_model FROM program)
  GROUP BY number
),
candidate AS (
  SELECT id, ts, dur, name, calls, size AS bytes, CASE
    WHEN repeat.kind = 'draw' THEN 'render_bundle'
    WHEN name = 'createBindGroup' THEN 'reuse_bind_groups'
    WHEN name IN ('createBuffer', 'createTexture') THEN 'reuse_resources'
    ELSE 'reuse_pipelines'
  END AS fix
  FROM gpu_repeat AS repeat
  JOIN _unsorted_slice USING (id)
  LEFT JOIN (SELECT id, size FROM gpu_buffer) USING (id)
  UNION ALL
  -- To fill a buffer or texture for the first time is to load it.
  SELECT id, ts, dur, name, coalesce(calls, 1), bytes, CASE
    WHEN name = 'writeBuffer' AND bytes / coalesce(calls, 1) <= 16384 THEN 'merge_uploads'
    WHEN buffer_id IS NULL OR buffer_id IN (SELECT id FROM gpu_repeat) OR id > min(id) OVER (PARTITION BY buffer_id)
      THEN 'upload_less'
  END
  FROM gpu_upload
),
call AS MATERIALIZED (
  SELECT candidate.*, number FROM candidate ASOF JOIN step ON step.ts <= candidate.ts WHERE candidate.ts < step.end_ts
),
wasteful AS (
  SELECT fix, number
  FROM call
  LEFT JOIN dispatched USING (number)
  CROSS JOIN program
  GROUP BY fix, number, dispatched.calls, is_model
  HAVING CASE fix
    WHEN 'reuse_bind_groups' THEN sum(call.calls) - coalesce(dispatched.calls, 0) >= 50
    WHEN 'merge_uploads' THEN sum(call.calls) - 2 * coalesce(dispatched.calls, 0) >= 100
    WHEN 'reuse_resources' THEN NOT is_model AND (count(*) >= 20 OR sum(bytes) >= 1e6)
    WHEN 'upload_less' THEN NOT is_model AND (sum(bytes) >= 4e6 OR sum(bytes) >= 1e6 AND sum(dur) >= 2e6)
    WHEN 'render_bundle' THEN sum(call.calls) >= 3000 OR sum(call.calls) >= 500 AND sum(dur) >= 4e6
    WHEN 'reuse_pipelines' THEN true
  END
  QUALIFY count(*) OVER (PARTITION BY fix) >= greatest(3, 0.4 * (SELECT count(*) FROM step))
)
SELECT * FROM call SEMI JOIN wasteful USING (fix, number);

-- Whether the innermost frame of a stack is not the user's own.
CREATE MACRO _is_in_library(location, stack) AS stack IS NOT NULL AND split_part(stack, chr(10), 1) IS DISTINCT FROM location;

-- One row, which advice names in `-- when: _routine.FIX`.
-- native: gather
CREATE TABLE _routine AS
SELECT
  min(id) FILTER (fix = 'reuse_bind_groups') AS reuse_bind_groups, min(id) FILTER (fix = 'reuse_pipelines') AS reuse_pipelines,
  min(id) FILTER (fix = 'reuse_resources') AS reuse_resources, min(id) FILTER (fix = 'merge_uploads') AS merge_uploads,
  min(id) FILTER (fix = 'upload_less') AS upload_less, min(id) FILTER (fix = 'render_bundle') AS render_bundle
FROM _routine_call;

-- For each fix, its usual step, and the call and the line that weigh most. Only calls with a stack count for a line.
CREATE TABLE _routine_fact AS
WITH step AS (
  SELECT fix, sum(calls) AS calls, sum(bytes) AS bytes, sum(greatest(dur, 0)) AS dur FROM _routine_call GROUP BY fix, number
),
usual AS (
  SELECT
    fix, quantile_disc(calls, 0.5)::BIGINT AS calls, TRY_CAST(quantile_disc(bytes, 0.5) AS BIGINT) AS step_bytes,
    TRY_CAST(quantile_disc(dur, 0.5) AS BIGINT) AS calls_dur
  FROM step
  GROUP BY fix
),
weighed AS (
  SELECT *, CASE WHEN fix IN ('upload_less', 'reuse_resources') THEN bytes + 1e4 ELSE calls END AS weight FROM _routine_call
),
named AS (
  SELECT fix, arg_max(name, (suffix(name, 'Pipeline') OR suffix(name, 'Async'), weight, name)) AS call_name
  FROM (SELECT fix, name, sum(weight) AS weight FROM weighed GROUP BY fix, name)
  GROUP BY fix
),
site AS (
  SELECT id, location, stack FROM call_site
  UNION
  SELECT id, location, stack FROM gpu_buffer
),
located AS (
  SELECT fix, location, bool_or(_is_in_library(location, stack)) AS is_engines
  FROM weighed
  JOIN site USING (id)
  JOIN named USING (fix)
  WHERE stack IS NOT NULL
  GROUP BY fix, location
  QUALIFY row_number() OVER (PARTITION BY fix ORDER BY bool_or(name = call_name) DESC, sum(weight) DESC, location) = 1
)
SELECT * FROM usual JOIN named USING (fix) LEFT JOIN located USING (fix);

-- Whether a browser's GPU process does the work of the page's calls. In Node and Deno the calls and the submit do.
CREATE VIEW _runtime AS
SELECT coalesce(bool_or(prefix(str_value, 'Mozilla/')), false) AS is_browser,
  coalesce(bool_or(contains(str_value, 'Chrome/')), false) AS is_chromium
FROM metadata
WHERE name = 'user_agent';

-- Where a step's time goes that no call or pass shows, with the edit that shortens each: in submits, before work starts,
-- before a wait returns, and before the next frame begins. A frame that waits for nothing does not last longer for a late
-- start, so `all_dur` leaves that out; in a browser it `runs_beside` the GPU process. A wait there takes `least_dur` however
-- little it is for.
CREATE TABLE _unseen_time AS
WITH place AS (
  SELECT
    kind, ts, dur, CASE kind WHEN 'host' THEN 'scale_host' ELSE 'hurry' END AS edit,
    CASE WHEN kind <> 'host' THEN to_id END AS id, CASE kind WHEN 'host' THEN id END AS dependency_id
  FROM _dependency
  WHERE kind = 'launch' AND is_binding OR kind = 'wake_up' AND is_binding
    OR kind = 'host' AND to_id IS NULL AND from_id IS NOT NULL AND ts + dur IN (SELECT end_ts FROM _paced_iteration)
  UNION ALL
  SELECT 'submit', ts, end_ts - ts, 'scale_host', id, NULL
  FROM _host_call
  WHERE is_submit AND NOT EXISTS (SELECT 1 FROM _paced_iteration)
),
placed AS (
  SELECT number, place.*, is_paced, bool_or(place.kind = 'wake_up') OVER (PARTITION BY number) AS has_wait
  FROM place
  ASOF JOIN _iteration AS step ON step.ts <= place.ts
  WHERE place.ts < step.end_ts AND place.dur > 0
)
SELECT
  number, edit, id, dependency_id, dur, is_browser AND is_paced AND NOT has_wait AS runs_beside,
  sum(CASE WHEN kind <> 'launch' OR NOT is_paced OR has_wait THEN dur END) OVER (PARTITION BY number) AS all_dur,
  CASE WHEN is_browser AND has_wait THEN 1e6 ELSE 0 END AS least_dur
FROM placed
CROSS JOIN _runtime;

-- The edits of a fix: `calls` has rows of `_routine_call`, with the `scale` of their own time and the `unseen_dur` that
-- they cause, and `places` is `_unseen_time`. No more of that goes than the step has. Where the page runs beside the GPU
-- process, the slower of the two sets the pace, so the calls' own time hides as much of it.
CREATE MACRO _routine_edits(calls, places) AS TABLE
SELECT 'scale_host' AS edit, id, scale FROM query_table(calls)
UNION ALL BY NAME
SELECT edit, id, dependency_id, subject_id, 1 - gone_dur / all_dur AS scale, (scale * dur)::BIGINT AS max_dur
FROM (
  SELECT *, least(unseen_dur - CASE WHEN runs_beside THEN own_dur ELSE 0 END, all_dur - least_dur) AS gone_dur
  FROM query_table(places)
  JOIN (
    SELECT number, min(id) AS subject_id, sum(unseen_dur) AS unseen_dur, sum((1 - scale) * greatest(dur, 0)) AS own_dur
    FROM query_table(calls)
    GROUP BY number
  ) USING (number)
)
WHERE gone_dur > 0 AND all_dur > 0;

-- Promises that settle long after their work is done, where that takes a third of the steps' time. Deno's come 10 ms
-- late. Chromium does not poll, so there it counts only beyond what the clock leaves open: else the page or the GPU
-- process was busy.
CREATE TABLE _late_wait AS
WITH wait AS (
  SELECT wait.id, wait.name, wait.end_ts - greatest(stage.ts + stage.dur, wait.ts) AS late_dur, wait.ts
  FROM _held_wait AS wait
  JOIN _unsorted_stage AS stage ON stage.id = signal_id
  WHERE primitive IN ('map', 'work_done') AND NOT is_profilers
),
doubt AS (
  SELECT coalesce(max(try(upper_ns - offset_ns)), 0) AS dur FROM clock_alignment WHERE (SELECT is_chromium FROM _runtime)
)
SELECT wait.id, wait.name, late_dur
FROM wait
ASOF JOIN _iteration AS step ON step.ts <= wait.ts
WHERE is_steady AND wait.ts < step.end_ts AND late_dur - (SELECT dur FROM doubt) >= 14e6
QUALIFY count(*) OVER () >= 3 AND 3 * sum(late_dur) OVER () >= (SELECT sum(end_ts - ts) FROM _iteration WHERE is_steady);
