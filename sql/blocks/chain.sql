-- What each moment last waited for. A moment is the start of a stage, the return of a host wait, or the point at
-- which a thread took over from another. Each has one parent, so together they form trees, and the way from a moment
-- to its root is its critical path. docs/methods.md has the rules.

-- Launches and waits, each with the one before it in its process.
CREATE TABLE _host_call AS
WITH call AS (
  SELECT id, coalesce(utid, -1) AS utid, ts, ts + greatest(dur, 0) AS end_ts, ts AS order_ts, false AS is_wait
  FROM host_launch
  UNION ALL
  SELECT id, utid, ts, end_ts, end_ts, true FROM _host_wait
)
SELECT
  call.*, upid,
  lag(call.utid) OVER in_order AS previous_utid,
  lag(order_ts) OVER in_order AS previous_ts,
  lag(is_wait) OVER in_order AS follows_wait
FROM call
LEFT JOIN thread ON thread.utid = call.utid
WINDOW in_order AS (PARTITION BY upid ORDER BY order_ts, is_wait DESC, call.id);

-- A wait held its thread up if its signal came during it, and the thread launched nothing meanwhile.
CREATE VIEW _wake_up AS
SELECT
  -1 - 2 * wait.id AS id, wait.id AS slice_id, wait.utid, wait.end_ts AS ts, signal.id AS parent_id,
  signal.ts AS from_ts,
  least(signal.end_ts, wait.end_ts) AS ready_ts, 'gpu' AS lead_kind, signal.id AS lead_id, 'wake_up' AS gap_kind
FROM _work AS signal
JOIN _host_wait AS wait ON wait.signal_id = signal.id
JOIN _host_call AS call ON call.id = wait.id AND call.is_wait
WHERE stall_dur > 0 AND signal.ts <= wait.end_ts
  AND NOT coalesce(previous_utid = wait.utid AND previous_ts > wait.ts AND NOT follows_wait, false);

-- Traces do not record that one thread waits for another, as PyTorch's main thread does for its autograd thread.
-- A thread is taken to have done so if it began no slice while the other made a run of calls.
CREATE VIEW _take_over AS
WITH turn AS (
  SELECT *, lag(order_ts) OVER (PARTITION BY upid ORDER BY order_ts, is_wait DESC, id) AS other_began_ts
  FROM _host_call
  WHERE utid IS DISTINCT FROM previous_utid
)
SELECT -2 - 2 * turn.id AS id, turn.utid, previous_ts AS ts, previous_utid
FROM (SELECT * FROM turn WHERE other_began_ts < previous_ts) AS turn
ASOF LEFT JOIN _host_slice AS own ON own.utid = turn.utid AND own.ts <= turn.previous_ts
WHERE coalesce(own.ts <= other_began_ts, true)
QUALIFY row_number() OVER (PARTITION BY turn.id ORDER BY is_wait) = 1;

-- Where a thread woke up and took over at the same instant, only the wake-up with the latest signal is kept.
CREATE TABLE _host_moment AS
SELECT * FROM (SELECT * FROM _wake_up UNION ALL BY NAME SELECT * FROM _take_over)
QUALIFY row_number() OVER (PARTITION BY utid, ts ORDER BY ready_ts DESC NULLS LAST, id) = 1;

-- A graph's inner dependencies are not recorded. Where one launch used several queues, a stage is taken to
-- follow the last stage of that launch that ended before it.
CREATE VIEW _graph_step AS
WITH forked AS (
  SELECT *
  FROM _work
  WHERE launch_id IN (SELECT launch_id FROM _work GROUP BY launch_id HAVING min(queue_id) < max(queue_id))
),
ended AS (
  SELECT launch_id, end_ts, max(id) AS id FROM forked WHERE dur > 0 GROUP BY launch_id, end_ts
)
SELECT forked.id, ended.id AS earlier_id, ended.end_ts
FROM forked
ASOF JOIN ended ON ended.launch_id = forked.launch_id AND ended.end_ts <= forked.ts;

