-- Slices and their tracks. Each context is a thread, on which phases, debug groups, calls and waits nest.

CREATE MACRO _promise_name(event) AS CASE event WHEN 'map' THEN 'mapAsync' ELSE 'onSubmittedWorkDone' END;

-- The copies that fetch the page's own timestamps, from a buffer with the usage QUERY_RESOLVE. Occlusion queries go the
-- same way, but need a render pass.
CREATE VIEW timestamp_copy AS
SELECT work.seq
FROM work
JOIN resource AS source ON source.utid = work.utid AND source.id = work.src
WHERE stage_kind = 'copy' AND source.is_buffer AND source.usage & 512 <> 0 AND (
  work.utid IN (SELECT utid FROM timed_work WHERE borrowed = 1)
  OR work.utid NOT IN (SELECT utid FROM work WHERE stage_kind = 'render')
);

-- `seq` is the line behind it. Of slices with one start and length, that with the lower `layer` is the outer.
CREATE TABLE host_slice AS
SELECT id, NULL::BIGINT AS seq, utid, ts, dur, name, 'phase' AS category, 'annotation' AS role, 0 AS layer FROM span
UNION ALL
SELECT
  seq, seq, utid, ts, dur, call_name, 'webgpu',
  CASE WHEN seq IN (SELECT seq FROM timestamp_copy) THEN 'profiler' ELSE 'api_call' END, 3
FROM work
UNION ALL
SELECT seq, seq, utid, ts, dur, 'submit', 'webgpu', 'api_call', 3 FROM handover
UNION ALL
SELECT
  id, seq, utid, wait_ts, end_ts - wait_ts, _promise_name(event), 'webgpu',
  CASE WHEN work_seq IN (SELECT seq FROM timestamp_copy) THEN 'profiler' ELSE 'api_call' END, 3
FROM host_wait
UNION ALL
SELECT id, id, utid, ts, dur, call_name, 'webgpu', 'compile', 3 FROM pipeline WHERE is_async IS NOT true
UNION ALL
SELECT id, id, utid, ts, dur, name, 'webgpu', 'api_call', 3 FROM upload
UNION ALL
SELECT seq, seq, utid, ts, dur, name, 'webgpu', 'api_call', 3 FROM remade
UNION ALL
SELECT seq, seq, utid, ts, coalesce(dur, 0), 'copyBufferToBuffer', 'webgpu', 'api_call', 3
FROM line
WHERE event = 'copy' AND id IS NULL
UNION ALL
SELECT seq, seq, utid, ts, dur, 'animation callback', 'page', NULL, 1 FROM line WHERE event = 'frame'
UNION ALL
SELECT seq, seq, utid, ts, dur, name, 'debug_group', 'annotation', 2 FROM line WHERE event = 'group'
UNION ALL
SELECT seq, seq, utid, ts, dur, name, 'tpext', 'profiler', 3 FROM line WHERE event = 'own';

-- A slice that would cross the end of another goes to a further lane. Kind 0 is a begin, and kind 2 a complete slice.
-- native: nest
CREATE TABLE nested AS
SELECT
  id, utid * 3 AS track, ts, dur, CASE dur WHEN -1 THEN 0 ELSE 2 END AS kind, 1 AS spill,
  row_number() OVER (ORDER BY dur = -1 DESC, dur = 0 AND layer = 3 DESC, dur DESC, layer, id) AS tie
FROM host_slice;

-- Promises overlap without one being inside the other. A build that the page may have waited for stays with its
-- thread; one that frames went on beside, and a promise apart from its wait, are no work of the thread's.
CREATE VIEW promise_slice AS
WITH build AS (
  SELECT pipeline.*, coalesce(frame.ts < pipeline.ts + dur, false) OR dur < 0 AS is_beside
  FROM pipeline
  ASOF LEFT JOIN (SELECT utid, ts FROM span WHERE kind = 'frame') AS frame
    ON frame.utid = pipeline.utid AND frame.ts > pipeline.ts
  WHERE is_async
)
SELECT id, utid * 3 + 1 + is_beside::INTEGER AS track, ts, dur, call_name AS name, 'compile' AS role FROM build
UNION ALL
SELECT seq, utid * 3 + 2, ts, dur, _promise_name(event), NULL
FROM line
WHERE event IN ('map', 'work_done') AND seq NOT IN (SELECT id FROM host_wait);

