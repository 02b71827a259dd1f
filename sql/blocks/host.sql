-- The host's side: its waits, the stacks above its calls, and what its threads were doing.

CREATE MACRO _is_operator(role) AS coalesce(suffix(role, 'operator'), false);

-- Host calls that waited for the GPU, each with the signal that came last. -1 is an unknown thread.
CREATE TABLE _host_wait AS
WITH last_edge AS (
  SELECT wait_id, signal_id, primitive, stall_dur
  FROM sync_edge
  WHERE direction = 'gpu_to_host'
  QUALIFY row_number() OVER (PARTITION BY wait_id ORDER BY is_binding DESC, signal_id, primitive) = 1
)
SELECT
  slice.id, ts, ts + greatest(dur, 0) AS end_ts, slice.name, slice.parent_id, coalesce(utid, -1) AS utid,
  signal_id, primitive, stall_dur
FROM slice
JOIN last_edge ON last_edge.wait_id = slice.id
LEFT JOIN thread_track ON thread_track.id = slice.track_id;

-- How far up a stack is followed. All of every stack would be quadratic in the depth.
CREATE MACRO _most_frames() AS 512;

-- Only slices that were never closed pile up this deep, and they say little about the calls inside them.
CREATE MACRO _frames_from(depth) AS CASE WHEN depth < 2048 THEN _most_frames() ELSE 16 END;

-- For each of `slices` (id): itself and the slices that enclose it.
CREATE MACRO _stacks_of(slices) AS TABLE
WITH RECURSIVE climb(id, frame_id, frames_left) AS (
  SELECT DISTINCT id, id, _frames_from(depth) FROM (SELECT id FROM query_table(slices)) JOIN slice USING (id)
  UNION ALL
  SELECT climb.id, slice.parent_id, frames_left - 1
  FROM climb
  JOIN slice ON slice.id = climb.frame_id
  WHERE slice.parent_id IS NOT NULL AND frames_left > 1
)
SELECT climb.id, frame_id, name, role, depth, dur, arg_set_id
FROM climb
JOIN slice ON slice.id = climb.frame_id
LEFT JOIN slice_role ON slice_role.id = climb.frame_id;

-- Who asked for each wait: the outermost operator around it, else the slice that directly encloses it.
CREATE TABLE _wait_caller AS
WITH enclosing AS (
  SELECT parent_id AS id FROM _host_wait
),
caller AS (
  SELECT id, coalesce(
    arg_min({'id': frame_id, 'name': name}, depth) FILTER (_is_operator(role)),
    arg_max({'id': frame_id, 'name': name}, depth)
  ) AS frame
  FROM _stacks_of('enclosing')
  WHERE frame_id NOT IN (SELECT id FROM phase)
  GROUP BY id
)
SELECT wait.id, frame.name AS caller, frame.id AS caller_id
FROM _host_wait AS wait
LEFT JOIN caller ON caller.id = wait.parent_id;

-- How long the GPU stood idle around the return of each wait: from the wait's start until work ran again,
-- or until the next wait in the same gap began.
CREATE TABLE _idle_after_wait AS
WITH placed AS (
  SELECT wait.id, wait.ts, wait.end_ts, ugpu FROM _work AS signal JOIN _host_wait AS wait ON wait.signal_id = signal.id
),
in_gap AS (
  SELECT placed.id, placed.ts, gap.stage_id, gap.ts AS gap_ts, gap.end_ts AS gap_end_ts
  FROM placed
  ASOF JOIN _gpu_gap AS gap ON gap.ugpu = placed.ugpu AND gap.ts <= placed.end_ts
  WHERE gap.end_ts > placed.end_ts
)
SELECT id, stage_id, _overlap(ts, next_ts, gap_ts, gap_end_ts) AS dur
FROM (SELECT *, lead(ts, 1, gap_end_ts) OVER (PARTITION BY stage_id ORDER BY ts, id) AS next_ts FROM in_gap);

CREATE VIEW _host_slice AS
SELECT slice.id, utid, ts, ts + dur AS end_ts, depth, slice.parent_id
FROM slice
JOIN thread_track ON thread_track.id = slice.track_id
WHERE dur > 0 AND utid IN (SELECT utid FROM _thread_lane);

-- When a thread's innermost slice changes. At one time, slices end from the inside out, and then begin from the outside
-- in.
CREATE VIEW _host_change AS
SELECT utid, ts, depth AS tie, id AS slice_id FROM _host_slice
UNION ALL
SELECT utid, end_ts, -1 - depth, parent_id FROM _host_slice
UNION ALL
SELECT utid, _earliest(), 0, NULL FROM _thread_lane;

-- Each thread's whole time, cut into stretches with one innermost slice, or none. `position` counts them.
CREATE TABLE _host_activity AS
SELECT utid, ts, slice_id, lead(ts, 1, _latest()) OVER in_order AS end_ts, row_number() OVER in_order AS position
FROM _host_change
WINDOW in_order AS (PARTITION BY utid ORDER BY ts, tie, slice_id)
QUALIFY end_ts > ts;

-- For each of `stretches` (id, ts, end_ts, slice_id): the innermost slice that fills half of it or more.
-- Such a slice holds the middle, so the search climbs from `slice_id`, the innermost one there.
CREATE MACRO _main_activity(stretches) AS TABLE
WITH RECURSIVE climb(id, ts, end_ts, slice_id, is_found, frames) AS (
  SELECT id, ts, end_ts, slice_id, false, 1 FROM query_table(stretches)
  UNION ALL
  SELECT id, ts, end_ts, CASE WHEN fills THEN slice_id ELSE parent_id END, fills, frames + 1
  FROM (
    SELECT climb.*, slice.parent_id,
      slice.dur < 0 OR _overlap(climb.ts, climb.end_ts, slice.ts,
        slice.ts + slice.dur) >= (end_ts - climb.ts) / 2 AS fills
    FROM climb
    JOIN slice ON slice.id = climb.slice_id
    WHERE NOT is_found AND frames <= _frames_from(slice.depth)
  )
)
SELECT climb.id, climb.slice_id, slice.name FROM climb JOIN slice ON slice.id = climb.slice_id WHERE is_found;

CREATE VIEW _graph_launch_site AS
SELECT site_id FROM _site WHERE kind = 'launch' AND contains(name, 'GraphLaunch');

CREATE TABLE _graph_replay AS
SELECT id, utid, ts FROM _host_call WHERE is_launch AND contains(name, 'GraphLaunch');
