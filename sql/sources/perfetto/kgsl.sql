-- Adreno's kernel driver. A command batch is a stage, and the event that queued it is its launch. A batch is known by its
-- context and that context's count, which the driver calls its timestamp.

CREATE VIEW batch_event AS
SELECT
  ftrace.*, context, batch, coalesce(prio, 0) AS prio, ticks, start, retire, _key((machine, context, batch)) AS batch_key,
  CASE tag WHEN 534 THEN 'queued' WHEN 535 THEN 'submitted' WHEN 536 THEN 'sync' ELSE 'retired' END AS step
FROM adreno_batch
JOIN ftrace_on_thread AS ftrace ON event_row = parent;

-- The GPU's times are ticks of a counter at 19.2 MHz.
CREATE MACRO _adreno_ns(from_ticks, to_ticks) AS TRY_CAST((to_ticks::HUGEINT - from_ticks) * 625 // 12 AS BIGINT);

-- The counter may stop while the GPU is off, so each batch is placed by the reading that the driver took to submit it: in
-- the sync event, else in the submit's, which comes a little later. With neither, it ends where it was seen to retire.
-- when: adreno_batch
CREATE TABLE retired_batch AS
WITH event AS MATERIALIZED (SELECT * FROM batch_event),
reading AS (
  SELECT * FROM event WHERE step IN ('sync', 'submitted') AND ticks > 0
  QUALIFY step = 'sync' OR NOT bool_or(step = 'sync') OVER (PARTITION BY batch_key)
)
SELECT
  retired.slice_id, retired.position, retired.machine, retired.context, retired.batch, retired.prio,
  queued.slice_id AS launch_id, queued.upid, retired.start, retired.retire, _adreno_ns(retired.start, retired.retire) AS dur,
  coalesce(TRY(reading.ts + _adreno_ns(reading.ticks, retired.start)), TRY(retired.ts - dur)) AS ts,
  reading.ts IS NULL AS is_unplaced, _key(('adreno', retired.machine, retired.context, retired.prio)) AS key,
  1100000000 + dense_rank() OVER (ORDER BY retired.machine, retired.prio) AS queue_id
FROM (SELECT * FROM event WHERE step = 'retired') AS retired
ASOF LEFT JOIN reading ON reading.batch_key = retired.batch_key AND reading.ts <= retired.ts
ASOF LEFT JOIN (SELECT * FROM event WHERE step = 'queued') AS queued
  ON queued.batch_key = retired.batch_key AND queued.ts <= retired.ts;

-- A marker, or a batch that was skipped, retires without having run, and has no ticks.
-- when: retired_batch
CREATE TABLE run_batch AS
SELECT * FROM retired_batch WHERE start > 0 AND _is_stage(ts, dur) AND dur >= 0;

-- when: retired_batch
CREATE VIEW stats__batch AS
SELECT
  unnest(['tpext_time_out_of_range', 'tpext_batch_unplaced']) AS name,
  unnest([count(*) FILTER (start > 0) - (SELECT count(*) FROM run_batch), (SELECT count(*) FROM run_batch WHERE is_unplaced)])
    AS value
FROM retired_batch;

-- when: run_batch
CREATE VIEW mark__batch AS
SELECT slice_id AS id, key AS track, ts, dur, 2::TINYINT AS kind, 'GPU' AS name FROM run_batch;

-- when: adreno_batch
CREATE VIEW mark__queued AS
SELECT slice_id AS id, thread_key AS track, ts, 2::TINYINT AS kind, 'adreno_cmdbatch_queued' AS name
FROM batch_event
WHERE step = 'queued';

-- when: run_batch
CREATE VIEW track_def__batch AS
SELECT
  key, format('GPU (Ctx={}, Prio={})', coalesce(context, 0), prio) AS name, 'adreno_gpu_cmdbatch' AS type,
  machine AS machine_id, min(position) AS position
FROM run_batch
GROUP BY ALL;

-- Contexts of one priority share a ring, on which batches run in turn.
-- when: run_batch
CREATE VIEW queue__batch AS
SELECT DISTINCT queue_id AS id, 'Adreno priority ' || prio AS name, 'hardware' AS kind FROM run_batch;

-- when: run_batch
CREATE VIEW clock__batch AS
SELECT 1100000000 AS id, 'Adreno' AS domain, 'stated' AS policy;

-- when: run_batch
CREATE VIEW stage__batch AS
SELECT
  slice_id AS id, ts AS raw_ts, dur, 'GPU' AS name, 'other' AS kind, queue_id, 1100000000 AS clock_id,
  batch AS event_id
FROM run_batch;

-- when: run_batch
CREATE VIEW stage_process__batch AS
SELECT slice_id AS id, upid FROM run_batch WHERE upid IS NOT NULL;

-- when: adreno_batch
CREATE VIEW launch__batch AS
SELECT slice_id AS id, ts, 0 AS dur, 'adreno_cmdbatch_queued' AS name, 'kgsl' AS api, utid
FROM batch_event
WHERE step = 'queued' AND slice_id NOT IN (
  SELECT launch_id FROM retired_batch WHERE coalesce(start, 0) = 0 AND launch_id IS NOT NULL
);

-- when: run_batch
CREATE VIEW link__batch AS
SELECT launch_id, slice_id AS stage_id, true AS is_primary, 'kgsl_batch' AS method, 'stated' AS evidence
FROM run_batch
WHERE launch_id IS NOT NULL;

-- when: run_batch
CREATE VIEW flow__batch AS
SELECT launch_id AS slice_out, slice_id AS slice_in FROM run_batch WHERE launch_id IS NOT NULL;
