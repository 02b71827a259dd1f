-- Processes, threads, calls and NVTX ranges. A globalTid holds the tid in its low 24 bits, and the pid in the next 24.
-- An id is 4 times its row's number, plus 0 for a call, 1 for a range, 2 for GPU work and 3 for an allocation.

CREATE MACRO _process_of(global_id) AS coalesce(global_id >> 24, 0);

CREATE MACRO _is_span(ts, end_ts) AS coalesce(_is_time(ts) AND _is_duration(try(end_ts - ts)), false);

CREATE TABLE string AS
SELECT string_id, any_value(value) AS value FROM string_row GROUP BY string_id;

-- The export lists every process of the machine. Only those with events are kept.
-- local: key
CREATE TABLE process AS
WITH used AS (
  SELECT _process_of(globalTid) AS key FROM call_sample
  UNION SELECT _process_of(globalTid) FROM range_row
  UNION SELECT _process_of(globalPid) FROM work_sample
),
named AS (
  SELECT _process_of(globalPid) AS key, arg_max(name, id) AS name FROM process_row GROUP BY 1
)
SELECT row_number() OVER (ORDER BY key) AS upid, key, key & 16777215 AS pid, name FROM used LEFT JOIN named USING (key);

-- local: key
CREATE TABLE thread AS
WITH used AS (
  SELECT coalesce(globalTid, 0) AS key FROM call_sample UNION SELECT coalesce(globalTid, 0) FROM range_row
),
named AS (
  SELECT globalTid AS key, arg_max(value, (priority, -id)) AS name
  FROM thread_row
  JOIN string ON string_id = nameId
  GROUP BY 1
)
SELECT row_number() OVER (ORDER BY used.key) AS utid, used.key, used.key & 16777215 AS tid, named.name, upid
FROM used
JOIN process ON process.key = _process_of(used.key)
LEFT JOIN named ON named.key = used.key;

-- The runtime's names end in the version that brought them in, as `cudaLaunchKernel_v7000` does.
CREATE TABLE call_shape AS
SELECT
  shape, regexp_replace(value, '_v\d{4,}$', '') AS name, utid, upid,
  CASE WHEN origin <> 'cuda' THEN origin WHEN eventClass = 1 THEN 'cuda_driver' ELSE 'cuda_runtime' END AS category
FROM call_sample
JOIN thread ON thread.key = coalesce(globalTid, 0)
LEFT JOIN string ON string_id = nameId;

CREATE VIEW host_call AS
SELECT
  id * 4 AS id, ts, end_ts - ts AS dur, name, utid, upid, nullif(correlationId, 0) AS correlation, returnValue, category
FROM call_row
JOIN call_shape USING (shape)
WHERE _is_span(ts, end_ts);

CREATE VIEW cuda_call AS
SELECT * FROM host_call WHERE prefix(category, 'cuda_');

-- Type 34 is a mark, and the others are ranges.
CREATE VIEW nvtx_event AS
SELECT * REPLACE (CASE eventType WHEN 34 THEN ts ELSE end_ts END AS end_ts)
FROM range_row
WHERE eventType IN (34, 59, 60, 70, 71);

-- PyTorch's emit_nvtx ends each name in numbers that make it unique.
-- native: gather
CREATE TABLE named_range AS
WITH listed AS (
  SELECT id * 4 + 1 AS id, ts, coalesce(end_ts - ts, -1) AS dur, utid AS thread, coalesce(text, value) AS text
  FROM nvtx_event
  JOIN thread ON thread.key = coalesce(globalTid, 0)
  LEFT JOIN string ON string_id = textId
  WHERE _is_span(ts, coalesce(end_ts, ts))
)
SELECT
  *,
  CASE WHEN contains(text, ' = ') THEN regexp_replace(text, '(?s), (seq|op_id|sizes|stashed seq) = .*', '')
    ELSE text END AS name,
  CASE WHEN name <> text AND regexp_matches(name, '^[a-z_0-9]+::|Backward\d*$') THEN true END AS is_operator
FROM listed;

CREATE VIEW host_span AS
SELECT
  id, ts, dur, name, category, utid,
  CASE
    -- CUPTI lists a launch's wait for room in the queue as overhead, but it is not the profiler's.
    WHEN category = 'os' OR name = 'Command Buffer Full' THEN NULL
    WHEN category = 'overhead' THEN 'profiler'
    ELSE 'api_call'
  END AS role
FROM host_call
UNION ALL
SELECT id, ts, dur, name, 'nvtx', thread, CASE is_operator WHEN 1 THEN 'operator' ELSE 'annotation' END
FROM named_range;

CREATE VIEW phase AS
SELECT * FROM range_step;

CREATE VIEW arg__host AS
SELECT
  'slice' AS owner, id AS owner_id, 'args.correlation' AS key, correlation AS int_value, NULL::VARCHAR AS string_value
FROM cuda_call
WHERE correlation IS NOT NULL
UNION ALL
SELECT 'slice', id, 'args.text', NULL, text FROM named_range WHERE text <> name;

-- Both the runtime and the driver return 2 when memory runs out.
CREATE VIEW error AS
SELECT ts, 'out_of_memory' AS kind, name || ' returned out of memory' AS message
FROM cuda_call
WHERE returnValue = 2 AND regexp_matches(name, 'alloc|Alloc|MemCreate')
  AND id IN (SELECT id FROM call);

CREATE VIEW origin AS
SELECT CASE WHEN min(rank) = max(rank) THEN min(rank) END AS rank FROM rank_row;

CREATE VIEW stats__times AS
SELECT 'tpext_time_out_of_range' AS name, count(*) AS value FROM call_row WHERE NOT _is_span(ts, end_ts)
UNION ALL
SELECT 'tpext_time_out_of_range', count(*) FROM work_row WHERE NOT _is_span(ts, end_ts)
UNION ALL
SELECT 'tpext_time_out_of_range', count(*) FROM nvtx_event WHERE NOT _is_span(ts, coalesce(end_ts, ts));
