-- The graph of dependencies as the native `replay` reads it: every edge, with the lag that is typical of its kind.
-- docs/replay.md has the rules and the constants.

-- What stands in for a figure of which the trace has no example.
CREATE MACRO _assumed(name) AS CASE name
  WHEN 'launch_ns' THEN 8000
  WHEN 'queue_ns' THEN 1500
  WHEN 'wake_up_ns' THEN 5000
  WHEN 'event_ns' THEN 4000
  WHEN 'graph_launch_ns' THEN 20000
  WHEN 'graph_launch_ns_per_stage' THEN 1000
  WHEN 'graph_gap_ns' THEN 1000
  WHEN 'copy_call_ns' THEN 10000
  WHEN 'copy_start_ns' THEN 2000
  WHEN 'small_copy_bytes' THEN 65536
  WHEN 'pinned_bytes_per_ns' THEN 25
END;

CREATE TABLE _typical_gap AS
SELECT coalesce(quantile_disc(ts - free_ts, 0.5), _assumed('queue_ns')) AS dur
FROM _handed_work
WHERE free_ts BETWEEN handed_ts AND ts AND ready_ts = free_ts;

-- For each call that hands work over: how long the calls of its name take to start work on an idle queue. Without
-- submits, a far longer time than the call's own is a wait that the trace does not show, and no launch delay.
CREATE TABLE _typical_launch AS
WITH by_name AS (
  SELECT name, least(
    quantile_disc(work.ts - call_ts, 0.5),
    CASE WHEN NOT bool_or(is_submitted) THEN quantile_disc(call.end_ts - call.ts, 0.5) + _prompt_ns() END
  ) AS dur
  FROM _handed_work AS work
  JOIN _host_call AS call ON call.id = call_id
  WHERE coalesce(free_ts <= call_ts, true) AND ready_ts <= handed_ts
  GROUP BY name
)
SELECT call.id, coalesce(by_name.dur, _assumed('launch_ns')) AS dur
FROM _host_call AS call LEFT JOIN by_name USING (name);

-- Two waits are guessed at the end of an iteration. A frame waits for a GPU that was busy nine tenths of it. A run
-- waits for its work, in a trace that records no waits; if its clock leaves room, that work may have ended far later.
CREATE VIEW _guessed_release AS
WITH span AS (
  SELECT number AS id, 0 AS lane, ts, end_ts FROM _iteration WHERE is_paced
),
busy AS (
  SELECT * FROM _any_gpu_busy
),
waiting AS (
  SELECT _closing_node(id) AS node, NULL AS since_ts
  FROM _covered('span', 'busy')
  JOIN span USING (id)
  WHERE dur >= 0.9 * (end_ts - ts)
  UNION ALL
  SELECT _closing_node(number), ts FROM _iteration
  WHERE kind = 'run' AND NOT is_paced AND NOT EXISTS (SELECT 1 FROM _host_wait)
)
SELECT
  node, ts, earlier_ts, 'guessed_wake_up' AS kind, _end_node(ended.id) AS from_node, ended.end_ts AS from_ts,
  since_ts IS NOT NULL AND EXISTS (SELECT 1 FROM clock_alignment WHERE status <> 'exact') AS may_be_later
FROM (SELECT * FROM _point JOIN waiting USING (node)) AS point
ASOF JOIN _work_end AS ended ON ended.end_ts <= point.ts
WHERE ended.end_ts > coalesce(since_ts, earlier_ts);

-- Each point at which the GPU held the host up. `own_dur` is what it takes with nothing to wait for.
CREATE TABLE _held_point AS
WITH released AS (
  SELECT point.node, point.ts, earlier_ts, kind, from_node, from_ts, own_dur, name
  FROM _point AS point
  JOIN _release ON _end_node(_release.id) = point.node
  JOIN _host_call AS call USING (id)
  UNION ALL BY NAME
  SELECT * FROM _guessed_release
),
timed AS (
  SELECT *, max(from_ts) OVER (PARTITION BY node) AS last_ts, last_ts > earlier_ts AS is_bound FROM released
)
SELECT
  node, ts, kind, from_node, from_ts, may_be_later,
  coalesce(own_dur, greatest(ts - greatest(last_ts, earlier_ts), 0)) AS own_dur,
  CASE WHEN is_bound THEN ts - last_ts ELSE coalesce(
    quantile_disc(CASE WHEN is_bound THEN greatest(ts - last_ts, 0) END, 0.5) OVER (PARTITION BY name),
    _assumed('wake_up_ns')
  ) END AS wake_up_dur
FROM timed;

-- Each point with its lane and its iteration.
CREATE TABLE _placed_point AS
SELECT point.*, lane, CASE WHEN point.ts <= iteration.end_ts THEN number END AS iteration
FROM _point AS point
JOIN _thread_lane USING (utid)
ASOF LEFT JOIN _iteration AS iteration ON iteration.ts <= point.ts - (node % 2);

