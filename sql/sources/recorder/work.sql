-- Passes and copies: the calls that encode them, the submits that carry them, and their time on the GPU.

-- A device has one queue and one clock. The id is that of its first submit.
CREATE TABLE handover AS
SELECT
  seq, utid, id AS submit, device, ts, coalesce(dur, 0) AS dur, passes,
  min(seq) OVER (PARTITION BY utid, device) AS queue_id
FROM line
WHERE event = 'submit'
QUALIFY id IS NULL OR row_number() OVER (PARTITION BY utid, id ORDER BY seq) = 1;

-- WebGPU rejects a faulty submit whole. Version 1 does not say which: there it is one that has no GPU times, though a
-- later one has, on a page that had an error.
CREATE TABLE rejected AS
WITH timed AS (
  SELECT DISTINCT utid, submit FROM line WHERE event = 'gpu_time'
)
SELECT utid, id AS submit FROM line WHERE event = 'rejected'
UNION
SELECT utid, submit
FROM handover
ANTI JOIN timed USING (utid, submit)
JOIN (SELECT utid, max(submit) AS last_timed FROM timed GROUP BY utid) USING (utid)
WHERE submit < last_timed AND len(passes) > 0 AND utid IN (SELECT utid FROM line WHERE code = 'webgpu_error');

-- `position` is the order in which work runs: by submit, and then as the submit lists it. Work that was never
-- submitted, or was rejected, has none.
CREATE TABLE work AS
WITH carried AS (
  SELECT
    *, row_number() OVER (ORDER BY submit_seq, place) AS position
  FROM (
    SELECT
      utid, unnest(passes) AS id, generate_subscripts(passes, 1) AS place, submit, seq AS submit_seq, queue_id
    FROM handover
    ANTI JOIN rejected USING (utid, submit)
  )
)
SELECT
  seq, utid, id, ts, coalesce(dur, 0) AS dur, calls, size AS bytes, submit_seq, queue_id, carried.submit, position,
  CASE
    WHEN event = 'pass' THEN CASE kind WHEN 'render' THEN 'render' ELSE 'compute' END
    WHEN src IS NULL THEN 'fill'
    ELSE 'copy'
  END AS stage_kind,
  CASE stage_kind
    WHEN 'compute' THEN 'beginComputePass'
    WHEN 'render' THEN 'beginRenderPass'
    ELSE coalesce(call, 'copyBufferToBuffer')
  END AS call_name,
  CASE event WHEN 'pass' THEN coalesce(label, pass_name.name, encoder, stage_kind || ' pass') ELSE call_name END
    AS stage_name,
  CASE event WHEN 'pass' THEN reads ELSE [src] END AS reads,
  CASE event WHEN 'pass' THEN writes ELSE [dst] END AS writes
FROM line
LEFT JOIN pass_name USING (utid, id)
LEFT JOIN carried USING (utid, id)
WHERE event IN ('pass', 'copy') AND id IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY utid, id ORDER BY seq, submit_seq) = 1;

-- A driver that could not take a timestamp gives 0. A counter that falls back by over a second has started again, and
-- is a new clock, which has the id of its first stage.
CREATE TABLE timed_work AS
WITH timed AS (
  SELECT
    timing.seq AS stage_id, timing.begin_ns AS raw_ts, try(timing.end_ns - timing.begin_ns) AS gpu_dur,
    timing.ts AS seen_ts, coalesce(timing.borrowed, false) AS borrowed, work.*
  FROM work
  JOIN line AS timing ON timing.event = 'gpu_time' AND timing.utid = work.utid AND timing.pass = work.id
  WHERE work.queue_id IS NOT NULL AND timing.begin_ns > 0 AND _is_time(timing.begin_ns)
    AND _is_duration(timing.end_ns::HUGEINT - timing.begin_ns)
  QUALIFY row_number() OVER (PARTITION BY work.seq ORDER BY timing.seq) = 1
)
SELECT *, coalesce(max(restart_id) OVER (PARTITION BY queue_id ORDER BY position), queue_id) AS clock_id
FROM (
  SELECT *, CASE WHEN raw_ts < lag(raw_ts) OVER (PARTITION BY queue_id ORDER BY position) - 1e9 THEN stage_id END
    AS restart_id
  FROM timed
);

