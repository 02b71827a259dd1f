-- What onnxruntime-web leaves in a Chromium trace under `ort.env.trace`.

CREATE VIEW session_call AS
SELECT id, ts, slice_dur AS dur, name, utid
FROM nested
WHERE name IN ('ORT::InferenceSession.create', 'ORT::InferenceSession.run') AND depth IS NOT NULL;

CREATE VIEW phase AS
SELECT id, ts, dur,
  CASE WHEN suffix(name, '.run') THEN 'run' ELSE 'session' END AS kind,
  CASE kind
    WHEN 'run' THEN 'run ' || row_number() OVER (PARTITION BY name ORDER BY ts, id)
    ELSE 'session creation'
  END AS name
FROM session_call;

-- A mark GPU::ORT::PROGRAM::START::END is made when a kernel's times have been read back. The mark stays
-- a slice, so its stage takes an id after the file's own. Each thread's backend has a device and a clock.
-- when: record.message
-- local: category, read_ts
CREATE TABLE stage AS
WITH mark AS (
  SELECT
    id, ts, utid, upid, regexp_extract(message, '^GPU::ORT::(.*)::(\d{1,18})::(\d{1,18})$',
      ['name', 'start', 'end']) AS part
  FROM thread_event
  WHERE prefix(message, 'GPU::ORT::')
)
SELECT
  (SELECT count(*) FROM record) + id AS id, part.name, 'GPU::ORT' AS category, 'compute' AS kind, upid,
  try_cast(part.start AS BIGINT) AS raw_ts, try_cast(part."end" AS BIGINT) - raw_ts AS dur,
  utid AS queue_id, utid AS clock_id, ts AS read_ts
FROM mark
WHERE _is_duration(dur);

-- when: stage
CREATE VIEW stats__marks AS
SELECT 'tpext_kernel_unreadable' AS name, count(*) - (SELECT count(*) FROM stage) AS value
FROM event
WHERE prefix(message, 'GPU::ORT::');

-- when: stage
CREATE VIEW queue AS
SELECT DISTINCT queue_id AS id, 'WebGPU queue' AS name, 'api' AS kind, 0 AS gpu_id, 0 AS ugpu, upid FROM stage;

-- when: stage
CREATE VIEW clock AS
SELECT clock_id AS id, 'GPU' AS domain, 'unknown' AS policy, coalesce(_gpu_step(dur), 1000) AS resolution_ns
FROM stage
GROUP BY clock_id;

-- when: stage
CREATE VIEW stage_bound AS
SELECT id AS stage_id, read_ts AS not_after FROM stage;

-- A mark names no node, so the launch is the run. It may be read back after the next run has begun,
-- so it goes to the last run that began before the latest time at which the kernel can have started.
-- when: stage
CREATE TABLE link AS
WITH latest AS (
  SELECT id, queue_id, raw_ts + min(read_ts - raw_ts - dur) OVER (PARTITION BY clock_id) AS ts FROM stage
)
SELECT call.id AS launch_id, latest.id AS stage_id, true AS is_primary, 'enclosing_run' AS method, 'guessed' AS evidence
FROM latest
ASOF JOIN session_call AS call ON call.utid = latest.queue_id AND call.ts <= latest.ts;

-- when: stage
CREATE VIEW launch AS
SELECT *, 'onnxruntime' AS api FROM session_call WHERE id IN (SELECT launch_id FROM link);
