-- Passes and copies: the calls that encode them, the submits that carry them, and their time on the GPU.

-- A device has one queue and one clock. The id is that of its first submit.
CREATE TABLE handover AS
SELECT
  seq, utid, id AS submit, coalesce(line.device, 1) AS device, ts, coalesce(dur, 0) AS dur, _ids(passes) AS passes,
  min(seq) OVER (PARTITION BY utid, coalesce(line.device, 1)) AS queue_id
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
-- native: gather
CREATE TABLE work AS
WITH listed AS (
  SELECT utid, unnest(passes) AS id, (seq << 32) + generate_subscripts(passes, 1) AS position
  FROM handover
  ANTI JOIN rejected USING (utid, submit)
),
encoded AS NOT MATERIALIZED (
  SELECT seq, utid, id, event, ts, dur, calls, size, kind, call, label, encoder, src, dst
  FROM line
  WHERE event IN ('pass', 'copy') AND id IS NOT NULL
),
earliest AS (
  SELECT min(seq) AS seq, min(position) AS position
  FROM (SELECT utid, id, seq, NULL AS position FROM encoded UNION ALL SELECT utid, id, NULL, position FROM listed)
  GROUP BY utid, id
)
SELECT
  encoded.seq, encoded.utid, encoded.id, encoded.ts, coalesce(encoded.dur, 0) AS dur, calls, size AS bytes,
  handover.seq AS submit_seq, handover.ts AS submit_ts, queue_id, handover.submit, position, src, dst,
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
    AS stage_name
FROM encoded
JOIN earliest USING (seq)
LEFT JOIN pass_name ON pass_name.utid = encoded.utid AND pass_name.id = encoded.id
LEFT JOIN handover ON handover.seq = position >> 32;

-- A driver that could not take a timestamp gives 0. Work that seems to last far longer than from its encoding to its
-- read-back has a wrong stamp too, as when the counter restarts while it runs.
-- native: gather
CREATE TABLE work_time AS
WITH timing AS NOT MATERIALIZED (
  SELECT seq, utid, pass, begin_ns, end_ns - begin_ns AS gpu_dur, ts, borrowed
  FROM line
  WHERE event = 'gpu_time' AND begin_ns > 0 AND _is_time(begin_ns) AND end_ns >= begin_ns
)
SELECT
  timing.seq AS stage_id, begin_ns AS raw_ts, gpu_dur, timing.ts AS seen_ts, borrowed IS NOT NULL AS borrowed, work.seq
FROM work
JOIN timing ON timing.utid = work.utid AND timing.pass = work.id
WHERE work.queue_id IS NOT NULL AND gpu_dur <= 1.5 * (timing.ts - work.ts) + 1e6
  AND timing.seq IN (SELECT min(seq) FROM timing WHERE _is_duration(gpu_dur) GROUP BY utid, pass);

-- native: join
CREATE TABLE measured_work AS
SELECT
  time.*, work.utid, work.id, work.ts, work.bytes, work.submit_seq, work.submit_ts, work.queue_id, work.submit,
  work.position, work.src, work.dst, work.stage_kind, work.stage_name
FROM work_time AS time
LEFT JOIN work AS work ON work.seq = time.seq;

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
LEFT JOIN resource AS source ON source.utid = work.utid AND source.id = work.src
LEFT JOIN resource AS target ON target.utid = work.utid AND target.id = work.dst
WHERE stage_kind = 'copy';

-- local: utid
CREATE VIEW upload AS
SELECT
  line.seq AS id, utid, coalesce(tally.ts, line.ts) AS ts, coalesce(tally.dur, line.dur, 0) AS dur,
  coalesce(call, 'writeBuffer') AS name, size AS bytes, resource.seq AS buffer_id, _calls(calls) AS calls
FROM line
LEFT JOIN tally ON tally.seq = line.seq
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
  CASE work.stage_kind WHEN 'compute' THEN work.calls END AS calls, coalesce(borrowed = 1, false) AS is_borrowed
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
FROM measured_work
RIGHT JOIN work USING (seq)
WHERE stage_id IS NULL AND work.queue_id IS NOT NULL
  AND work.utid IN (SELECT utid FROM line WHERE event = 'gpu_time' OR code = 'lost_timestamps');

CREATE VIEW stats__repeats AS
SELECT
  'tpext_recording_line_damaged' AS name,
  (SELECT count(*) FROM line WHERE event IN ('pass', 'copy') AND id IS NOT NULL OR event = 'submit')
    - count(*) - (SELECT count(*) FROM handover) AS value
FROM work;
