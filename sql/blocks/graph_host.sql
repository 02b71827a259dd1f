-- The host's side of the graph of dependencies: the points of each thread, and the calls that the GPU held up.
-- docs/replay.md has the rules.

CREATE MACRO _start_node(slice_id) AS 4 * slice_id::BIGINT;

CREATE MACRO _end_node(slice_id) AS 4 * slice_id::BIGINT + 1;

CREATE MACRO _opening_node(iteration) AS 4 * iteration::BIGINT + 2;

CREATE MACRO _closing_node(iteration) AS 4 * iteration::BIGINT + 3;

-- The slice whose start or end a node is; NULL for the bound of an iteration.
CREATE MACRO _slice_of(node) AS CASE WHEN node & 2 = 0 THEN node >> 2 END;

-- What goes on within this many nanoseconds of some work's end may have waited for it.
CREATE MACRO _prompt_ns() AS 20000;

-- Launches, submits, waits and the host's signals. A call on no known thread counts for the main one.
CREATE TABLE _host_call AS
WITH other AS (
  SELECT id, true AS is_submit FROM gpu_submit
  UNION ALL
  SELECT signal_id, false FROM sync_edge WHERE direction = 'host_to_gpu'
),
call AS (
  SELECT id, utid, name, ts, ts + greatest(dur, 0) AS end_ts, true AS is_launch, false AS is_submit, false AS is_wait
  FROM host_launch
  UNION ALL
  SELECT id, nullif(utid, -1), name, ts, end_ts, false, false, true FROM _host_wait
  UNION ALL
  SELECT slice.id, utid, slice.name, ts, ts + greatest(dur, 0), false, is_submit, false
  FROM slice
  JOIN other USING (id)
  LEFT JOIN thread_track ON thread_track.id = slice.track_id
),
merged AS (
  SELECT
    id, coalesce(min(utid), (SELECT utid FROM _main_thread)) AS utid, min(name) AS name, min(ts) AS ts,
    max(end_ts) AS end_ts, bool_or(is_launch) AS is_launch, bool_or(is_submit) AS is_submit, bool_or(is_wait) AS is_wait
  FROM call
  GROUP BY id
)
SELECT merged.*, upid FROM merged LEFT JOIN thread USING (utid);

-- The work that ended at each time.
CREATE TABLE _work_end AS
SELECT end_ts, min(id) AS id, arg_min(queue_id, id) AS queue_id FROM _work WHERE dur > 0 GROUP BY end_ts;

-- A wait holds its thread if the thread did nothing else meanwhile.
CREATE VIEW _holding_wait AS
WITH action AS (
  SELECT utid, ts FROM _host_call WHERE NOT is_wait
  UNION ALL
  SELECT utid, unnest([ts, end_ts]) FROM _iteration WHERE evidence = 'stated'
)
SELECT wait.*
FROM (SELECT * FROM _host_call WHERE is_wait) AS wait
ASOF LEFT JOIN action ON action.utid = wait.utid AND action.ts > wait.ts
WHERE coalesce(action.ts >= wait.end_ts, true);

CREATE TABLE _slow_launch AS
SELECT id, ts, end_ts, quantile_disc(end_ts - ts, 0.05) OVER (PARTITION BY name) AS own_dur
FROM _host_call
WHERE is_launch AND NOT is_wait
QUALIFY end_ts - ts > 3 * own_dur::HUGEINT + _prompt_ns();

-- The trace does not say when a launch waited for room in a queue. It shows as a call far longer than its like, whose
-- work has a hundred stages ahead of it when the call returns.
-- when: _slow_launch
CREATE VIEW _full_queue AS
WITH ranked AS MATERIALIZED (
  SELECT id, launch_id, queue_id, end_ts, row_number() OVER (PARTITION BY queue_id ORDER BY ts, id) AS rank FROM _work
),
own AS (
  SELECT slow.*, min(queue_id) AS queue_id, arg_min(rank, (queue_id, rank)) AS rank
  FROM _slow_launch AS slow
  JOIN ranked ON ranked.launch_id = slow.id
  GROUP BY ALL
)
SELECT own.id, own.own_dur, max(ended.id) AS signal_id
FROM own
ASOF JOIN (SELECT queue_id, end_ts, max(rank) AS rank, arg_max(id, rank) AS id FROM ranked GROUP BY ALL) AS ended
  ON ended.queue_id = own.queue_id AND ended.end_ts <= own.end_ts
WHERE ended.end_ts > own.ts AND own.rank - ended.rank >= 100
GROUP BY ALL;

CREATE VIEW _full_queue AS
SELECT id, own_dur, id AS signal_id FROM _slow_launch;

