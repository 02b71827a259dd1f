-- What each moment of the graph last waited for. A moment is the start of a stage, the return of a host wait, or the
-- point at which a thread took over from another. Each has one parent, so together they form trees, and the way from a
-- moment to its root is its critical path. docs/methods.md has the rules.

-- A held call was held up if its last signal ended during it.
CREATE VIEW _wake_up AS
SELECT
  -1 - 2 * call.id AS id, call.id AS slice_id, call.utid, call.end_ts AS ts, signal_id AS parent_id,
  signal_ts AS from_ts, least(_release.from_ts, call.end_ts) AS ready_ts, 'gpu' AS lead_kind, signal_id AS lead_id,
  'wake_up' AS gap_kind
FROM _release
JOIN _host_call AS call USING (id)
JOIN _point AS point ON point.node = _end_node(call.id)
WHERE kind IN ('wake_up', 'full_queue') AND ready_ts > earlier_ts AND signal_ts <= call.end_ts
QUALIFY row_number() OVER (PARTITION BY call.id ORDER BY _release.from_ts DESC, signal_id DESC) = 1;

-- Where a thread woke up and took over at the same instant, only the wake-up with the latest signal is kept.
CREATE TABLE _host_moment AS
SELECT * FROM (
  SELECT * FROM _wake_up
  UNION ALL BY NAME
  SELECT -2 - 2 * node AS id, utid, other_ts AS ts, other_utid AS previous_utid FROM _turn WHERE is_hand_over
)
QUALIFY row_number() OVER (PARTITION BY utid, ts ORDER BY ready_ts DESC NULLS LAST, id) = 1;

-- The last of the things that a stage waited for.
CREATE TABLE _stage_cause AS
WITH last_edge AS (
  SELECT id, arg_max({'kind': kind, 'id': source_id, 'ts': ready_ts},
    (ready_ts, -list_position(['launch', 'queue', 'signal', 'host_signal', 'graph'], kind), source_id)) AS edge
  FROM _stage_edge
  WHERE ready_ts IS NOT NULL
  GROUP BY id
)
SELECT
  work.id, work.ts, edge.kind AS cause, work.ready_ts IS NOT NULL AS is_launched, edge.id AS blocker_id,
  CASE cause WHEN 'launch' THEN handed_ts WHEN cause THEN least(edge.ts, work.ts) END AS ready_ts, call.utid,
  CASE cause WHEN 'launch' THEN launch_ts WHEN 'host_signal' THEN edge.ts END AS host_ts
FROM _work AS work
LEFT JOIN last_edge USING (id)
LEFT JOIN _host_call AS call ON call.id = edge.id;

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
