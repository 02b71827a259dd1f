-- A trace of CUDA or HIP that names no wait, as Perfetto's own producer for them writes it. Its queues are hardware
-- channels, and a stage's stream is among the arguments of its launch. Order holds within a stream, whatever the
-- channel, so streams become the queues. The channels stay as tracks.

CREATE TABLE stream_stage AS
WITH stream AS (
  SELECT packet AS id, arg_max(coalesce(int_value, uint_value), arg.id) AS stream
  FROM compute_arg AS arg
  JOIN stage_event USING (packet)
  LEFT JOIN other_text AS interned
    ON interned.generation = stage_event.generation AND interned.tag = 1001 AND interned.iid = arg.name_iid
  WHERE arg.tag = 3 AND coalesce(interned.text, arg.name) = 'stream'
  GROUP BY packet
)
SELECT
  stage.* EXCLUDE (queue_id), stage.queue_id AS channel_id, stream, upid,
  CASE
    WHEN stream IS NULL THEN stage.queue_id
    ELSE (SELECT max(queue_id) FROM stage_shape) + dense_rank() OVER (ORDER BY stream IS NULL, clock_id, upid, stream)
  END AS queue_id
FROM valid_stage AS stage
LEFT JOIN stream USING (id)
LEFT JOIN stage_process USING (id);

CREATE VIEW stage AS
SELECT id, raw_ts, dur, name, kind, queue_id, clock_id, event_id, submission_id FROM stream_stage;

CREATE VIEW queue AS
SELECT * FROM hardware_queue WHERE id IN (SELECT queue_id FROM stream_stage)
UNION ALL BY NAME
SELECT DISTINCT queue_id AS id, 'stream ' || stream AS name, 'stream' AS kind, gpu_id, ugpu, stage.upid
FROM stream_stage AS stage
JOIN hardware_queue AS channel ON channel.id = channel_id
WHERE stream IS NOT NULL;

-- For ../mixins/stream_rules/. Only launches have an id, so calls are numbered by their start. A driver's call
-- inside a runtime's is part of that.
CREATE TABLE gpu_call AS
WITH listed AS (
  SELECT
    slice.id, ts, slice_dur AS dur, name, track, coalesce(thread.upid, described.upid, 0) AS process,
    coalesce(ts + dur > max(ts + dur) OVER (
      PARTITION BY track ORDER BY ts, depth, slice.id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ), true) AS is_outermost
  FROM nested AS slice
  LEFT JOIN thread_row AS thread ON thread.key = slice.track
  LEFT JOIN descriptor_scope AS described ON described.uuid = slice.track
  WHERE slice_dur >= 0 AND (gpu_api IS NOT NULL OR submitted_id IS NOT NULL OR _role_by_category(category) = 'api_call')
),
numbered AS (
  SELECT *, row_number() OVER (ORDER BY ts, dur DESC, id) AS own_seq FROM listed
)
SELECT *, max(CASE WHEN is_outermost THEN own_seq END) OVER (PARTITION BY track ORDER BY own_seq) AS seq FROM numbered;

CREATE VIEW api_call AS
SELECT id, ts, dur, name, process, track AS thread, seq FROM gpu_call WHERE is_outermost;

-- Work that was launched before the trace began has a lower id than all the rest.
CREATE TABLE api_work AS
WITH placed AS (
  SELECT
    stage.id, raw_ts AS ts, stage.dur, clock_id AS device, queue_id, event_id, call.seq,
    coalesce(call.process, upid, 0) AS process
  FROM stream_stage AS stage
  LEFT JOIN (SELECT * FROM stated_link WHERE is_primary) AS link ON link.stage_id = stage.id
  LEFT JOIN gpu_call AS call ON call.id = launch_id
),
ordered AS (
  SELECT *, min(CASE WHEN seq IS NOT NULL THEN event_id END) OVER (PARTITION BY process) AS first_id FROM placed
)
SELECT id, ts, dur, process, device, queue_id, coalesce(seq, try(event_id - first_id)) AS seq
FROM ordered
WHERE ordered.seq IS NOT NULL OR try(event_id - first_id) < 0;

CREATE VIEW api_stream AS
SELECT queue_id, min(process) AS process, min(device) AS device, _stream_mode(min(stream)) AS mode
FROM api_work
JOIN (SELECT id, stream FROM stream_stage) AS own USING (id)
GROUP BY queue_id;

CREATE VIEW phase__ranges AS
SELECT * FROM range_step;

CREATE VIEW capability__calls AS
SELECT 'host_waits' AS name, true AS recorded, 'told by the names of calls, with their streams guessed' AS note
WHERE EXISTS (SELECT 1 FROM gpu_call)
UNION ALL
SELECT
  'phases', count(*) > 0, CASE count(*) WHEN 0 THEN 'put each iteration in an NVTX range with a name like `step 3`' END
FROM phase;
