-- Latency by cause, and stalls. docs/methods.md defines the three moments that split a latency.

CREATE TABLE _wait AS
SELECT * FROM staged.wait;

-- Waits with the end of their signal, on the aligned clock.
CREATE TABLE _signal AS
SELECT
  wait.*,
  CASE WHEN direction = 'host_to_gpu' THEN host_ts + greatest(host_dur, 0)
    WHEN stage.dur >= 0 THEN stage.ts + stage.dur
  END AS signal_ts
FROM _stage AS stage
RIGHT JOIN _wait AS wait ON stage.id = wait.signal_id;

-- For each stage: the last signal that it waited for, and the first host wait that it released.
CREATE VIEW _stage_sync AS
SELECT stage_id, max(signal_ts) AS signalled_ts, arg_max(signal_id, signal_ts) AS signal_id, min(released_ts) AS released_ts
FROM (
  SELECT wait_id AS stage_id, signal_ts, signal_id, NULL::BIGINT AS released_ts FROM _signal WHERE direction <> 'gpu_to_host'
  UNION ALL
  SELECT signal_id, NULL, NULL, host_ts + host_dur FROM _signal WHERE direction = 'gpu_to_host' AND host_dur >= 0
)
GROUP BY stage_id;

CREATE VIEW _primary_launch AS
SELECT
  link.stage_id, link.launch_id, launch.name AS launch_name, launch.op, launch.ts AS launch_ts,
  coalesce(submit.ts + greatest(submit.dur, 0), launch.ts + greatest(launch.dur, 0)) AS handed_ts,
  nullif(submit.id, link.launch_id) AS submit_id
FROM staged.link
JOIN staged.launch ON launch.id = link.launch_id
LEFT JOIN staged.submit ON submit.id = link.submit_id
WHERE link.is_primary;

-- Every stage with its three moments. The kernel adds `free_ts` and `free_id`: when its queue fell free.
-- kernel: lanes
CREATE TABLE _timeline AS
SELECT
  stage.id, stage.queue_id AS track, stage.ts, stage.dur, stage.name, stage.clock_id,
  launch.* EXCLUDE (stage_id),
  sync.* EXCLUDE (stage_id)
FROM _stage AS stage
LEFT JOIN _primary_launch AS launch ON launch.stage_id = stage.id
LEFT JOIN _stage_sync AS sync ON sync.stage_id = stage.id;

CREATE VIEW launch_latency AS
WITH moment AS (
  -- Each moment is clamped between the one before it and the stage's start. greatest() skips NULLs.
  SELECT *,
    CASE WHEN ts >= launch_ts THEN least(greatest(handed_ts, launch_ts), ts) END AS handed,
    CASE WHEN ts >= launch_ts THEN least(greatest(free_ts, handed_ts, launch_ts), ts) END AS free,
    CASE WHEN ts >= launch_ts THEN least(greatest(signalled_ts, free_ts, handed_ts, launch_ts), ts) END AS signalled
  FROM _timeline
  WHERE launch_id IS NOT NULL
)
SELECT
  launch_id, moment.id AS stage_id, launch_name, name AS stage_name, op, track AS queue_id,
  launch_ts, ts AS stage_ts, dur AS stage_dur,
  ts - launch_ts AS latency,
  ts - launch_ts + CASE WHEN status = 'exact' THEN 0 WHEN status <> 'inconsistent' THEN lower_ns - offset_ns END AS latency_min,
  ts - launch_ts + CASE WHEN status = 'exact' THEN 0 WHEN status <> 'inconsistent' THEN upper_ns - offset_ns END AS latency_max,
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
  LEFT JOIN _timeline AS stage ON stage.id = signal.wait_id
)
SELECT
  signal_id, wait_id, via_id, coalesce(primitive, 'unknown') AS primitive, direction, method, evidence,
  CASE WHEN signal_ts IS NOT NULL AND ready_ts IS NOT NULL THEN greatest(least(signal_ts, resumed_ts) - ready_ts, 0) END AS stall_dur,
  signal_ts IS NOT NULL AND row_number() OVER (PARTITION BY wait_id ORDER BY signal_ts DESC NULLS LAST, signal_id DESC, via_id) = 1 AS is_binding
FROM waiter
ORDER BY wait_id, signal_id, via_id;

CREATE VIEW _stats__latency AS
SELECT
  unnest(['tpext_negative_latency', 'tpext_clock_inconsistent']) AS name,
  unnest([(SELECT count(*) FROM _timeline WHERE ts < launch_ts), (SELECT count(*) FROM clock_alignment WHERE status = 'inconsistent')]) AS value;

CREATE VIEW _stats__waits AS
SELECT 'tpext_wait_unresolved' AS name, count(*) AS value FROM sync_edge WHERE signal_id IS NULL;