CREATE VIEW stage AS
SELECT
  stage_id AS id, raw_ts, gpu_dur AS dur, stage_name AS name, stage_kind AS kind, queue_id, clock_id,
  1 AS upid, id AS event_id, submit AS submission_id, bytes
FROM timed_work;

CREATE VIEW launch AS
SELECT seq AS id, ts, dur, call_name AS name, 'webgpu' AS api, utid FROM work WHERE position IS NOT NULL;

-- The host sees a buffer that it can map: usage 1 is MAP_READ, and 2 MAP_WRITE.
CREATE VIEW copy AS
SELECT stage_id AS id, CASE
  WHEN target.is_buffer AND target.usage & 1 <> 0 THEN 'device_to_host'
  WHEN source.is_buffer AND source.usage & 2 <> 0 THEN 'host_to_device'
  WHEN coalesce(source.usage, target.usage) IS NOT NULL THEN 'device_to_device'
END AS direction
FROM timed_work AS work
LEFT JOIN resource AS source ON source.utid = work.utid AND source.id = work.reads[1]
LEFT JOIN resource AS target ON target.utid = work.utid AND target.id = work.writes[1]
WHERE stage_kind = 'copy';

CREATE VIEW upload AS
SELECT
  line.seq AS id, ts, coalesce(dur, 0) AS dur, coalesce(call, 'writeBuffer') AS name, size AS bytes,
  resource.seq AS buffer_id
FROM line
LEFT JOIN resource USING (utid, id)
WHERE event = 'write';

CREATE VIEW link AS
SELECT
  seq AS launch_id, stage_id, submit_seq AS submit_id, true AS is_primary, 'timestamp_query' AS method,
  'stated' AS evidence
FROM timed_work;

CREATE VIEW submit AS
SELECT seq AS id, ts, dur, queue_id, seq FROM handover;

CREATE VIEW stage_bound AS
SELECT stage_id, seen_ts AS not_after FROM timed_work
UNION ALL
SELECT signal_id, end_ts FROM promise WHERE signal_id IS NOT NULL;

CREATE VIEW encoded_pass AS
SELECT stage_id AS id, seq AS launch_id, work.submit_seq AS submit_id,
  CASE work.stage_kind WHEN 'compute' THEN work.calls END AS calls, coalesce(borrowed, false) AS is_borrowed
FROM work
LEFT JOIN timed_work USING (seq)
WHERE work.stage_kind IN ('compute', 'render') AND work.submit_seq IS NOT NULL;

-- local: utid
CREATE TABLE queue AS
SELECT
  queue_id AS id, utid, 'api' AS kind, 0 AS gpu_id, 1 AS upid, 1 AS ugpu,
  'WebGPU queue' || CASE WHEN count(*) OVER () > 1 THEN ' ' || row_number() OVER (ORDER BY queue_id) ELSE '' END AS name
FROM (SELECT DISTINCT queue_id, utid FROM handover);

-- On a device that times nothing, untimed work is no loss: `capability` says why there are no stages.
CREATE VIEW stats__work AS
SELECT 'tpext_recording_work_untimed' AS name, count(*) AS value
FROM timed_work
RIGHT JOIN work USING (seq)
WHERE stage_id IS NULL AND work.queue_id IS NOT NULL AND work.utid IN (SELECT utid FROM line WHERE event = 'gpu_time');

CREATE VIEW stats__repeats AS
SELECT
  'tpext_recording_line_damaged' AS name,
  (SELECT count(*) FROM line WHERE event IN ('pass', 'copy') AND id IS NOT NULL OR event = 'submit')
    - count(*) - (SELECT count(*) FROM handover) AS value
FROM work;
