-- Latency by cause, and stalls. docs/methods/timing.md defines the three moments that split a latency.

-- native: gather
CREATE TABLE _placed_stage AS
SELECT id, queue_id, ts, dur, name, kind, clock_id FROM _stage;

-- native: gather
CREATE TABLE _placed_launch AS
SELECT * FROM _unsorted_launch;

-- native: gather
CREATE TABLE _wait AS
SELECT * FROM staged.wait;

-- native: join
CREATE TABLE _wait_with_stage AS
SELECT
  wait.signal_id, wait.wait_id, wait.via_id, wait.primitive, wait.direction, wait.host_ts, wait.host_dur, wait.method,
  wait.evidence,
  stage.ts AS stage_ts, stage.dur AS stage_dur
FROM _wait AS wait
LEFT JOIN _placed_stage AS stage ON stage.id = wait.signal_id;

-- Waits with the end of their signal, on the aligned clock.
CREATE VIEW _signal AS
SELECT
  *, CASE WHEN direction = 'host_to_gpu' THEN host_ts + greatest(host_dur, 0)
    WHEN stage_dur >= 0 THEN stage_ts + stage_dur END AS signal_ts
FROM _wait_with_stage;

-- For each stage: the last signal that it waited for, and the first host wait that it released.
-- when: _wait
CREATE VIEW _stage_sync AS
SELECT
  CASE direction WHEN 'gpu_to_host' THEN _signal.signal_id ELSE wait_id END AS stage_id,
  max(signal_ts) FILTER (direction <> 'gpu_to_host') AS signalled_ts,
  arg_max(_signal.signal_id, signal_ts) FILTER (direction <> 'gpu_to_host') AS signal_id,
  min(host_ts + host_dur) FILTER (direction = 'gpu_to_host' AND host_dur >= 0) AS released_ts
FROM _signal
GROUP BY 1;

CREATE VIEW _primary_link AS
SELECT * FROM staged.link WHERE is_primary;

-- Every stage with what it waited for. `lanes` adds `free_ts` and `free_id`: when its queue fell free.
-- native: join, lanes
CREATE TABLE _timeline AS
SELECT
  stage.id, stage.queue_id AS track, stage.ts, stage.dur, stage.name, stage.clock_id,
  link.launch_id, launch.name AS launch_name, launch.op, launch.ts AS launch_ts, launch.dur AS launch_dur,
  link.submit_id, submit.ts AS submit_ts, submit.dur AS submit_dur,
  sync.signalled_ts, sync.signal_id, sync.released_ts
FROM _placed_stage AS stage
LEFT JOIN _primary_link AS link ON link.stage_id = stage.id
LEFT JOIN _placed_launch AS launch ON launch.id = link.launch_id
LEFT JOIN staged.submit AS submit ON submit.id = link.submit_id
LEFT JOIN _stage_sync AS sync ON sync.stage_id = stage.id;

-- Stages that start well inside another of their queue, or that end after a wait for them. Most traces have none.
CREATE TABLE _odd_stage AS
SELECT free_id, track, free_ts - ts AS overlap, free_ts > ts AND free_ts >= ts + dur AS is_enclosed
FROM _timeline
WHERE dur >= 0 AND (is_enclosed OR greatest(overlap, ts + dur - released_ts) > _overlap_slack_ns());

-- when: _odd_stage
CREATE TABLE _late_end AS
WITH timeline AS NOT MATERIALIZED (SELECT * FROM _timeline),
stream AS (SELECT id FROM staged.queue WHERE kind = 'stream')
SELECT * FROM _late_ends_in('timeline', 'stream');

CREATE VIEW _late_end AS
SELECT NULL::BIGINT AS id WHERE false;

-- Stages that a later one on their queue starts and ends inside, and those whose end was stamped late. On a hardware
-- queue the first are parents. Elsewhere one that has several stages inside, by more than rounding, is inflated.
-- when: _odd_stage
CREATE TABLE _enclosing_stage AS
WITH enclosing AS (
  SELECT free_id AS id, count(*) > 1 AND NOT bool_or(is_hardware) AS is_inflated
  FROM (SELECT *, track IN (SELECT id FROM staged.queue WHERE kind = 'hardware') AS is_hardware FROM _odd_stage)
  WHERE is_enclosed AND (overlap > 1000 OR is_hardware)
  GROUP BY free_id
  UNION ALL
  SELECT id, true FROM _late_end
)
SELECT id, bool_or(is_inflated) AS is_inflated FROM enclosing GROUP BY id;

CREATE VIEW _enclosing_stage AS
SELECT id, true AS is_inflated FROM _late_end;

