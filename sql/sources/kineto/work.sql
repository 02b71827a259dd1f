-- GPU work and the calls that launched it. They share a `correlation`; the flow events are only decoration.

-- What is not an operator or an annotation. A GPU row's pid is its device, and its tid its stream.
CREATE TABLE activity AS
WITH classed AS (
  SELECT *, CASE
    WHEN cat IN ('kernel', 'Kernel') THEN 'compute'
    WHEN cat IN ('gpu_memcpy', 'Memcpy') THEN 'copy'
    WHEN cat IN ('gpu_memset', 'Memset') THEN 'fill'
    WHEN cat = 'cuda_sync' THEN 'sync'
    WHEN cat = 'Runtime' OR suffix(cat, '_runtime') OR suffix(cat, '_driver') THEN 'call'
  END AS kind
  FROM thread_event
  WHERE ph = 'X' AND dur >= 0
)
SELECT
  id, ts, dur, name, kind, utid, upid, bytes, external_id, wait_on_stream, record_correlation,
  nullif(correlation, 0) AS correlation,
  coalesce(device, pid_number, 0) AS device,
  coalesce(stream, tid_number, try_cast(split_part(tid_text, ' ', -1) AS BIGINT), 0) AS stream
FROM classed
WHERE kind IS NOT NULL;

CREATE VIEW work AS
SELECT * FROM activity WHERE kind IN ('compute', 'copy', 'fill');

CREATE TABLE queue AS
SELECT
  row_number() OVER (ORDER BY device, stream) - 1 AS id,
  dense_rank() OVER (ORDER BY device) - 1 AS ugpu,
  'stream ' || stream AS name, 'stream' AS kind, device AS gpu_id, stream,
  bool_and(ts % 1000 = 0 AND dur % 1000 = 0) AS is_whole_microseconds
FROM work
GROUP BY device, stream;

CREATE VIEW gpu AS
SELECT ugpu, gpu_id AS gpu, device.name
FROM (SELECT DISTINCT ugpu, gpu_id FROM queue) AS used
LEFT JOIN device ON device.gpu = used.gpu_id;

-- CUPTI has converted these times to the host's clock.
CREATE VIEW clock AS
SELECT ugpu AS id, 'GPU ' || gpu_id AS domain, 'stated' AS policy, CASE WHEN bool_and(is_whole_microseconds) THEN 1000 ELSE 1 END AS resolution_ns
FROM queue
GROUP BY ugpu, gpu_id;

-- The call that each correlation id belongs to. Of several, it is the one that holds all the others, if any does.
CREATE TABLE call AS
WITH sharer AS (
  SELECT correlation, count(*) AS calls, min(utid) = max(utid) AS is_one_thread, min(ts) AS first_ts, max(ts + dur) AS end_ts,
    arg_max(id, dur) AS longest_id
  FROM activity
  WHERE kind = 'call'
  GROUP BY correlation
)
SELECT id, ts, dur, name, utid, upid, external_id, activity.correlation,
  NOT (is_one_thread AND ts = first_ts AND ts + dur = end_ts) AS is_ambiguous
FROM sharer
JOIN activity ON activity.id = sharer.longest_id
WHERE sharer.correlation IS NOT NULL;

CREATE VIEW stage AS
SELECT
  work.id, work.ts AS raw_ts, work.dur, work.name, work.kind, work.bytes, work.correlation AS submission_id,
  queue.id AS queue_id, queue.ugpu AS clock_id, call.upid, call.is_ambiguous,
  CASE WHEN NOT call.is_ambiguous THEN call.id END AS launch_id
FROM work
JOIN queue ON queue.gpu_id = work.device AND queue.stream = work.stream
LEFT JOIN call USING (correlation);

CREATE VIEW link AS
SELECT call.id AS launch_id, work.id AS stage_id, true AS is_primary, 'correlation' AS method, 'stated' AS evidence
FROM work
JOIN call USING (correlation)
WHERE NOT is_ambiguous;

CREATE VIEW stats__links AS
SELECT 'tpext_link_ambiguous' AS name, count(*) AS value
FROM call
JOIN work USING (correlation)
WHERE is_ambiguous;

-- A launch whose work is missing can only be told by its name.
CREATE VIEW launch_call AS
SELECT * FROM call
WHERE correlation IN (SELECT correlation FROM work) OR regexp_matches(name, 'Launch\w*Kernel|GraphLaunch');

CREATE VIEW operator AS
SELECT * FROM thread_event WHERE ph = 'X' AND cat IN ('cpu_op', 'Operator') AND NOT prefix(name, 'ProfilerStep#');

-- kernel: nest
CREATE TABLE operator_stack AS
SELECT id, utid AS track, ts, 2 AS kind, dur, -dur AS tie, name, true AS is_scope FROM operator
UNION ALL
SELECT id, utid, ts, 2, 0, 1, NULL, false FROM launch_call;

CREATE VIEW launch AS
SELECT call.id, call.ts, call.dur, call.name, call.utid, stack.scope_name AS op,
  CASE WHEN prefix(call.name, 'hip') THEN 'hip' WHEN prefix(call.name, 'cu') THEN 'cuda' END AS api
FROM operator_stack AS stack
JOIN call USING (id);

CREATE VIEW phase AS
SELECT id, 'step ' || name[len('ProfilerStep#') + 1:] AS name, 'step' AS kind, ts, dur
FROM event
WHERE ph = 'X' AND dur >= 0 AND prefix(name, 'ProfilerStep#') AND cat IS DISTINCT FROM 'gpu_user_annotation';
