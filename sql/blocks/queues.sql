-- When each queue and each GPU was busy, and the gaps between.

-- A label tells queues of one name apart. Queues of an unknown GPU count as one GPU.
CREATE TABLE _queue AS
SELECT
  id, gpu_id, coalesce(ugpu, -1) AS ugpu,
  coalesce(name, 'queue ' || id) || CASE
    WHEN count(*) OVER (PARTITION BY name) = 1 OR name IS NULL THEN ''
    WHEN count(*) OVER (PARTITION BY name, gpu_id) = 1 AND gpu_id IS NOT NULL THEN ' of GPU ' || gpu_id
    ELSE ' #' || row_number() OVER (PARTITION BY name ORDER BY id)
  END AS label
FROM gpu_queue;

-- Every stage, with the moments of its launch. One that never ended counts as an instant.
-- `lanes` adds `free_ts` and `free_id`: when its queue fell free.
-- native: lanes
CREATE TABLE _queued_work AS
SELECT
  stage.id, stage.queue_id AS track, coalesce(queue.ugpu, -1) AS ugpu, stage.ts, greatest(stage.dur, 0) AS dur,
  launch_id, launch_ts,
  launch_ts + host_call_dur AS handed_ts,
  stage.ts - residual_dur AS ready_ts
FROM gpu_render_stage AS stage
LEFT JOIN launch_latency AS latency ON latency.stage_id = stage.id
LEFT JOIN gpu_queue AS queue ON queue.id = stage.queue_id;

CREATE VIEW _work AS
SELECT * EXCLUDE (track), track AS queue_id, ts + dur AS end_ts FROM _queued_work;

-- native: lanes
CREATE TABLE _gpu_work AS
SELECT id, ugpu AS track, ts, dur, queue_id, launch_id, launch_ts, handed_ts, ready_ts FROM _work;

-- A gap ends with the stage `stage_id`, whose moments cut it up. They are NULL if it has no causes. Of
-- stages that start together, the one in lane 0 stands for all.
CREATE MACRO _gaps_in(packed) AS TABLE
SELECT
  id AS stage_id, queue_id, ugpu, launch_id, free_ts AS ts, ts AS end_ts, handed_ts, ready_ts,
  CASE WHEN ready_ts IS NOT NULL THEN launch_ts END AS launch_ts
FROM query_table(packed) AS stage
WHERE lane = 0 AND free_ts < stage.ts;

CREATE VIEW _queue_gap AS
WITH packed AS (SELECT * FROM _work)
SELECT * FROM _gaps_in('packed');

CREATE VIEW _gpu_gap AS
WITH packed AS (SELECT *, track AS ugpu FROM _gpu_work)
SELECT * FROM _gaps_in('packed');

CREATE TABLE _gpu_span AS
SELECT ugpu, min(ts) AS ts, max(end_ts) AS end_ts FROM _work GROUP BY ugpu;

CREATE TABLE _queue_busy AS
WITH last_end AS (
  SELECT queue_id, max(end_ts) AS ts FROM _work GROUP BY queue_id
),
resumed AS (
  SELECT queue_id, ugpu, ts, lead(free_ts) OVER (PARTITION BY queue_id ORDER BY ts) AS end_ts
  FROM _work
  WHERE lane = 0 AND coalesce(free_ts < ts, true)
)
SELECT queue_id, ugpu, resumed.ts, coalesce(end_ts, last_end.ts) AS end_ts FROM resumed JOIN last_end USING (queue_id);

CREATE TABLE _communication_name AS
SELECT DISTINCT name FROM _kernel_name WHERE class = 'collective';

-- When each GPU ran something that is no copy, fill or communication. A lane is a GPU.
CREATE TABLE _compute_busy AS
WITH compute AS (
  SELECT queue.ugpu AS lane, ts, ts + dur AS end_ts
  FROM gpu_render_stage AS stage
  JOIN _queue AS queue ON queue.id = stage.queue_id
  ANTI JOIN _communication_name USING (name)
  WHERE dur > 0 AND coalesce(kind NOT IN ('copy', 'fill'), true)
)
SELECT * FROM _union_of('compute');

-- when: _communication_name
CREATE VIEW _compute_beside_communication AS
SELECT * FROM _compute_busy;

CREATE VIEW _compute_beside_communication AS
SELECT 0 AS lane, 0 AS ts, 0 AS end_ts, 0 AS covered WHERE false;

-- Splits each of `gaps`, or of their parts, by cause.
CREATE MACRO _split_gaps(gaps) AS TABLE
SELECT
  stage_id, queue_id, ugpu, launch_id, ts, end_ts - ts AS dur,
  CASE WHEN launch_ts IS NOT NULL THEN _overlap(ts, end_ts, ts, launch_ts) END AS host_dur,
  CASE WHEN launch_ts IS NOT NULL THEN _overlap(ts, end_ts, launch_ts, handed_ts) END AS host_call_dur,
  CASE WHEN launch_ts IS NOT NULL THEN _overlap(ts, end_ts, handed_ts, ready_ts) END AS sync_wait_dur,
  CASE WHEN launch_ts IS NOT NULL THEN _overlap(ts, end_ts, ready_ts, end_ts) END AS residual_dur
FROM query_table(gaps);
