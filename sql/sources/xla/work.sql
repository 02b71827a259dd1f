-- What the events of an XLA profile mean, in either of its forms. The form's own folder defines
--   xla_line(utid, upid, name, plane_name), xla_event(id, ts, dur, name, utid, and its stats by name) and `device`.

CREATE MACRO _xla_device(plane_name) AS try_cast(regexp_extract(plane_name, '/device:GPU:(\d+)', 1) AS BIGINT);

CREATE VIEW placed_event AS
SELECT event.*, line.* EXCLUDE (utid)
FROM xla_event AS event
JOIN (
  SELECT
    utid, _xla_device(plane_name) AS device, try_cast(regexp_extract(name, '^Stream #(\d+)', 1) AS BIGINT) AS stream,
    coalesce(contains(plane_name, '/device:'), false) AS is_device
  FROM xla_line
) AS line USING (utid);

CREATE VIEW host_event AS
SELECT *, CASE
  WHEN correlation_id IS NOT NULL THEN 'api_call'
  WHEN prefix(name, '$') THEN 'python'
  WHEN prefix(name, 'PjitFunction(') THEN 'operator'
  WHEN step_num IS NOT NULL THEN 'annotation'
END AS role
FROM placed_event
WHERE NOT is_device;

CREATE VIEW slice_role AS
SELECT id, role FROM host_event WHERE role IS NOT NULL;

CREATE MACRO _detail(details, key) AS nullif(regexp_extract(details, '\b' || key || ':(\S+)', 1), '');

-- A launch's `device_id` may be a handle, so the GPU is that of the plane. A kernel counts even on a line that is not
-- named as a stream. For ../mixins/stream_work/.
CREATE TABLE activity AS
SELECT
  id, ts, dur, name, 0 AS process, nullif(correlation_id, 0) AS correlation, utid AS tid, device,
  coalesce(stream, -1) AS stream,
  try_cast(coalesce(_detail(memcpy_details, 'size'), _detail(memcpy_details, 'num_bytes'),
    _detail(memset_details, 'num_bytes')) AS BIGINT) AS bytes,
  CASE
    WHEN NOT is_device THEN 'call'
    WHEN memcpy_details IS NOT NULL THEN 'copy'
    WHEN memset_details IS NOT NULL THEN 'fill'
    ELSE 'compute'
  END AS kind
FROM placed_event
WHERE CASE
  WHEN is_device THEN device IS NOT NULL
    AND (placed_event.stream IS NOT NULL OR coalesce(kernel_details, memcpy_details) IS NOT NULL)
  ELSE correlation_id IS NOT NULL
END;

CREATE VIEW copy AS
SELECT
  id, _direction_by_name(work.name) AS direction, _host_memory_by_name(memcpy_details) AS host_memory
FROM work
JOIN xla_event USING (id)
WHERE kind = 'copy';

CREATE MACRO _volume(sizes) AS
  try(split_part(sizes, ',', 1)::BIGINT * split_part(sizes, ',', 2)::BIGINT * split_part(sizes, ',', 3)::BIGINT);

CREATE VIEW grid AS
SELECT
  id, _volume(_detail(kernel_details, 'grid')) AS blocks, _volume(_detail(kernel_details, 'block')) AS threads,
  multiprocessors
FROM work
JOIN xla_event USING (id)
LEFT JOIN device ON device.gpu = work.device
WHERE blocks > 0;

-- The operator is the one that the program wrote, else the compiler's. A graph of several stands for its module.
CREATE VIEW launch AS
WITH named AS (
  SELECT
    correlation, min(hlo_module) AS module,
    list(DISTINCT coalesce(nullif(nullif(tf_op, 'XlaModule:'), ''), nullif(given_name, ''), hlo_op)) AS ops
  FROM work
  JOIN xla_event USING (id)
  GROUP BY correlation
)
SELECT
  id, ts, dur, name, tid AS utid,
  CASE WHEN len(ops) = 1 AND NOT contains(name, 'GraphLaunch') THEN ops[1] ELSE module END AS op,
  CASE WHEN EXISTS (SELECT 1 FROM call WHERE prefix(name, 'hip')) THEN 'hip' ELSE 'cuda' END AS api
FROM launcher
LEFT JOIN named USING (correlation);

CREATE VIEW stage_process AS
SELECT id, (SELECT min(upid) FROM xla_line WHERE utid IN (SELECT tid FROM call)) AS upid FROM work;

-- XLA never runs on the legacy default stream, and numbers its streams as it likes.
CREATE VIEW api_stream AS
SELECT id AS queue_id, process, gpu_id AS device, 'non_blocking' AS mode FROM queue;

-- JAX waits on a future, in no call of the GPU's API. It is taken to wait for the work that ended last before it
-- went on.
CREATE VIEW host_wait__future AS
WITH waiting AS (
  SELECT id, ts, dur
  FROM host_event
  WHERE name = 'np.asarray(jax.Array)' OR regexp_matches(name, '[ :](block_until_ready|BlockHostUntilReady|_value)$')
  QUALIFY coalesce(ts + dur > max(ts + dur) OVER (
    PARTITION BY utid ORDER BY ts, dur DESC, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
  ), true)
)
SELECT last_id AS signal_id, id AS call_id, ts, dur, 'event' AS primitive, 'call_name' AS method, 'guessed' AS evidence
FROM waiting
ASOF LEFT JOIN last_ended ON last_ended.end_ts <= waiting.ts + waiting.dur;

CREATE VIEW named_range AS
SELECT id, ts, dur, 'step ' || step_num AS name, utid AS thread FROM host_event WHERE step_num IS NOT NULL;

CREATE VIEW phase AS
SELECT * FROM range_step;

-- when: xla_event
CREATE VIEW stats__devices AS
SELECT 'tpext_gpu_work_unread' AS name, count(*) AS value FROM unread_plane;

-- Planes of other accelerators that have events.
CREATE VIEW unread_plane AS
SELECT DISTINCT plane_name
FROM xla_line
WHERE contains(plane_name, '/device:TPU') AND utid IN (SELECT utid FROM xla_event);
