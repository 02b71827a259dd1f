-- Passes and copies: the calls that encode them, the submits that carry them, and their time on the GPU.

-- A device has one queue and one clock. The id is that of its first submit.
CREATE TABLE handover AS
SELECT
  seq, utid, id AS submit, device, ts, coalesce(dur, 0) AS dur, passes,
  min(seq) OVER (PARTITION BY utid, device) AS queue_id
FROM line
WHERE event = 'submit'
QUALIFY id IS NULL OR row_number() OVER (PARTITION BY utid, id ORDER BY seq) = 1;

CREATE VIEW command AS
SELECT call.*, pipeline.label AS pipeline_label
FROM line AS call
LEFT JOIN (SELECT utid, id, min(label) AS label FROM line WHERE event = 'pipeline' GROUP BY ALL) AS pipeline
  ON pipeline.utid = call.utid AND pipeline.id = call.pipeline
WHERE call.event IN ('dispatch', 'draw');

-- A pass without a label is named for its pipelines.
CREATE TABLE work AS
WITH pipelines AS (
  SELECT utid, pass AS id, list(pipeline_label ORDER BY seq) AS labels
  FROM (SELECT utid, pass, pipeline_label, min(seq) AS seq FROM command WHERE pipeline_label IS NOT NULL GROUP BY ALL)
  GROUP BY utid, pass
),
carried AS (
  SELECT utid, unnest(passes) AS id, submit, seq AS submit_seq, queue_id FROM handover
)
SELECT
  seq, utid, id, ts, coalesce(dur, 0) AS dur, calls, size AS bytes, submit_seq, queue_id, carried.submit,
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
  coalesce(
    label,
    array_to_string(labels[:3], ', ') || CASE WHEN len(labels) > 3 THEN ', +' || (len(labels) - 3) ELSE '' END,
    CASE event WHEN 'pass' THEN stage_kind || ' pass' ELSE call_name END
  ) AS stage_name,
  CASE event WHEN 'pass' THEN reads ELSE [src] END AS reads,
  CASE event WHEN 'pass' THEN writes ELSE [dst] END AS writes
FROM line
LEFT JOIN pipelines USING (utid, id)
LEFT JOIN carried USING (utid, id)
WHERE event IN ('pass', 'copy') AND id IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY utid, id ORDER BY seq, submit_seq) = 1;

-- A driver that could not take a timestamp gives 0.
CREATE TABLE timed_work AS
SELECT
  timing.seq AS stage_id, timing.begin_ns AS raw_ts, try(timing.end_ns - timing.begin_ns) AS gpu_dur,
  timing.ts AS seen_ts, coalesce(timing.borrowed, false) AS borrowed, work.*
FROM work
JOIN line AS timing ON timing.event = 'gpu_time' AND timing.utid = work.utid AND timing.pass = work.id
WHERE work.queue_id IS NOT NULL AND timing.begin_ns > 0 AND _is_time(timing.begin_ns)
  AND _is_duration(timing.end_ns::HUGEINT - timing.begin_ns)
QUALIFY row_number() OVER (PARTITION BY work.seq ORDER BY timing.seq) = 1;

CREATE VIEW stage AS
SELECT
  stage_id AS id, raw_ts, gpu_dur AS dur, stage_name AS name, stage_kind AS kind, queue_id, queue_id AS clock_id,
  1 AS upid, id AS event_id, submit AS submission_id, bytes
FROM timed_work;

CREATE VIEW launch AS
SELECT seq AS id, ts, dur, call_name AS name, 'webgpu' AS api, utid FROM work;

CREATE VIEW link AS
SELECT
  seq AS launch_id, stage_id, submit_seq AS submit_id, true AS is_primary, 'timestamp_query' AS method,
  'stated' AS evidence
FROM timed_work;

CREATE VIEW submit AS
SELECT seq AS id, ts, dur, queue_id, seq FROM handover;

CREATE VIEW stage_bound AS
SELECT stage_id, seen_ts AS not_after FROM timed_work;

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

-- Chrome clears the low 16 bits of GPU times, and once rounded them to 100 us.
CREATE VIEW gpu_step AS
SELECT queue_id, CASE
  WHEN bool_and(raw_ts % 65536 = 0 AND gpu_dur % 65536 = 0) THEN 65536
  WHEN bool_and(raw_ts % 100000 = 0 AND gpu_dur % 100000 = 0) THEN 100000
  ELSE 0
END AS step_ns
FROM timed_work
GROUP BY queue_id;

CREATE VIEW clock AS
SELECT queue.id, queue.name AS domain, 'unknown' AS policy, context.step_ns + gpu_step.step_ns AS resolution_ns
FROM gpu_step
JOIN queue ON queue.id = gpu_step.queue_id
JOIN context USING (utid);

CREATE VIEW stats__coarse AS
SELECT 'tpext_clock_coarse' AS name, max(step_ns) AS value FROM timed_work JOIN gpu_step USING (queue_id);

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
