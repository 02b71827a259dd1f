-- From XLA's trace.json to what ../xla/ reads. Its processes are planes, and its threads lines.

CREATE TABLE xla_line AS
SELECT utid, upid, thread.name, process.name AS plane_name FROM thread JOIN process USING (upid);

CREATE TABLE xla_event AS
SELECT
  id, ts, dur, name, utid, correlation_id, step_num, kernel_details, memcpy_details, memset_details, given_name, tf_op,
  hlo_op, hlo_module, allocator_name, addr, allocation_bytes, bytes_allocated
FROM thread_event
WHERE ph = 'X' AND dur >= 0;

CREATE VIEW device AS
SELECT NULL::BIGINT AS gpu, NULL::VARCHAR AS name, NULL::BIGINT AS multiprocessors WHERE false;
