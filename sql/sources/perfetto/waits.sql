-- Waits that name a stage's event id: `event_wait_ids` of stages, and GpuCorrelation's wait ids of host slices.

-- `wait_primitive` in a stage's extra data is one name for all its waits, or one for each.
-- when: stage_extra
CREATE VIEW stage_wait AS
WITH named AS (
  SELECT packet, string_split(arg_max(value, id), ',') AS names
  FROM stage_extra
  WHERE name = 'wait_primitive'
  GROUP BY packet
),
placed AS (
  SELECT *, row_number() OVER (PARTITION BY packet ORDER BY id) AS place FROM stage_wait_id
)
SELECT packet, machine, value, place, _primitive(names[CASE len(names) WHEN 1 THEN 1 ELSE place END]) AS primitive
FROM placed
LEFT JOIN named USING (packet);

CREATE VIEW stage_wait AS
SELECT packet, machine, value, NULL::VARCHAR AS primitive FROM stage_wait_id;

CREATE MACRO _primitive(name) AS CASE
  WHEN lower(trim(name)) IN ('fence', 'barrier', 'semaphore', 'event', 'stream_sync', 'device_sync', 'map', 'work_done')
    THEN lower(trim(name))
END;

-- native: join
CREATE TABLE awaiting_slice AS
SELECT slice.id, slice.ts, slice.slice_dur AS dur, slice.name, awaited.machine, awaited.value
FROM awaited_id AS awaited
LEFT JOIN nested AS event ON event.id = awaited.packet
LEFT JOIN nested AS slice ON slice.id = event.slice_id;

-- The trace does not say what a host call waited on, but the GPU APIs' names do.
-- native: gather
CREATE TABLE waiter AS
SELECT
  packet AS wait_id, _on_machine(machine, value) AS event_id, primitive, NULL::BIGINT AS host_ts,
  NULL::BIGINT AS host_dur
FROM stage_wait
UNION
SELECT id, _on_machine(machine, value), _host_primitive(name), ts, dur
FROM awaiting_slice
WHERE id IS NOT NULL;

CREATE VIEW edges_per_id AS
SELECT signals * waiters AS edges
FROM (SELECT event_id, count(*) AS signals FROM stage_key GROUP BY event_id)
JOIN (SELECT event_id, count(*) AS waiters FROM waiter GROUP BY event_id) USING (event_id);

-- Every stage with the id is a signal. Reading `checked_edges` refuses a trace where that would be too many.
-- when: stage_key.event_id repeats
CREATE VIEW signalled_waiter AS
SELECT waiter.*, signal.stage_id AS signal_id, own.stage_id
FROM waiter
LEFT JOIN stage_key AS signal ON signal.event_id = waiter.event_id
LEFT JOIN stage_key AS own ON own.stage_id = waiter.wait_id
WHERE EXISTS (SELECT 1 FROM checked_edges);

-- native: join
CREATE TABLE signalled_waiter AS
SELECT waiter.wait_id, waiter.primitive, waiter.host_ts, waiter.host_dur, signal.stage_id AS signal_id, own.stage_id
FROM waiter AS waiter
LEFT JOIN stage_key AS signal ON signal.event_id = waiter.event_id
LEFT JOIN stage_key AS own ON own.stage_id = waiter.wait_id;

CREATE VIEW stated_wait AS
SELECT
  wait_id, signal_id, primitive, host_ts, host_dur, 'stated' AS evidence,
  CASE WHEN host_ts IS NULL THEN 'gpu_to_gpu' ELSE 'gpu_to_host' END AS direction,
  CASE WHEN host_ts IS NULL THEN 'event_wait_ids' ELSE 'gpu_correlation' END AS method
FROM signalled_waiter
WHERE signal_id IS DISTINCT FROM wait_id AND coalesce(host_ts, stage_id) IS NOT NULL;

-- when: stage_wait_id, awaited_id
CREATE VIEW wait AS
SELECT * FROM stated_wait;

-- when: stage_wait_id, awaited_id
CREATE VIEW flow__wait AS
SELECT signal_id AS slice_out, wait_id AS slice_in FROM stated_wait WHERE signal_id IS NOT NULL;
