-- The GPU side, in each of its forms. Kernel records and lines take the ids after the profile's events.

CREATE VIEW kernel_span AS
SELECT * REPLACE ((SELECT count(*) FROM record) + id AS id) FROM kernel_record;

-- [profiling] kernel "ID|TYPE|NAME|PROGRAM" TENSORS start time: N ns, execution time: N ns
-- The name may hold anything. Old releases give no start, and the oldest no name or program.
CREATE TABLE printed_kernel AS
WITH parsed AS (
  SELECT
    id, regexp_extract(line, 'kernel "([^|]*)\|([^|]*?)(?:\|(?:(.*)\|)?([^|"]*))?" (.*?),? ?(?:start time: (-?\d+) ns, )?execution time: (-?\d+) ns',
    ['kernel_id', 'op', 'node_name', 'program', 'tensors', 'start_ns', 'dur']) AS part
  FROM kernel_line
)
SELECT
  (SELECT count(*) FROM record) + (SELECT count(*) FROM kernel_record) + id AS id,
  part.kernel_id, part.op, part.node_name, part.program, part.tensors,
  try_cast(part.start_ns AS BIGINT) AS start_ns, try_cast(part.dur AS BIGINT) AS dur
FROM parsed;

-- when: kernel_record
CREATE VIEW web_kernel__record AS
SELECT id, op, node_name, program, start_ns AS raw_ts, try(end_ns - start_ns) AS dur, true AS has_start
FROM kernel_span;

-- when: kernel_line
CREATE VIEW web_kernel__line AS
SELECT id, op, node_name, program, dur, start_ns IS NOT NULL AS has_start,
  coalesce(start_ns, try_cast(sum(dur) FILTER (_is_duration(dur)) OVER (ORDER BY id) - dur AS BIGINT)) AS raw_ts
FROM printed_kernel;

CREATE MACRO _is_sane(ts, dur) AS coalesce(_is_time(ts) AND _is_duration(dur), false);

-- when: web_kernel
CREATE VIEW gpu_event__web AS
SELECT
  id, raw_ts, dur, concat(node_name, '&', op, '&', program) AS name, 'Api' AS category,
  coalesce(node_name, '') AS node_name, op,
  CASE WHEN has_start THEN 'jsep' ELSE 'untimed' END AS backend
FROM web_kernel
WHERE _is_sane(raw_ts, dur);

-- when: web_kernel
CREATE VIEW stats__web AS
SELECT
  unnest(['tpext_kernel_unreadable', 'tpext_gpu_start_unknown']) AS name,
  unnest([count(*) FILTER (NOT _is_sane(raw_ts, dur)),
    count(*) FILTER (NOT has_start AND _is_sane(raw_ts, dur))]) AS value
FROM web_kernel;

-- A WebGPU event is named NODE&TYPE&PROGRAM, and only the node's name may hold an ampersand.
CREATE VIEW gpu_event__profile AS
SELECT
  id, ts AS raw_ts, dur, name, cat AS category, profile, written_ts, parent_name, stream,
  ort_event_name, ort_correlation_id,
  CASE cat WHEN 'Kernel' THEN 'cuda' ELSE 'webgpu' END AS backend,
  CASE cat WHEN 'Api' THEN regexp_extract(name, '(?s)^(.*)&[^&]*&[^&]*$', 1) END AS node_name,
  CASE cat WHEN 'Api' THEN split_part(name, '&', -2) END AS op
FROM sided_event
WHERE is_gpu AND ph = 'X' AND dur >= 0;

CREATE TABLE gpu_work AS
SELECT *,
  dense_rank() OVER (ORDER BY backend = 'cuda', stream) - 1 AS queue_id,
  min(id) OVER (PARTITION BY backend, profile) AS device_clock_id
FROM gpu_event;

CREATE VIEW queue AS
SELECT DISTINCT
  queue_id AS id, 0 AS gpu_id, 0 AS ugpu,
  CASE backend WHEN 'cuda' THEN concat_ws(' ', 'stream', stream) ELSE 'WebGPU queue' END AS name,
  CASE backend WHEN 'cuda' THEN 'stream' ELSE 'api' END AS kind
FROM gpu_work;

-- local: category
CREATE VIEW stage AS
SELECT
  id, raw_ts, dur, name, category, queue_id, coalesce(run_clock.clock_id, device_clock_id) AS clock_id,
  (SELECT min(upid) FROM host_span) AS upid,
  CASE
    WHEN backend = 'cuda' AND prefix(lower(name), 'memcpy') THEN 'copy'
    WHEN backend = 'cuda' AND prefix(lower(name), 'memset') THEN 'fill'
    ELSE 'compute'
  END AS kind
FROM gpu_work
LEFT JOIN run_clock USING (id);

CREATE VIEW arg_span__stage AS
SELECT _arg_set('slice', id) AS id, args_start AS start, args_size AS size FROM gpu_work JOIN record USING (id);

-- when: kernel_record
CREATE VIEW arg__record AS
SELECT
  'slice' AS owner, id AS owner_id, * EXCLUDE (id, depth, real_text), try_cast(real_text AS DOUBLE) AS real_value
FROM kernel_value;

-- when: kernel_line
CREATE VIEW arg__line AS
SELECT 'slice' AS owner, id AS owner_id, unnest([0, 1]) AS position, unnest(['args.kernelId', 'args.tensors']) AS key,
  unnest([try_cast(kernel_id AS BIGINT), NULL]) AS int_value, unnest([NULL, tensors]) AS string_value
FROM printed_kernel
WHERE dur IS NOT NULL;