-- Such a stage holds up none that starts inside it, and an inflated one none at all. Those follow the last other stage
-- that had ended by their start.
-- when: _enclosing_stage
CREATE VIEW _queued_stage AS
WITH flagged AS (
  SELECT own.*, ahead.id IS NOT NULL AND (free_ts > ts OR is_inflated) AS is_misplaced
  FROM _timeline AS own
  LEFT JOIN _enclosing_stage AS ahead ON ahead.id = own.free_id
),
ended AS (
  SELECT track, ts + dur AS end_ts, arg_min(id, (ts, id)) AS id
  FROM _timeline
  WHERE dur > 0 AND id NOT IN (SELECT id FROM _enclosing_stage WHERE is_inflated)
  GROUP BY track, end_ts
)
SELECT own.* EXCLUDE (is_misplaced) REPLACE (ended.end_ts AS free_ts, ended.id AS free_id)
FROM (SELECT * FROM flagged WHERE is_misplaced) AS own
ASOF LEFT JOIN ended ON ended.track = own.track AND ended.end_ts <= own.ts
UNION ALL
SELECT * EXCLUDE (is_misplaced) FROM flagged WHERE NOT is_misplaced;

CREATE VIEW _queued_stage AS
SELECT * FROM _timeline;

CREATE VIEW _handed_stage AS
SELECT *, coalesce(submit_ts + greatest(submit_dur, 0), launch_ts + greatest(launch_dur, 0)) AS handed_ts
FROM _queued_stage;

CREATE VIEW launch_latency AS
WITH moment AS (
  -- Each moment is clamped between the one before it and the stage's start. greatest() skips NULLs.
  SELECT *,
    CASE WHEN ts >= launch_ts THEN least(greatest(handed_ts, launch_ts), ts) END AS handed,
    CASE WHEN ts >= launch_ts THEN least(greatest(free_ts, handed_ts, launch_ts), ts) END AS free,
    CASE WHEN ts >= launch_ts THEN least(greatest(signalled_ts, free_ts, handed_ts, launch_ts), ts) END AS signalled
  FROM _handed_stage
  WHERE launch_ts IS NOT NULL
)
SELECT
  launch_id, moment.id AS stage_id, launch_name, name AS stage_name, op, track AS queue_id,
  launch_ts, ts AS stage_ts, dur AS stage_dur,
  ts - launch_ts AS latency,
  try(latency + CASE WHEN status = 'exact' THEN 0
    WHEN status <> 'inconsistent' THEN lower_ns - offset_ns END) AS latency_min,
  try(latency + CASE WHEN status = 'exact' THEN 0
    WHEN status <> 'inconsistent' THEN upper_ns - offset_ns END) AS latency_max,
  handed - launch_ts AS host_call_dur,
  free - handed AS queued_dur,
  signalled - free AS sync_wait_dur,
  ts - signalled AS residual_dur,
  greatest(ts - greatest(launch_ts, free_ts), 0) AS idle_dur,
  CASE
    WHEN signalled > free THEN signal_id
    WHEN free > handed THEN free_id
    WHEN ts >= launch_ts THEN coalesce(submit_id, launch_id)
  END AS blocker_id
FROM moment
LEFT JOIN clock_alignment AS clock ON clock.id = moment.clock_id;

CREATE TABLE sync_edge AS
WITH waiter AS (
  SELECT
    signal.*,
    CASE direction WHEN 'gpu_to_host' THEN host_ts ELSE greatest(stage.handed_ts, stage.free_ts) END AS ready_ts,
    CASE WHEN direction <> 'gpu_to_host' THEN stage.ts WHEN host_dur >= 0 THEN host_ts + host_dur END AS resumed_ts
  FROM _signal AS signal
  LEFT JOIN _handed_stage AS stage ON stage.id = signal.wait_id
)
SELECT
  signal_id, wait_id, via_id, coalesce(primitive, 'unknown') AS primitive, direction, method, evidence,
  CASE
    WHEN signal_ts IS NOT NULL AND ready_ts IS NOT NULL THEN greatest(least(signal_ts, resumed_ts) - ready_ts, 0)
  END AS stall_dur,
  signal_ts IS NOT NULL AND row_number()
    OVER (PARTITION BY wait_id ORDER BY signal_ts DESC NULLS LAST, signal_id DESC, via_id) = 1 AS is_binding
FROM waiter
ORDER BY wait_id, signal_id, via_id;

CREATE VIEW _stats__latency AS
SELECT
  unnest(['tpext_negative_latency', 'tpext_clock_inconsistent']) AS name,
  unnest([(SELECT count(*) FROM _timeline WHERE ts < launch_ts),
    (SELECT count(*) FROM clock_alignment WHERE status = 'inconsistent')]) AS value;

-- when: _odd_stage, _clock.is_open
CREATE VIEW _stats__late_ends AS
SELECT 'tpext_end_stamp_late' AS name, count(DISTINCT id) AS value FROM _late_end;

CREATE VIEW _info_stats AS
SELECT 'tpext_wait_unresolved' AS name, count(*) AS value FROM sync_edge WHERE signal_id IS NULL;
