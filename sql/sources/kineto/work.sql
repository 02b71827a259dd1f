-- GPU work and the calls that launched it. They share a `correlation`; the flow events are only decoration.
-- These steps read `record` itself, as latency needs neither threads nor nesting.

CREATE VIEW span AS
SELECT *, coalesce(tid_number, (hash(tid_text) >> 1)::BIGINT, 0) AS tid
FROM record
WHERE ph = 'X' AND _is_time(ts) AND _is_duration(dur);

CREATE VIEW category AS
SELECT * FROM (
  VALUES
    ('kernel', 'compute'), ('Kernel', 'compute'), ('gpu_memcpy', 'copy'), ('Memcpy', 'copy'), ('gpu_memset', 'fill'),
    ('Memset', 'fill'),
    ('cuda_runtime', 'call'), ('Runtime', 'call'), ('cuda_driver', 'call'), ('xpu_runtime', 'call'),
    ('xpu_driver', 'call'),
    ('privateuse1_runtime', 'call'), ('privateuse1_driver', 'call'), ('mtia_runtime', 'call'), ('cuda_sync', 'sync'),
    ('mtia_ccp_events', 'mtia')
) AS known(cat, kind);

-- CUPTI writes 0 for a start that it has lost. Such work has no place on the timeline, and is left out.
CREATE TABLE lost_work AS
WITH on_gpu AS NOT MATERIALIZED (
  SELECT id, ts FROM record JOIN category USING (cat) WHERE kind IN ('compute', 'copy', 'fill')
)
SELECT id FROM on_gpu WHERE ts = 0 AND (SELECT min(nullif(ts, 0)) FROM on_gpu) > 1_000_000_000;

-- when: lost_work
CREATE VIEW stats__lost_work AS
SELECT 'tpext_stage_start_lost' AS name, count(*) AS value FROM lost_work;

-- when: lost_work
CREATE VIEW event AS
SELECT * FROM readable ANTI JOIN lost_work USING (id);

-- What is not an operator or an annotation. A GPU row's pid is its device, and its tid its stream.
CREATE TABLE activity AS
SELECT
  id, ts, dur, name, bytes, external_id, wait_on_stream, record_correlation,
  CASE
    WHEN category.kind <> 'mtia' THEN category.kind
    WHEN name IN ('event_wait', 'event_record') THEN 'event'
    WHEN name = 'dma_request' THEN 'copy'
    ELSE 'compute'
  END AS kind,
  0 AS process, nullif(correlation, 0) AS correlation,
  coalesce(device, pid_number, 0) AS device,
  coalesce(stream, tid_number, try_cast(split_part(tid_text, ' ', -1) AS BIGINT), 0) AS stream,
  tid
FROM span
JOIN category USING (cat)
ANTI JOIN lost_work USING (id)
-- MTIA draws each sync again on its device.
WHERE cat <> 'mtia_runtime' OR name IS DISTINCT FROM 'synchronize';

-- A stage without a launch is the traced program's too, if the file has just one.
CREATE VIEW stage_process AS
WITH caller AS (
  SELECT call.correlation, upid FROM call JOIN thread_event USING (id)
)
SELECT id, coalesce(upid, (SELECT min(upid) FROM caller HAVING min(upid) = max(upid))) AS upid
FROM work
LEFT JOIN caller USING (correlation);

CREATE VIEW origin AS
SELECT
  min(int_value) FILTER (name = 'kineto.distributedInfo.rank') AS rank,
  min(int_value) FILTER (name = 'kineto.distributedInfo.world_size') AS world_size,
  min(str_value) FILTER (name = 'kineto.host_name') AS host
FROM metadata;
