-- GPU work, the host calls that started it, and the links between the two.

-- A merged file's GPU gets a new number if an earlier file has its own.
CREATE TABLE gpu_queue AS
WITH claimed AS (
  SELECT *, file > min(file) OVER (PARTITION BY gpu_id) AND gpu_id IS NOT NULL AS is_taken FROM staged.queue
)
SELECT * REPLACE (
  CASE
    WHEN is_taken THEN max(gpu_id) OVER () + dense_rank() OVER (PARTITION BY is_taken ORDER BY file, gpu_id)
    ELSE gpu_id
  END AS gpu_id
)
FROM claimed
ORDER BY id;

CREATE TABLE gpu_render_stage AS
SELECT stage.* REPLACE (coalesce(stage.upid, owner.upid) AS upid), _arg_set('slice', stage.id) AS arg_set_id
FROM _stage AS stage
LEFT JOIN staged.stage_process AS owner ON owner.id = stage.id
ORDER BY stage.ts, stage.id;

CREATE TABLE gpu_copy AS
SELECT * FROM staged.copy ORDER BY id;

CREATE TABLE host_launch AS
SELECT
  launch.* REPLACE (coalesce(launch.utid, owner.utid) AS utid), site.location, site.stack,
  _arg_set('slice', launch.id) AS arg_set_id
FROM staged.launch
LEFT JOIN call_site AS site ON site.id = launch.id
LEFT JOIN staged.launch_thread AS owner ON owner.id = launch.id
ORDER BY launch.ts, launch.id;

CREATE TABLE correlation_edge AS
SELECT * FROM staged.link ORDER BY stage_id, launch_id;

CREATE TABLE gpu_submit AS
SELECT * FROM staged.submit ORDER BY ts, id;

CREATE TABLE gpu_buffer AS
SELECT * REPLACE (
  coalesce(kind, 'buffer') AS kind,
  CASE WHEN destroy_ts IS NOT NULL THEN coalesce(freed_by, 'call') END AS freed_by
)
FROM staged.buffer
ORDER BY create_ts NULLS FIRST, id;

CREATE TABLE phase AS
SELECT * FROM staged.phase ORDER BY ts, dur DESC, id;