-- The waits of each run or step, which ends only when their work has. One is closing if no launch follows it there.
-- A guessed step may be no more than a turn of a loop, unless it waits for the device.
CREATE TABLE _step_wait AS
WITH last_launch AS (
  SELECT iteration, max(ts) AS ts
  FROM _placed_point
  WHERE node IN (SELECT _start_node(id) FROM _host_call WHERE is_launch OR is_submit)
  GROUP BY iteration
)
SELECT wait.id, node, number, iteration.end_ts, coalesce(last_launch.ts <= wait.ts, true) AS is_closing
FROM _placed_point AS point
JOIN _host_wait AS wait ON _end_node(wait.id) = node
LEFT JOIN last_launch USING (iteration)
JOIN _iteration AS iteration ON number = point.iteration
WHERE NOT is_paced AND (evidence = 'stated' OR kind = 'window' OR primitive IN ('device_sync', 'work_done'));

-- Where such a wait is removed, the step's end waits instead. What follows a closing wait needs the result.
CREATE VIEW _dormant_edge AS
SELECT
  from_node, from_ts, _closing_node(number) AS to_node, end_ts AS to_ts, id AS via_id, 'deferred' AS kind,
  row_number() OVER (PARTITION BY number ORDER BY from_node, id) AS place,
  wake_up_dur + CASE WHEN is_closing AND ts = max(ts) OVER (PARTITION BY number) THEN end_ts - ts ELSE 0 END AS typical
FROM _held_point
JOIN _step_wait USING (node)
WHERE from_node IS NOT NULL;

-- Where submits are batched, their work waits for the last submit before the next wait or bound.
-- when: gpu_submit
CREATE VIEW _dormant_edge__batch AS
WITH point AS (
  SELECT *, count(CASE WHEN node % 4 > 0 THEN 1 END) OVER (PARTITION BY lane ORDER BY position ROWS UNBOUNDED PRECEDING)
    AS stretch
  FROM _placed_point
),
submit AS (
  SELECT _slice_of(node) AS id, arg_max(node, position) OVER batch AS last_node, max(ts) OVER batch AS last_ts
  FROM point
  WHERE node IN (SELECT _start_node(id) FROM gpu_submit)
  WINDOW batch AS (PARTITION BY lane, stretch)
)
SELECT
  last_node AS from_node, last_ts AS from_ts, _start_node(work.id) AS to_node, work.ts AS to_ts, submit.id AS via_id,
  typical.dur AS typical, 'batch' AS kind
FROM submit
JOIN _handed_work AS work ON work.call_id = submit.id
JOIN _typical_launch AS typical ON typical.id = submit.id
WHERE last_node <> _start_node(submit.id);

-- A first stage that starts long after its launch waited behind work from before the trace, which no fix moves. Where
-- submits are recorded, or clocks are loose, other causes are likelier.
CREATE TABLE _work_behind_unrecorded AS
SELECT id
FROM (SELECT * FROM _work QUALIFY row_number() OVER (PARTITION BY ugpu ORDER BY ts, id) = 1)
WHERE ts - handed_ts > 1e6 AND NOT EXISTS (SELECT 1 FROM gpu_submit)
  AND (SELECT bool_and(status <> 'bounded' AND status <> 'one_sided') FROM clock_alignment);