-- native: lanes
CREATE TABLE packed AS
SELECT id, track, ts, dur, name FROM promise_slice
UNION ALL
SELECT id, -clock_id, raw_ts, dur, name FROM stage;

CREATE TABLE placed AS
WITH laid AS (
  SELECT
    id, coalesce(-queue_id, track) AS track, lane, ts, dur, name, 0 AS depth, NULL::BIGINT AS parent_id,
    CASE WHEN track < 0 THEN 'gpu' ELSE 'webgpu' END AS category
  FROM packed
  LEFT JOIN restart ON clock_id = -track
  UNION ALL
  SELECT id, track, coalesce(lane, 0), own.ts, own.dur, own.name, depth, parent_id, own.category
  FROM nested
  JOIN host_slice AS own USING (id)
)
SELECT *, dense_rank() OVER (ORDER BY track, lane) AS track_id FROM laid;

CREATE VIEW slice AS
SELECT id, ts, dur, name, track_id, depth, parent_id, category FROM placed;

CREATE VIEW slice__commands AS
SELECT
  command.id, command.ts, 0 AS dur, command.kind || coalesce(' ' || command.name, '') AS name,
  placed.track_id, placed.depth + 1 AS depth, placed.id AS parent_id, 'webgpu' AS category
FROM command
JOIN placed ON placed.id = command.launch_id;

CREATE VIEW slice_role AS
SELECT id, role FROM host_slice WHERE role IS NOT NULL
UNION ALL
SELECT id, role FROM promise_slice WHERE role IS NOT NULL;

CREATE VIEW track AS
SELECT
  track_id AS id,
  min(track_id) OVER (PARTITION BY track) AS track_group_id,
  coalesce(queue.name, CASE track % 3 WHEN 0 THEN 'WebGPU calls' ELSE 'WebGPU promises' END) AS name,
  CASE WHEN track < 0 THEN 'gpu_render_stage' WHEN track % 3 = 2 THEN 'process_track_event' ELSE 'thread_execution' END
    AS type,
  CASE type WHEN 'thread_execution' THEN track // 3 END AS utid,
  CASE type WHEN 'process_track_event' THEN 1 END AS upid,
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
    line.seq, unnest(['label', 'encoder', 'bundles', 'workgroups', 'size', 'calls', 'buffer', 'source']) AS key,
    unnest([NULL, NULL, NULL, NULL, size, calls, target.seq, source.seq]) AS int_value,
    unnest([label, encoder, array_to_string(_texts(bundles), ', '), array_to_string(_ids(workgroups), ' x ')])
      AS string_value
  FROM line
  LEFT JOIN resource AS target
    ON target.utid = line.utid AND target.id = CASE WHEN event IN ('write', 'map') THEN line.id ELSE dst END
  LEFT JOIN resource AS source ON source.utid = line.utid AND source.id = src
  WHERE line.seq IN (SELECT id FROM slice)
)
SELECT 'slice' AS owner, seq AS owner_id, key, int_value, string_value
FROM fact
WHERE coalesce(int_value::VARCHAR, string_value) IS NOT NULL
UNION ALL
SELECT 'slice', stage_id, 'borrowed', borrowed, NULL FROM timed_work;

-- The recorder's own time in the calls that it wraps, which it samples. It is shared among the passes, copies and
-- submits, as far as their lengths allow.
CREATE VIEW profiler_cost AS
WITH cost AS (
  SELECT utid, arg_max(ms, seq) * 1e6 AS ns
  FROM (SELECT utid, seq, TRY_CAST("each" AS DOUBLE) AS ms FROM line WHERE event = 'cost')
  WHERE ms BETWEEN 0 AND 1000
  GROUP BY utid
)
SELECT seq AS id, least(ns::BIGINT, dur) AS dur
FROM (SELECT seq, utid, dur FROM work UNION ALL SELECT seq, utid, dur FROM handover)
JOIN cost USING (utid);
