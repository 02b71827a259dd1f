-- GPU work among trace_processor's slices, and its edges. The ids that tied them are gone, so flows stand in.

-- Render stages and the kernel scheduler's jobs have tracks of their own kinds. PyTorch's lie on a thread
-- whose pid is the device and whose tid is the stream. The lanes of one queue share a group.
CREATE TABLE work AS
WITH placed AS (
  SELECT
    slice.id, slice.ts AS raw_ts, slice.dur, slice.name, slice.category, track.type, track.ugpu,
    track.type IN ('gpu_render_stage', 'drm_sched_ring') AS is_on_hardware,
    coalesce(track.name, 'stream ' || thread.tid) AS queue_name,
    coalesce(gpu.gpu, process.pid, 0) AS gpu_id,
    coalesce(track.machine_id, 0) AS machine_id
  FROM their_slice AS slice
  JOIN track ON track.id = slice.track_id
  LEFT JOIN their_gpu AS gpu ON gpu.ugpu = track.ugpu
  LEFT JOIN their_thread AS thread ON thread.utid = track.utid
  LEFT JOIN their_process AS process ON process.upid = thread.upid
  WHERE track.type IN ('gpu_render_stage', 'drm_sched_ring')
    OR (lower(slice.category) IN ('kernel', 'gpu_memcpy', 'gpu_memset', 'memcpy', 'memset') AND thread.utid IS NOT NULL)
)
SELECT
  placed.*, detail.upid, detail.submission_id,
  _stage_kind(detail.render_stage_category, CASE WHEN is_on_hardware THEN placed.name ELSE placed.category END) AS kind,
  dense_rank() OVER (ORDER BY machine_id, gpu_id, detail.hw_queue_id, queue_name) - 1 AS queue_id,
  dense_rank() OVER (ORDER BY machine_id, gpu_id) - 1 AS clock_id
FROM placed
LEFT JOIN their_gpu_slice AS detail USING (id);

-- local: category, type, ugpu, is_on_hardware, queue_name, gpu_id, machine_id
CREATE VIEW stage AS
SELECT * FROM work;

CREATE VIEW queue AS
SELECT
  queue_id AS id, min(queue_name) AS name, min(gpu_id) AS gpu_id, min(ugpu) AS ugpu,
  CASE WHEN bool_or(is_on_hardware) THEN 'hardware' ELSE 'stream' END AS kind,
  CASE WHEN min(upid) = max(upid) THEN min(upid) END AS upid
FROM work
GROUP BY queue_id;

-- trace_processor reads a JSON time through a double, which holds 53 bits.
CREATE VIEW clock AS
SELECT
  clock_id AS id, 'GPU ' || min(gpu_id) AS domain, 'stated' AS policy,
  CASE WHEN NOT bool_or(is_on_hardware) THEN (max(raw_ts) >> 52) + 1 END AS resolution_ns
FROM work
GROUP BY clock_id;

-- The flows with GPU work at one end or both. Only a render stage's flow to another slice means a wait.
CREATE TABLE arrow AS
SELECT DISTINCT
  slice_out, slice_in, source.id IS NOT NULL AS leaves_gpu, target.id IS NOT NULL AS enters_gpu,
  host.ts, host.dur, host.name, host.parent_id, host.track_id
FROM their_flow AS flow
LEFT JOIN work AS source ON source.id = slice_out
LEFT JOIN work AS target ON target.id = slice_in
JOIN their_slice AS host ON host.id = CASE WHEN source.id IS NULL THEN slice_out ELSE slice_in END
WHERE source.type = 'gpu_render_stage' OR (source.id IS NULL AND target.id IS NOT NULL);

CREATE VIEW link AS
SELECT
  slice_out AS launch_id, slice_in AS stage_id, 'flow' AS method, 'stated' AS evidence,
  row_number() OVER (PARTITION BY slice_in ORDER BY ts DESC, slice_out DESC) = 1 AS is_primary
FROM arrow
WHERE NOT leaves_gpu;

CREATE VIEW launch AS
SELECT DISTINCT
  slice_out AS id, arrow.ts, arrow.dur, arrow.name, track.utid, operator.name AS op,
  CASE
    WHEN prefix(arrow.name, 'cu') THEN 'cuda'
    WHEN prefix(arrow.name, 'hip') THEN 'hip'
    WHEN prefix(arrow.name, 'vk') THEN 'vulkan'
  END AS api
FROM arrow
JOIN track ON track.id = arrow.track_id
LEFT JOIN their_slice AS operator ON operator.id = arrow.parent_id AND operator.category IN ('cpu_op', 'Operator')
WHERE NOT leaves_gpu;

CREATE VIEW wait AS
SELECT
  slice_out AS signal_id, slice_in AS wait_id, 'flow' AS method, 'stated' AS evidence,
  CASE WHEN enters_gpu THEN 'gpu_to_gpu' ELSE 'gpu_to_host' END AS direction,
  CASE WHEN NOT enters_gpu THEN _host_primitive(name) END AS primitive,
  CASE WHEN NOT enters_gpu THEN ts END AS host_ts,
  CASE WHEN NOT enters_gpu THEN dur END AS host_dur
FROM arrow
WHERE leaves_gpu;

CREATE TABLE phase AS
SELECT id, name, ts, dur, _phase_kind(category, name, dur) AS kind
FROM their_slice
WHERE _phase_kind(category, name, dur) IS NOT NULL AND category IS DISTINCT FROM 'gpu_user_annotation';

CREATE VIEW capability AS
WITH found(name, recorded, is_edge) AS (
  VALUES
    ('stages', EXISTS (SELECT 1 FROM work), false),
    ('launches', EXISTS (SELECT 1 FROM arrow WHERE NOT leaves_gpu), true),
    ('gpu_waits', EXISTS (SELECT 1 FROM arrow WHERE leaves_gpu AND enters_gpu), true),
    ('host_waits', EXISTS (SELECT 1 FROM arrow WHERE NOT enters_gpu), true),
    ('phases', EXISTS (SELECT 1 FROM phase), false),
    ('submits', false, false),
    ('buffers', false, false)
)
SELECT name, recorded, CASE
  WHEN is_edge THEN 'trace_processor keeps no event ids, so edges come from its flows, which may miss some; load the file itself for all'
  WHEN NOT recorded THEN 'none were found in trace_processor''s tables; if tpext reads this format, load the file itself'
END AS note
FROM found;