-- Numbered natively, as DuckDB cannot sort this many rows beside the joins under a low memory limit. Of a node's edges
-- that come equally near to it, the first binds, so the first three columns, which are all that the routine sorts by,
-- must tell any two apart. `tie` is the first three letters of the kind. `place` is the node that the edge comes from;
-- deferred edges have one of their own, since several waits can defer the same work.
-- native: number
CREATE TABLE _numbered_edge AS
WITH own AS (
  SELECT node, max(own_dur) AS dur, bool_or(may_be_later) AS may_be_later FROM _held_point GROUP BY node
),
hand_over AS (
  SELECT * FROM _turn WHERE is_hand_over
),
edge AS (
  SELECT
    CASE WHEN own.node IS NOT NULL THEN 'wait' WHEN hand_over.node IS NOT NULL THEN 'order' ELSE 'host' END AS kind,
    earlier_node AS from_node, earlier_ts AS from_ts, point.node AS to_node, ts AS to_ts, lane,
    CASE kind WHEN 'wait' THEN own.dur WHEN 'order' THEN 0 ELSE ts - earlier_ts END AS typical,
    CASE WHEN may_be_later THEN 0 END AS other
  FROM _placed_point AS point
  LEFT JOIN own USING (node)
  LEFT JOIN hand_over USING (node)
  WHERE earlier_node IS NOT NULL
  UNION ALL
  SELECT 'host', point.other_node, point.other_ts, node, ts, lane, ts - point.other_ts, NULL
  FROM _placed_point AS point
  SEMI JOIN hand_over USING (node)
  UNION ALL BY NAME
  SELECT kind, from_node, from_ts, node AS to_node, ts AS to_ts, wake_up_dur AS typical,
    CASE WHEN may_be_later THEN ts - from_ts END AS other
  FROM _held_point
  WHERE from_node IS NOT NULL
  UNION ALL BY NAME
  SELECT
    'run' AS kind, _start_node(id) AS from_node, ts AS from_ts, _end_node(id) AS to_node, end_ts AS to_ts,
    dur AS typical
  FROM _work
  UNION ALL BY NAME
  SELECT
    kind, from_node, from_ts, _start_node(into_stage.id) AS to_node, ts AS to_ts, via_id,
    coalesce(lag, CASE WHEN kind IN ('launch', 'host_signal')
      THEN launch.dur END, (SELECT dur FROM _typical_gap)) AS typical
  FROM _edge_into_stage AS into_stage
  LEFT JOIN _typical_launch AS launch ON _start_node(launch.id) = from_node
  WHERE into_stage.id NOT IN (FROM _work_behind_unrecorded)
  UNION ALL BY NAME
  SELECT 'sharing' AS kind, from_node, from_ts, _start_node(id) AS to_node, ts AS to_ts, 0 AS typical, is_known
  FROM _sharing_edge
  UNION ALL BY NAME
  SELECT * FROM _dormant_edge
)
SELECT
  to_node, (ascii(kind) << 16) + (ascii(kind[2]) << 8) + ascii(kind[3]) AS tie,
  coalesce(place, from_node) AS place, edge.* EXCLUDE (to_node, place, is_known, typical, other),
  typical::BIGINT AS typical, CASE WHEN is_known IS NOT false
    THEN coalesce(other, typical)::BIGINT END AS other_typical,
  kind IN ('deferred', 'batch') AS is_dormant, cost
FROM edge
LEFT JOIN _node_cost AS cost ON cost.node = to_node AND kind IN ('host', 'launch', 'queue');

-- tpext/decode/native/routines.h explains the columns. Only the host's edges have a `lane`. `via_id` is the call that
-- set a wait up, or the one whose change wakes a dormant edge.
-- native: join
CREATE TABLE _edge AS
SELECT edge.*, edge.number AS id FROM _numbered_edge AS edge;

-- What the profiler says that it added just before each node.
-- when: profiler_cost
CREATE VIEW _node_cost AS
WITH on_host AS (
  SELECT utid, ts, profiler_cost.dur
  FROM profiler_cost
  JOIN slice USING (id)
  JOIN thread_track ON thread_track.id = slice.track_id
)
SELECT node, sum(dur)::BIGINT AS cost
FROM on_host
ASOF JOIN (SELECT utid, ts, min(node) AS node FROM _point WHERE node % 4 <> 1 GROUP BY utid, ts) AS next
  ON next.utid = on_host.utid AND next.ts > on_host.ts
GROUP BY node
UNION ALL
SELECT _start_node(id), sum(dur)::BIGINT FROM profiler_cost SEMI JOIN _work USING (id) GROUP BY id;

CREATE VIEW _node_cost AS
SELECT 0::BIGINT AS node, 0::BIGINT AS cost WHERE false;

-- An iteration's bounds are marks 2n and 2n + 1. A mark holds its bound, and the work that the process launched since
-- the bound before. Work that was launched before the trace began belongs to the first.
-- native: gather
CREATE TABLE _bound_mark AS
WITH bound AS MATERIALIZED (
  SELECT
    unnest([2 * number, 2 * number + 1]) AS mark, unnest([_opening_node(number), _closing_node(number)]) AS node,
    unnest([ts, CASE kind WHEN 'window' THEN _latest() ELSE end_ts END]) AS ts
  FROM _iteration
),
work AS (
  SELECT work.id, coalesce(launch_ts, CASE
    WHEN work.ts < min(CASE WHEN launch_id IS NOT NULL THEN work.ts END) OVER (PARTITION BY work.queue_id)
    THEN _earliest() ELSE work.ts
  END) AS launch_ts
  FROM _work AS work
  LEFT JOIN _host_call AS call ON call.id = launch_id
  WHERE coalesce(call.upid = (SELECT min(upid) FROM _iteration JOIN thread USING (utid)), true)
)
SELECT mark, node FROM bound
UNION ALL
SELECT 2, _start_node(id) FROM _work_behind_unrecorded
UNION ALL
SELECT mark, _end_node(id)
FROM work
ASOF JOIN (SELECT ts, min(mark) AS mark FROM bound GROUP BY ts) AS next ON next.ts > work.launch_ts;

-- The same for every node, each its own mark.
-- native: gather
CREATE TABLE _node_mark AS
SELECT DISTINCT unnest([from_node, to_node]) AS node, node AS mark FROM _edge;
