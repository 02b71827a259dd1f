-- Processes, threads and GPUs.

CREATE TABLE process AS
SELECT
  * REPLACE (coalesce(machine_id, 0) AS machine_id),
  upid AS id,
  NULL AS end_ts,
  uid % 100000 AS android_appid,
  uid // 100000 AS android_user_id,
  _arg_set('process', upid) AS arg_set_id
FROM staged.process
ORDER BY upid;

CREATE TABLE thread AS
SELECT
  thread.* REPLACE (coalesce(thread.machine_id, 0) AS machine_id, coalesce(thread.is_idle, false) AS is_idle),
  thread.utid AS id,
  NULL AS end_ts,
  thread.tid = process.pid AS is_main_thread,
  _arg_set('thread', thread.utid) AS arg_set_id
FROM staged.thread
LEFT JOIN process USING (upid)
ORDER BY thread.utid;

CREATE TABLE gpu AS
SELECT * REPLACE (coalesce(machine_id, 0) AS machine_id), ugpu AS id, _arg_set('gpu', ugpu) AS arg_set_id
FROM staged.gpu
ORDER BY ugpu;

CREATE TABLE gpu_context AS
SELECT row_number() OVER (ORDER BY file, context_id) - 1 AS id, * FROM staged.gpu_context ORDER BY id;
