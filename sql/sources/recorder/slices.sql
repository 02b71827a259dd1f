-- Slices and their tracks. Each context is a thread, with rows of calls, of promises and of phases.

CREATE VIEW host_call AS
SELECT seq AS id, utid, 'calls' AS row, ts, dur, call_name AS name FROM work
UNION ALL
SELECT seq, utid, 'calls', ts, dur, 'submit' FROM handover
UNION ALL
SELECT
  seq, utid, CASE WHEN event IN ('write', 'copy') THEN 'calls' ELSE 'promises' END, ts, coalesce(dur, 0),
  CASE event
    WHEN 'write' THEN coalesce(call, 'writeBuffer')
    WHEN 'copy' THEN 'copyBufferToBuffer'
    WHEN 'map' THEN 'mapAsync'
    WHEN 'work_done' THEN 'onSubmittedWorkDone'
    ELSE CASE kind WHEN 'render' THEN 'createRenderPipeline' ELSE 'createComputePipeline' END
  END
FROM line
WHERE event IN ('write', 'map', 'work_done', 'pipeline') OR (event = 'copy' AND id IS NULL);

-- Promises overlap, and so do passes of different encoders, without one being inside the other.
-- native: lanes
CREATE TABLE packed AS
SELECT id, utid * 3 + (row = 'promises')::INTEGER AS track, ts, dur, name FROM host_call
UNION ALL
SELECT id, -queue_id, raw_ts, dur, name FROM stage;

CREATE TABLE placed AS
WITH laid AS (
  SELECT id, track, lane, ts, dur, name, 0 AS depth, NULL::BIGINT AS parent_id FROM packed
  UNION ALL
  SELECT id, track * 3 + 2, coalesce(lane, 0), span.ts, span.dur, span.name, depth, parent_id
  FROM nested_phase
  JOIN span USING (id)
)
SELECT *, dense_rank() OVER (ORDER BY track, lane) AS track_id FROM laid;

CREATE VIEW slice AS
SELECT
  id, ts, dur, name, track_id, depth, parent_id,
  CASE WHEN track < 0 THEN 'gpu' WHEN track % 3 = 2 THEN 'phase' ELSE 'webgpu' END AS category
FROM placed;

CREATE VIEW slice__commands AS
SELECT
  command.seq AS id, command.ts, 0 AS dur, command.event || coalesce(' ' || pipeline_label, '') AS name,
  placed.track_id, 1 AS depth, placed.id AS parent_id, 'webgpu' AS category
FROM command
JOIN work ON work.utid = command.utid AND work.id = command.pass
JOIN placed ON placed.id = work.seq;

CREATE VIEW track AS
SELECT
  track_id AS id,
  min(track_id) OVER (PARTITION BY track) AS track_group_id,
  coalesce(queue.name, ['WebGPU calls', 'WebGPU promises', 'Phases'][track % 3 + 1]) AS name,
  CASE WHEN track < 0 THEN 'gpu_render_stage' ELSE 'thread_execution' END AS type,
  CASE WHEN track > 0 THEN track // 3 END AS utid,
  queue.ugpu
FROM (SELECT DISTINCT track_id, track FROM placed)
LEFT JOIN queue ON queue.id = -track;

CREATE VIEW gpu_slice AS
SELECT id, upid, submission_id, queue_id AS hw_queue_id FROM stage;

CREATE VIEW flow AS
SELECT launch_id AS slice_out, stage_id AS slice_in FROM link;

CREATE VIEW arg AS
WITH fact AS (
  SELECT
    seq, unnest(['label', 'size', 'calls', 'workgroups', 'buffer']) AS key,
    unnest([NULL, size, calls, NULL, CASE WHEN event IN ('write', 'map') THEN id END]) AS int_value,
    unnest([label, NULL, NULL, array_to_string(workgroups, ' x '), NULL]) AS string_value
  FROM line
  WHERE seq IN (SELECT id FROM slice)
)
SELECT 'slice' AS owner, seq AS owner_id, key, int_value, string_value
FROM fact
WHERE coalesce(int_value::VARCHAR, string_value) IS NOT NULL
UNION ALL
SELECT 'slice', stage_id, 'borrowed', borrowed::INTEGER, NULL FROM timed_work;
