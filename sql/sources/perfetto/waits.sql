-- Waits that name a stage's event id: `event_wait_ids` of stages, and GpuCorrelation's wait ids of host slices.

-- `wait_primitive` in a stage's extra data is one name for all its waits, or one for each.
-- when: stage_extra
CREATE VIEW stage_wait AS
WITH named AS (
  SELECT packet, string_split(arg_max(value, id), ',') AS names FROM stage_extra WHERE name = 'wait_primitive' GROUP BY packet
),
placed AS (
  SELECT *, row_number() OVER (PARTITION BY packet ORDER BY id) AS place FROM stage_wait_id
)
SELECT packet, value, place, _primitive(names[CASE len(names) WHEN 1 THEN 1 ELSE place END]) AS primitive
FROM placed
LEFT JOIN named USING (packet);

CREATE VIEW stage_wait AS
SELECT packet, value, NULL::VARCHAR AS primitive FROM stage_wait_id;

CREATE MACRO _primitive(name) AS CASE
  WHEN lower(trim(name)) IN ('fence', 'barrier', 'semaphore', 'event', 'stream_sync', 'device_sync', 'map', 'work_done') THEN lower(trim(name))
END;

-- The trace does not say what a host call waited on, but the GPU APIs' names do.
CREATE MACRO _call_primitive(name) AS CASE
  WHEN name LIKE '%StreamSynchronize%' OR name IN ('vkQueueWaitIdle', 'clFinish') THEN 'stream_sync'
  WHEN name LIKE '%DeviceSynchronize%' OR name LIKE '%CtxSynchronize%' OR name IN ('vkDeviceWaitIdle', 'glFinish') THEN 'device_sync'
  WHEN name LIKE '%EventSynchronize%' OR name = 'clWaitForEvents' THEN 'event'
  WHEN name IN ('vkWaitForFences', 'glClientWaitSync') THEN 'fence'
  WHEN name = 'vkWaitSemaphores' THEN 'semaphore'
END;

CREATE TABLE waiter AS
SELECT
  wait.packet AS wait_id, _on_machine(stage.machine, wait.value) AS event_id, wait.primitive, 'gpu_to_gpu' AS direction,
  NULL::BIGINT AS host_ts, NULL::BIGINT AS host_dur
FROM render_stage AS stage
JOIN stage_wait AS wait ON wait.packet = stage.packet
UNION
SELECT slice.id, awaited.event_id, _call_primitive(slice.name), 'gpu_to_host', slice.ts, slice.dur
FROM nested_slice AS slice
JOIN (
  SELECT nested.slice_id, _on_machine(awaited_id.machine, awaited_id.value) AS event_id FROM nested JOIN awaited_id ON awaited_id.packet = nested.id
) AS awaited ON awaited.slice_id = slice.id;

CREATE VIEW edges_per_id AS
SELECT signals * waiters AS edges
FROM (SELECT event_id, count(*) AS signals FROM stage_key WHERE event_id IN (SELECT event_id FROM waiter) GROUP BY event_id)
JOIN (SELECT event_id, count(*) AS waiters FROM waiter GROUP BY event_id) USING (event_id);

-- Every stage with the id is a signal. Reading `checked_edges` refuses a trace where that would be too many.
CREATE VIEW stated_wait AS
SELECT
  waiter.* EXCLUDE (event_id), stage_id AS signal_id, 'stated' AS evidence,
  CASE direction WHEN 'gpu_to_gpu' THEN 'event_wait_ids' ELSE 'gpu_correlation' END AS method
FROM stage_key
RIGHT JOIN waiter ON waiter.event_id = stage_key.event_id
WHERE stage_id IS DISTINCT FROM wait_id AND EXISTS (SELECT 1 FROM checked_edges);

-- when: stage_wait_id, awaited_id
CREATE VIEW wait AS
SELECT * FROM stated_wait;

-- when: stage_wait_id, awaited_id
CREATE VIEW flow__wait AS
SELECT signal_id AS slice_out, wait_id AS slice_in FROM stated_wait WHERE signal_id IS NOT NULL;