-- What let each held call return: the end of a stage, or for a copy from pageable memory the start of its own.
CREATE TABLE _release AS
WITH holding AS MATERIALIZED (SELECT * FROM _holding_wait),
found AS (
  SELECT holding.id, 'wake_up' AS kind, signal_id, NULL::BIGINT AS own_dur
  FROM holding
  JOIN sync_edge ON wait_id = holding.id AND direction = 'gpu_to_host'
  UNION ALL
  SELECT holding.id, 'guessed_wake_up', ended.id, NULL
  FROM (SELECT * FROM holding WHERE id IN (SELECT wait_id FROM sync_edge WHERE signal_id IS NULL)) AS holding
  ASOF JOIN _work_end AS ended ON ended.end_ts <= holding.end_ts
  WHERE ended.end_ts > holding.ts
  UNION ALL
  SELECT id, 'full_queue', signal_id, own_dur FROM _full_queue
  UNION ALL
  SELECT launch_id, 'staging', work.id, NULL
  FROM _work AS work
  JOIN gpu_copy USING (id)
  WHERE host_memory = 'pageable' AND direction = 'host_to_device' AND work.ts BETWEEN launch_ts AND handed_ts
)
SELECT DISTINCT
  found.*, CASE kind WHEN 'staging' THEN _start_node(signal_id) ELSE _end_node(signal_id) END AS from_node,
  CASE kind WHEN 'staging' THEN signal.ts ELSE signal.end_ts END AS from_ts, signal.ts AS signal_ts
FROM found
LEFT JOIN _work AS signal ON signal.id = signal_id;

-- The nodes of each thread: the starts of calls, the returns of held ones, and the bounds of iterations.
CREATE TABLE _point AS
WITH point AS (
  SELECT _start_node(id) AS node, utid, upid, ts, 3 AS tie
  FROM _host_call
  WHERE is_launch OR NOT is_wait OR id IN (SELECT id FROM _release)
  UNION ALL
  SELECT _end_node(id), utid, upid, end_ts, CASE WHEN end_ts > ts THEN 0 ELSE 3 END
  FROM _host_call
  WHERE id IN (SELECT id FROM _release)
  UNION ALL
  SELECT
    unnest([_closing_node(number), _opening_node(number)]), utid, upid, unnest([end_ts, ts]),
    unnest([CASE kind WHEN 'window' THEN 4 ELSE 1 END, 2])
  FROM _iteration
  LEFT JOIN (SELECT utid, upid FROM thread) AS thread USING (utid)
)
SELECT
  * EXCLUDE (tie), lag(node) OVER on_thread AS earlier_node, lag(ts) OVER on_thread AS earlier_ts,
  row_number() OVER in_process AS position, lag(utid) OVER in_process AS other_utid,
  lag(node) OVER in_process AS other_node,
  lag(ts) OVER in_process AS other_ts
FROM point
WINDOW on_thread AS (PARTITION BY utid ORDER BY ts, tie, node),
  in_process AS (PARTITION BY upid ORDER BY ts, tie, node);

-- Each point at which another thread of the process goes on. Traces do not record that one thread waits for another,
-- as PyTorch's main thread does for its autograd thread. A thread is taken to have done so at its first point, and if
-- it began no slice in the middle half of a run of the other's calls.
CREATE TABLE _turn AS
WITH turn AS (
  SELECT *, lag(ts) OVER (PARTITION BY upid ORDER BY position) AS other_began_ts
  FROM _point
  WHERE utid IS DISTINCT FROM other_utid
)
SELECT
  node, turn.utid, upid, other_utid, other_node, other_ts,
  node % 4 <> 1 AND (earlier_node IS NULL
    OR other_began_ts < other_ts AND coalesce(own.ts <= other_began_ts + quarter, true))
    AS is_hand_over
FROM (SELECT *, (other_ts - other_began_ts) // 4 AS quarter FROM turn WHERE other_utid IS NOT NULL) AS turn
ASOF LEFT JOIN _host_slice AS own ON own.utid = turn.utid AND own.ts <= turn.other_ts - quarter;

-- Threads that mostly take turns act as one: they share a `lane`, and a slice on one holds the calls of all.
CREATE TABLE _thread_lane AS
WITH taking_turns AS (
  SELECT utid, min(utid) OVER (PARTITION BY upid) AS lane
  FROM (SELECT unnest([utid, other_utid]) AS utid, upid, is_hand_over FROM _turn)
  GROUP BY utid, upid
  HAVING count(*) >= 4 AND avg(is_hand_over::INTEGER) >= 0.5
)
SELECT utid, coalesce(lane, utid) AS lane FROM _host_thread LEFT JOIN taking_turns USING (utid);
