-- GPU work and the calls that launched it. They share a `correlation`; the flow events are only decoration.
-- These steps read `record` itself, as latency needs neither threads nor nesting.

CREATE VIEW span AS
SELECT *, coalesce(tid_number, (hash(tid_text) >> 1)::BIGINT, 0) AS tid
FROM record
WHERE ph = 'X' AND _is_time(ts) AND _is_duration(dur);

-- What is not an operator or an annotation. A GPU row's pid is its device, and its tid its stream.
CREATE TABLE activity AS
WITH category(cat, kind) AS (
  VALUES
    ('kernel', 'compute'), ('Kernel', 'compute'), ('gpu_memcpy', 'copy'), ('Memcpy', 'copy'), ('gpu_memset', 'fill'),
    ('Memset', 'fill'),
    ('cuda_runtime', 'call'), ('Runtime', 'call'), ('cuda_driver', 'call'), ('xpu_runtime', 'call'),
    ('xpu_driver', 'call'),
    ('privateuse1_runtime', 'call'), ('privateuse1_driver', 'call'), ('mtia_runtime', 'call'), ('cuda_sync', 'sync')
)
SELECT
  id, ts, dur, name, kind, bytes, external_id, wait_on_stream, record_correlation,
  nullif(correlation, 0) AS correlation,
  coalesce(device, pid_number, 0) AS device,
  coalesce(stream, tid_number, try_cast(split_part(tid_text, ' ', -1) AS BIGINT), 0) AS stream,
  tid
FROM span
JOIN category USING (cat);

CREATE VIEW work AS
SELECT * FROM activity WHERE kind IN ('compute', 'copy', 'fill');

-- local: stream, is_whole_microseconds, has_lost_times
CREATE TABLE queue AS
SELECT
  row_number() OVER (ORDER BY device, stream) - 1 AS id,
  dense_rank() OVER (ORDER BY device) - 1 AS ugpu,
  'stream ' || stream AS name, 'stream' AS kind, device AS gpu_id, stream,
  bool_and(ts % 1000 = 0 AND dur % 1000 = 0) AS is_whole_microseconds,
  bool_or(ts = 0) AND min(nullif(ts, 0)) > 1_000_000_000 AS has_lost_times
FROM work
GROUP BY device, stream;

CREATE VIEW gpu AS
SELECT ugpu, gpu_id AS gpu, device.name
FROM (SELECT DISTINCT ugpu, gpu_id FROM queue) AS used
LEFT JOIN device ON device.gpu = used.gpu_id;

-- CUPTI has converted these times to the host's clock. It writes 0 for one that it has lost: those get a clock
-- apart, so that they put no other in doubt.
CREATE VIEW clock AS
SELECT
  ugpu * 2 AS id, 'GPU ' || gpu_id AS domain, 'stated' AS policy,
  CASE WHEN bool_and(is_whole_microseconds) THEN 1000 ELSE 1 END AS resolution_ns
FROM queue
GROUP BY ugpu, gpu_id
UNION ALL
SELECT DISTINCT ugpu * 2 + 1, 'GPU ' || gpu_id || ', lost times', 'stated', 1 FROM queue WHERE has_lost_times;

CREATE VIEW stage AS
SELECT
  work.id, work.ts AS raw_ts, work.dur, work.name, work.kind, work.bytes, work.correlation AS submission_id,
  queue.id AS queue_id, queue.ugpu * 2 + CASE WHEN work.ts = 0 AND has_lost_times THEN 1 ELSE 0 END AS clock_id
FROM work
JOIN queue ON queue.gpu_id = work.device AND queue.stream = work.stream;

-- A stage without a launch is the traced program's too, if the file has just one.
CREATE VIEW stage_process AS
WITH caller AS (
  SELECT call.correlation, upid FROM call JOIN thread_event USING (id)
)
SELECT id, coalesce(upid, (SELECT min(upid) FROM caller HAVING min(upid) = max(upid))) AS upid
FROM work
LEFT JOIN caller USING (correlation);

CREATE VIEW phase AS
SELECT id, 'step ' || name[len('ProfilerStep#') + 1:] AS name, 'step' AS kind, ts, dur
FROM span
WHERE prefix(name, 'ProfilerStep#') AND cat IS DISTINCT FROM 'gpu_user_annotation';

CREATE VIEW origin AS
SELECT
  min(int_value) FILTER (name = 'kineto.distributedInfo.rank') AS rank,
  min(int_value) FILTER (name = 'kineto.distributedInfo.world_size') AS world_size,
  min(str_value) FILTER (name = 'kineto.host_name') AS host
FROM metadata;
