-- From the planes of an XLA profile to what ../xla/ reads. Ids of names count within a plane, which `packet` tells.
-- A plane becomes a process, and a line a thread.

CREATE VIEW stat_name AS
SELECT packet, coalesce(stat_id, 0) AS stat_id, arg_max(name, id) AS name FROM stat_type GROUP BY 1, 2;

CREATE VIEW event_name AS
SELECT packet, coalesce(type_id, 0) AS type_id, arg_max(coalesce(nullif(display_name, ''), name), id) AS name
FROM event_type
GROUP BY 1, 2;

-- A text that repeats is stored as the name of another stat.
CREATE VIEW named_stat AS
SELECT stat.id AS position, parent AS id, own.name, int_value, real_value, coalesce(text, shared.name) AS text
FROM event_stat AS stat
JOIN stat_name AS own ON own.packet = stat.packet AND own.stat_id = coalesce(stat.stat_id, 0)
LEFT JOIN stat_name AS shared ON shared.packet = stat.packet AND shared.stat_id = stat.text_id;

CREATE VIEW plane_fact AS
SELECT stat.packet, own.name, int_value, coalesce(text, shared.name) AS text
FROM plane_stat AS stat
JOIN stat_name AS own ON own.packet = stat.packet AND own.stat_id = coalesce(stat.stat_id, 0)
LEFT JOIN stat_name AS shared ON shared.packet = stat.packet AND shared.stat_id = stat.text_id;

CREATE TABLE xla_line AS
SELECT line.id + 1 AS utid, plane.id + 1 AS upid, line_id, line.name, plane.name AS plane_name, timestamp_ns
FROM line
JOIN plane USING (packet);

-- Both ends are cut to nanoseconds, so that an event stays inside its parent.
CREATE VIEW timed_event AS
SELECT
  id, utid, packet, coalesce(type_id, 0) AS type_id,
  try(coalesce(timestamp_ns, 0) + coalesce(offset_ps, 0) // 1000) AS ts,
  try((coalesce(offset_ps, 0) + coalesce(duration_ps, 0)) // 1000 - coalesce(offset_ps, 0) // 1000) AS dur,
  coalesce(_is_time(ts) AND _is_duration(dur), false) AS is_sane
FROM line_event
JOIN xla_line ON utid = parent + 1;

-- native: gather
CREATE TABLE named_event AS
SELECT id, ts, dur, name, utid FROM timed_event LEFT JOIN event_name USING (packet, type_id) WHERE is_sane;

-- native: gather
CREATE TABLE known_stats AS
SELECT
  id,
  max(CASE WHEN name = 'correlation_id' THEN int_value END) AS correlation_id,
  max(CASE WHEN name = 'step_num' THEN int_value END) AS step_num,
  max(CASE WHEN name = 'kernel_details' THEN text END) AS kernel_details,
  max(CASE WHEN name = 'memcpy_details' THEN text END) AS memcpy_details,
  max(CASE WHEN name = 'memset_details' THEN text END) AS memset_details,
  max(CASE WHEN name = 'name' THEN text END) AS given_name,
  max(CASE WHEN name = 'tf_op' THEN text END) AS tf_op,
  max(CASE WHEN name = 'hlo_op' THEN text END) AS hlo_op,
  max(CASE WHEN name = 'hlo_module' THEN text END) AS hlo_module,
  max(CASE WHEN name = 'allocator_name' THEN text END) AS allocator_name,
  max(CASE WHEN name = 'addr' THEN int_value END) AS addr,
  max(CASE WHEN name = 'allocation_bytes' THEN int_value END) AS allocation_bytes,
  max(CASE WHEN name = 'bytes_allocated' THEN int_value END) AS bytes_allocated
FROM named_stat
WHERE name IN (
  'correlation_id', 'step_num', 'kernel_details', 'memcpy_details', 'memset_details', 'name', 'tf_op', 'hlo_op',
  'hlo_module', 'allocator_name', 'addr', 'allocation_bytes', 'bytes_allocated'
)
GROUP BY id;

-- native: join
CREATE TABLE xla_event AS
SELECT
  event.*, known.correlation_id, known.step_num, known.kernel_details, known.memcpy_details, known.memset_details,
  known.given_name, known.tf_op, known.hlo_op, known.hlo_module, known.allocator_name, known.addr,
  known.allocation_bytes, known.bytes_allocated
FROM named_event AS event
LEFT JOIN known_stats AS known ON known.id = event.id;

CREATE VIEW stats__times AS
SELECT 'tpext_time_out_of_range' AS name, (SELECT count(*) FROM line_event) - count(*) AS value FROM xla_event;

-- The other lines of a GPU repeat the time of its streams.
CREATE VIEW host_span AS
SELECT id, ts, dur, name, NULL::VARCHAR AS category, utid, role FROM host_event;

CREATE VIEW thread AS
SELECT utid, upid, line_id & 4294967295 AS tid, name FROM xla_line WHERE utid IN (SELECT utid FROM host_event);

CREATE VIEW process AS
SELECT id + 1 AS upid, name, (SELECT min(int_value) FROM plane_fact WHERE name = 'process_id') AS pid
FROM plane
WHERE id + 1 IN (SELECT upid FROM thread);

CREATE VIEW arg AS
SELECT 'slice' AS owner, id AS owner_id, position, 'args.' || name AS key, int_value, real_value, text AS string_value
FROM named_stat
WHERE name IS NOT NULL AND (int_value IS NOT NULL OR real_value IS NOT NULL OR text IS NOT NULL)
  AND id IN (SELECT id FROM host_event UNION ALL SELECT id FROM work);

CREATE VIEW device AS
SELECT
  _xla_device(plane.name) AS gpu, min(text) FILTER (fact.name = 'gpu_device_name') AS name,
  min(int_value) FILTER (fact.name = 'core_count') AS multiprocessors
FROM plane
JOIN plane_fact AS fact USING (packet)
GROUP BY 1;

-- A note's tag is 2 for an error, 3 for a warning and 4 for a host's name.
CREATE VIEW origin AS
SELECT CASE WHEN min(text) = max(text) THEN min(text) END AS host FROM note WHERE tag = 4;

CREATE VIEW metadata AS
SELECT CASE tag WHEN 2 THEN 'xla.error' ELSE 'xla.warning' END AS name, 'multi' AS key_type, text AS str_value
FROM note
WHERE tag <> 4;

-- when: note
CREATE VIEW stats__notes AS
SELECT 'tpext_profiler_complained' AS name, count(*) AS value FROM note WHERE tag <> 4;