-- The last of the things that a stage waited for. Where it started before its launch returned, the work was handed
-- over at some unknown point of the call, so whatever ended during the call counts as later.
CREATE TABLE _stage_cause AS
WITH signalled AS (
  SELECT wait_id, signal.id, signal.ts, signal.end_ts
  FROM _work AS signal
  JOIN sync_edge ON signal_id = signal.id
  WHERE is_binding AND direction = 'gpu_to_gpu'
),
host_signal AS (
  SELECT wait_id, slice.id, ts + greatest(dur, 0) AS end_ts, coalesce(utid, -1) AS utid
  FROM slice
  JOIN sync_edge ON signal_id = slice.id
  LEFT JOIN thread_track ON thread_track.id = slice.track_id
  WHERE is_binding AND direction = 'host_to_gpu'
),
candidate AS (
  SELECT
    work.*, signalled.id AS signal_id, graph.earlier_id, graph.end_ts AS graph_ts,
    CASE WHEN signalled.ts <= work.ts THEN signalled.end_ts END AS signalled_ts,
    CASE WHEN handed_ts < work.ts THEN handed_ts WHEN handed_ts = work.ts THEN launch_ts END AS launched_ts,
    CASE WHEN host_signal.end_ts <= work.ts THEN host_signal.end_ts END AS released_ts,
    host_signal.id AS releaser_id, host_signal.utid AS releaser_utid,
    greatest(launched_ts, free_ts, signalled_ts, released_ts, graph_ts) AS last_ts
  FROM _work AS work
  LEFT JOIN signalled ON signalled.wait_id = work.id
  LEFT JOIN host_signal ON host_signal.wait_id = work.id
  LEFT JOIN _graph_step AS graph ON graph.id = work.id
),
judged AS (
  SELECT *, CASE last_ts
    WHEN launched_ts THEN 'launch' WHEN free_ts THEN 'queue' WHEN signalled_ts THEN 'signal'
    WHEN released_ts THEN 'host_signal' WHEN graph_ts THEN 'graph'
  END AS cause
  FROM candidate
)
SELECT
  judged.id, judged.ts, cause, ready_ts IS NOT NULL AS is_launched,
  CASE cause
    WHEN 'launch' THEN launch_id WHEN 'queue' THEN free_id WHEN 'signal' THEN signal_id
    WHEN 'host_signal' THEN releaser_id WHEN 'graph' THEN earlier_id
  END AS blocker_id,
  CASE cause WHEN 'launch' THEN handed_ts ELSE least(last_ts, judged.ts) END AS ready_ts,
  CASE cause WHEN 'launch' THEN coalesce(launch.utid, -1) WHEN 'host_signal' THEN releaser_utid END AS utid,
  CASE cause WHEN 'launch' THEN launch_ts WHEN 'host_signal' THEN released_ts END AS host_ts
FROM judged
LEFT JOIN host_launch AS launch ON launch.id = judged.launch_id;

-- A moment spans the time from its parent's (`from_ts`) to its own (`ts`), in two parts. Until `ready_ts` the
-- lead runs: the stage `lead_id` on the GPU, or the thread `lead_id` on the host. The rest is a gap before `slice_id`.
-- native: tree
CREATE TABLE _moment_tree AS
WITH after_host AS (
  SELECT
    id, id AS slice_id, ts, ready_ts, utid, host_ts,
    CASE cause WHEN 'launch' THEN 'launch_delay' ELSE 'sync_delay' END AS gap_kind
  FROM _stage_cause
  WHERE utid IS NOT NULL
  UNION ALL
  SELECT id, NULL, ts, ts, previous_utid, ts, NULL FROM _host_moment WHERE previous_utid IS NOT NULL
)
SELECT
  after_host.id, after_host.slice_id, earlier.id AS parent_id, earlier.ts AS from_ts, after_host.ready_ts,
  after_host.ts,
  'host' AS lead_kind, after_host.utid AS lead_id, after_host.gap_kind
FROM after_host
ASOF LEFT JOIN _host_moment AS earlier ON earlier.utid = after_host.utid AND earlier.ts <= after_host.host_ts
UNION ALL
SELECT
  stage.id, stage.id, blocker.id, blocker.ts, coalesce(stage.ready_ts, stage.ts), stage.ts, 'gpu', blocker.id,
  CASE
    WHEN stage.cause = 'signal' THEN 'sync_delay'
    WHEN stage.cause = 'graph' THEN 'graph_gap'
    WHEN stage.is_launched THEN 'queue_gap'
    ELSE 'unexplained'
  END
FROM _stage_cause AS stage
LEFT JOIN _stage_cause AS blocker ON blocker.id = stage.blocker_id
WHERE stage.utid IS NULL
UNION ALL
SELECT id, slice_id, parent_id, from_ts, ready_ts, ts, lead_kind, lead_id, gap_kind
FROM _host_moment
WHERE previous_utid IS NULL;
