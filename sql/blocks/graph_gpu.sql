-- The GPU's side of the graph of dependencies: what each stage's start waits for. docs/replay.md has the rules.

-- The call that handed each stage over: its submit, or else its launch.
CREATE TABLE _handed_work AS
SELECT
  work.*, submit.id IS NOT NULL AS is_submitted, coalesce(submit.id, work.launch_id) AS call_id,
  coalesce(submit.ts, launch_ts) AS call_ts
FROM _work AS work
LEFT JOIN (SELECT stage_id, submit_id FROM correlation_edge WHERE is_primary) AS link ON link.stage_id = work.id
LEFT JOIN gpu_submit AS submit ON submit.id = link.submit_id;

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
SELECT forked.id, forked.ts, ended.id AS earlier_id, ended.end_ts
FROM forked
ASOF JOIN ended ON ended.launch_id = forked.launch_id AND ended.end_ts <= forked.ts;

-- `ready_ts` is when the source let the stage go, if it can be the last thing that the stage waited for. A stage that
-- started before its launch returned was handed over at some unknown point of the call, so whatever ended during the
-- call counts as later. One that ran mostly beside the stage ahead of it follows only that stage's start, and
-- at its old `lag` if it is a part of the same launch.
CREATE TABLE _stage_edge AS
SELECT
  id, ts, 'launch' AS kind, launch_id AS source_id, _start_node(call_id) AS from_node, call_ts AS from_ts,
  CASE WHEN handed_ts < ts THEN handed_ts WHEN handed_ts = ts THEN launch_ts END AS ready_ts, NULL::BIGINT AS via_id,
  NULL::BIGINT AS lag
FROM _handed_work
WHERE call_id IS NOT NULL
UNION ALL
SELECT
  id, ts, 'queue', free_id, CASE WHEN is_beside THEN _start_node(free_id) ELSE _end_node(free_id) END,
  CASE WHEN is_beside THEN ahead_ts ELSE free_ts END, free_ts, NULL, CASE WHEN is_part THEN ts - ahead_ts END
FROM (
  SELECT
    work.*, ahead.ts AS ahead_ts, work.free_ts - work.ts > ahead.dur / 2 OR work.end_ts < work.free_ts AS is_beside,
    is_beside AND work.launch_id IS NOT DISTINCT FROM ahead.launch_id AS is_part
  FROM _work AS work
  JOIN _work AS ahead ON ahead.id = work.free_id
)
UNION ALL
SELECT
  work.id, work.ts, 'signal', signal.id, _end_node(signal.id), signal.end_ts,
  CASE WHEN signal.ts <= work.ts THEN signal.end_ts END, min(via_id), NULL
FROM sync_edge
JOIN _work AS work ON work.id = wait_id
JOIN _work AS signal ON signal.id = signal_id
WHERE direction = 'gpu_to_gpu' AND signal.queue_id IS DISTINCT FROM work.queue_id
GROUP BY ALL
UNION ALL
SELECT
  work.id, work.ts, 'host_signal', call.id, _start_node(call.id), call.ts,
  CASE WHEN call.end_ts <= work.ts THEN call.end_ts END, min(via_id), NULL
FROM sync_edge
JOIN _work AS work ON work.id = wait_id
JOIN _host_call AS call ON call.id = signal_id
WHERE direction = 'host_to_gpu'
GROUP BY ALL
UNION ALL
SELECT id, ts, 'graph', earlier_id, _end_node(earlier_id), end_ts, end_ts, NULL, NULL FROM _graph_step;

CREATE VIEW _edge_into_stage AS
SELECT * FROM _stage_edge;

CREATE TABLE _loose_work AS
SELECT *, greatest(ready_ts, free_ts) AS known_ts FROM _handed_work WHERE coalesce(ts - known_ts > _prompt_ns(), true);

-- A stage that started long after all that it is known to wait for is taken to have waited for work on another queue
-- that ended just before. Else one without a launch follows the host's last point, or the last work to end. Else, on an
-- exact clock, it waited for something that the trace does not hold, and no fix shortens that.
-- when: _loose_work
CREATE VIEW _edge_into_stage__guessed AS
WITH judged AS (
  SELECT
    loose.id, loose.ts, ended.id AS ended_id, ended.end_ts, point.node, point.ts AS point_ts, launch_id,
    CASE WHEN free_ts >= handed_ts THEN _end_node(free_id) ELSE _start_node(call_id) END AS last_node,
    CASE WHEN free_ts >= handed_ts THEN free_ts ELSE call_ts END AS last_ts,
      greatest(free_ts, handed_ts) AS unsignalled_ts,
    ended.end_ts > coalesce(known_ts, _earliest()) AND loose.ts - ended.end_ts <= _prompt_ns() AS is_signalled
  FROM _loose_work AS loose
  ASOF LEFT JOIN _work_end AS ended ON ended.end_ts <= loose.ts
  ASOF LEFT JOIN (SELECT ts, min(node) AS node FROM _point GROUP BY ts) AS point ON point.ts < loose.ts
)
SELECT id, ts, 'guessed_signal' AS kind, _end_node(ended_id) AS from_node, end_ts AS from_ts, NULL::BIGINT AS lag
FROM judged
WHERE is_signalled
UNION ALL
SELECT
  id, ts, 'unlaunched', CASE WHEN follows_host THEN node ELSE _end_node(ended_id) END,
  CASE WHEN follows_host THEN point_ts ELSE end_ts END, NULL
FROM (SELECT *, coalesce(point_ts > end_ts, ended_id IS NULL) AS follows_host FROM judged)
WHERE launch_id IS NULL AND is_signalled IS NOT true AND coalesce(node, ended_id) IS NOT NULL
UNION ALL
SELECT id, ts, 'unexplained', last_node, last_ts, ts - last_ts
FROM judged
WHERE launch_id IS NOT NULL AND is_signalled IS NOT true
  AND (SELECT bool_and(status = 'exact') FROM clock_alignment) AND NOT EXISTS (SELECT 1 FROM gpu_submit)
  AND NOT EXISTS (
    SELECT 1 FROM _stage_edge AS edge
    WHERE edge.id = judged.id AND kind IN ('signal', 'host_signal', 'graph') AND ready_ts > unsignalled_ts
  );

-- Queues share one GPU. Kernels that each fill over half of it keep their order and overlap no more than they did,
-- and so do copies in one direction. A kernel whose grid is unknown may or may not fill it.
CREATE VIEW _sharing_edge AS
WITH user AS (
  SELECT
    work.id, work.ts, end_ts, work.queue_id, ugpu, coalesce(direction, 'cores') AS engine,
    direction IS NOT NULL OR multiprocessors IS NOT NULL AS is_known
  FROM _work AS work
  JOIN gpu_render_stage AS stage USING (id)
  LEFT JOIN gpu_grid USING (id)
  LEFT JOIN gpu_copy USING (id)
  ANTI JOIN _communication_name USING (name)
  WHERE ugpu IN (SELECT ugpu FROM _queue GROUP BY ugpu HAVING count(*) > 1) AND work.dur > 0
    AND (direction IN ('host_to_device', 'device_to_host')
      OR kind = 'compute' AND coalesce(blocks > multiprocessors // 2, true))
)
SELECT
  id, ts, _end_node(lag(id) OVER in_order) AS from_node, lag(end_ts) OVER in_order AS from_ts,
  is_known AND lag(is_known) OVER in_order AS is_known
FROM user
WINDOW in_order AS (PARTITION BY ugpu, engine ORDER BY ts, id)
QUALIFY lag(queue_id) OVER in_order <> queue_id;
