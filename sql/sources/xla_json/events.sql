-- From XLA's trace.json to what ../xla/ reads. Its processes are planes, and its threads lines.

CREATE TABLE xla_line AS
SELECT utid, upid, thread.name, process.name AS plane_name FROM thread JOIN process USING (upid);

CREATE TABLE xla_event AS
SELECT
  id, ts, dur, name, utid, correlation_id, step_num, kernel_details, memcpy_details, memset_details, given_name, tf_op,
  hlo_op, hlo_module, allocator_name, addr, allocation_bytes, bytes_allocated
FROM thread_event
WHERE ph = 'X' AND dur >= 0;

-- XLA keeps the earliest million events, or another round number of them, and does not say that it dropped the rest.
CREATE VIEW stats__capped AS
SELECT 'tpext_xla_json_full' AS name, 1 AS value
FROM record
WHERE ph = 'X'
HAVING count(*) >= 1_000_000 AND count(*) % 1_000_000 = 0;

CREATE VIEW device AS
SELECT NULL::BIGINT AS gpu, NULL::VARCHAR AS name, NULL::BIGINT AS multiprocessors WHERE false;
