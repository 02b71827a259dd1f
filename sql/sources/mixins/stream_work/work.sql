-- Streams, stages and links, for a producer whose calls and GPU work share a correlation id. The source lists
--   activity(id, ts, dur, name, kind, process, correlation, tid, device, stream, bytes)
-- where `kind` is call, or a stage's kind. `process` is a upid, or 0 for a file of one process. Ids and streams count
-- within it. The source also names its GPUs in device(gpu, name).

CREATE VIEW work AS
SELECT * FROM activity WHERE kind IN ('compute', 'copy', 'fill');

-- local: process, stream, is_whole_microseconds, has_lost_times
CREATE TABLE queue AS
SELECT
  row_number() OVER (ORDER BY device, process, stream) - 1 AS id,
  dense_rank() OVER (ORDER BY device) - 1 AS ugpu,
  CASE stream WHEN -1 THEN 'unknown stream' ELSE 'stream ' || stream END AS name, 'stream' AS kind,
  device AS gpu_id, nullif(process, 0) AS upid, process, stream,
  bool_and(ts % 1000 = 0 AND dur % 1000 = 0) AS is_whole_microseconds,
  bool_or(ts = 0) AND min(nullif(ts, 0)) > 1_000_000_000 AS has_lost_times
FROM work
GROUP BY device, process, stream;

CREATE VIEW gpu AS
SELECT ugpu, gpu_id AS gpu, device.name
FROM (SELECT DISTINCT ugpu, gpu_id FROM queue) AS used
LEFT JOIN device ON device.gpu = used.gpu_id;

-- The profiler has converted these times to the host's clock. CUPTI writes 0 for one that it has lost: those get a
-- clock apart, so that they put no other in doubt.
CREATE VIEW clock AS
SELECT
  ugpu * 2 AS id, 'GPU ' || gpu_id AS domain, 'stated' AS policy,
  CASE WHEN bool_and(is_whole_microseconds) THEN 1000 ELSE 1 END AS resolution_ns
FROM queue
GROUP BY ugpu, gpu_id
UNION ALL
SELECT DISTINCT ugpu * 2 + 1, 'GPU ' || gpu_id || ', lost times', 'stated', 1 FROM queue WHERE has_lost_times;

CREATE VIEW queued_work AS
SELECT work.*, queue.id AS queue_id, queue.upid, queue.ugpu, has_lost_times
FROM work
JOIN queue ON queue.gpu_id = work.device AND queue.process = work.process AND queue.stream = work.stream;

-- local: category
CREATE VIEW stage AS
SELECT
  id, ts AS raw_ts, dur, name, kind, bytes, correlation AS submission_id, queue_id, upid,
  CASE kind WHEN 'copy' THEN 'gpu_memcpy' WHEN 'fill' THEN 'gpu_memset' ELSE 'kernel' END AS category,
  ugpu * 2 + CASE WHEN ts = 0 AND has_lost_times THEN 1 ELSE 0 END AS clock_id
FROM queued_work;

-- Whether this repeats is quicker to tell than which ids do.
-- native: gather
CREATE TABLE call_key AS
SELECT xor(correlation, process << 32) AS key FROM activity WHERE kind = 'call';

-- when: call_key.key repeats
CREATE TABLE shared_id AS
SELECT process, correlation
FROM activity
WHERE kind = 'call'
GROUP BY process, correlation
HAVING count(correlation) > 1;

-- The call that each correlation id belongs to. Of several, it is the one that holds all the others, if any does.
-- when: shared_id
CREATE TABLE call AS
SELECT * FROM activity
WHERE kind = 'call' AND correlation IS NOT NULL
WINDOW same_id AS (PARTITION BY process, correlation)
QUALIFY id = arg_max(id, (dur, -id)) OVER same_id AND ts = min(ts) OVER same_id
  AND ts + dur = max(ts + dur) OVER same_id AND min(tid) OVER same_id IS NOT DISTINCT FROM max(tid) OVER same_id;

CREATE VIEW call AS
SELECT * FROM activity WHERE kind = 'call' AND correlation IS NOT NULL;

-- when: shared_id
CREATE VIEW stats__links AS
SELECT 'tpext_link_ambiguous' AS name, count(*) AS value
FROM shared_id
JOIN work USING (process, correlation)
ANTI JOIN call USING (process, correlation);

-- A launch whose work is missing can only be told by its name.
CREATE MACRO _is_launch_name(name) AS contains(name, 'LaunchKernel') OR contains(name, 'GraphLaunch');

CREATE TABLE capture_mark AS
SELECT id, process, ts, CASE WHEN contains(name, 'StreamBeginCapture') THEN 1 ELSE -1 END AS change
FROM call
WHERE contains(name, 'StreamBeginCapture') OR contains(name, 'StreamEndCapture');

-- While a process captures a graph, the launches of any of its threads may go into the graph and run nothing.
-- An end with no begin closes a capture that was open when the recording began.
CREATE VIEW captured_call AS
WITH counted AS (
  SELECT id, process, ts, sum(change) OVER (PARTITION BY process ORDER BY ts) AS captures FROM capture_mark
),
at_start AS (
  SELECT process, greatest(-min(captures), 0) AS captures FROM counted GROUP BY process
)
SELECT call.id
FROM call
JOIN at_start USING (process)
ASOF LEFT JOIN counted ON counted.process = call.process AND counted.ts <= call.ts
WHERE at_start.captures + coalesce(counted.captures, 0) > 0;

-- when: capture_mark
CREATE VIEW launcher AS
SELECT * FROM call
WHERE (process, correlation) IN (SELECT process, correlation FROM work)
  OR (_is_launch_name(name) AND id NOT IN (SELECT id FROM captured_call));

CREATE VIEW launcher AS
SELECT * FROM call WHERE (process, correlation) IN (SELECT process, correlation FROM work) OR _is_launch_name(name);

CREATE VIEW link AS
SELECT call.id AS launch_id, work.id AS stage_id, true AS is_primary, 'correlation' AS method, 'stated' AS evidence
FROM work
JOIN call USING (process, correlation);

-- For ../stream_rules/. Correlation ids rise in the order of calls.
CREATE VIEW api_call AS
SELECT id, ts, dur, name, process, tid AS thread, correlation AS seq FROM call;

CREATE VIEW api_work AS
SELECT id, ts, dur, process, device, queue_id, correlation AS seq FROM queued_work WHERE correlation IS NOT NULL;

CREATE VIEW api_stream AS
SELECT id AS queue_id, process, gpu_id AS device, _stream_mode(stream) AS mode FROM queue;
