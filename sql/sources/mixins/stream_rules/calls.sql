-- What the calls of CUDA, HIP and Level Zero mean, for every producer. No trace names the two ends of such a wait, so
-- they follow from the order of calls. The source defines
--   api_call(id, ts, dur, name, process, thread, seq)      `seq` orders the calls of a process
--   api_work(id, ts, dur, process, device, queue_id, seq)  `seq` is that of its launch
--   api_stream(queue_id, process, device, mode)            default, blocking, non_blocking, or NULL if unknown
-- and, if its producer records the arguments of waits, api_record.

CREATE MACRO _call_meaning(name) AS CASE
  WHEN NOT regexp_matches(name, 'ynchronize|Wait|Finish|Free|Destroy$|Memcpy') THEN NULL
  WHEN regexp_matches(name, '(Device|Ctx|Thread|Context)Synchronize|^synchronizeDevice') THEN 'device_sync'
  WHEN regexp_matches(name, '(Stream|CommandQueue|CommandListHost)Synchronize|^(ur|pi)QueueFinish')
    THEN 'stream_sync'
  WHEN regexp_matches(name, '(Event|EventHost|FenceHost)Synchronize|^(urEvent|piEvents)Wait') THEN 'event_sync'
  WHEN contains(name, 'StreamWaitEvent') THEN 'stream_wait'
  WHEN regexp_matches(name, '^((cuda|hip)Free(Host|Array)?|cuMemFree(Host)?|hipHostFree|cuArrayDestroy)(_|$)')
    THEN 'free'
  WHEN regexp_matches(name, '^(cuda|cu|hip)Memcpy')
    THEN CASE WHEN contains(name, 'Async') THEN 'async_copy' ELSE 'copy' END
END;

CREATE MACRO _call_api(name) AS CASE
  WHEN prefix(name, 'hip') THEN 'hip'
  WHEN prefix(name, 'cu') THEN 'cuda'
  WHEN regexp_matches(name, '^(ze|ur|pi)[A-Z]') THEN 'level_zero'
END;

-- For a producer that does not say. CUPTI gives the number 7 to the default stream of a process's first context.
CREATE MACRO _stream_mode(stream) AS CASE WHEN stream = 7 THEN 'default' END;

-- A waiter that resumes this soon after a stage ends may have waited for that stage.
CREATE MACRO _wake_ns() AS 20000;

-- `meaning` counts only where the call is missing. `queue_id` is the stream that waits or is waited for, and may be
-- one without work. An event was recorded on `event_queue_id` by the call `event_seq`.
CREATE VIEW api_record AS
SELECT
  NULL::BIGINT AS process, NULL::BIGINT AS seq, NULL::VARCHAR AS meaning, NULL::BIGINT AS device,
  NULL::BIGINT AS queue_id, NULL::BIGINT AS event_queue_id, NULL::BIGINT AS event_seq
WHERE false;

-- A source that has a shorter list of its calls' names gives that.
CREATE VIEW api_name AS
SELECT name FROM api_call;

-- Each call that waits or sets a wait up. It waits for what `target_queue_id` was given before `target_seq`.
-- The flags let the other steps tell at no cost whether they apply.
-- native: gather
CREATE TABLE api_wait AS
WITH known AS (
  -- `min` keeps the planner from matching the patterns against every call.
  SELECT name, _call_meaning(min(name)) AS meaning FROM api_name GROUP BY name HAVING meaning IS NOT NULL
),
named AS (
  SELECT * FROM api_call JOIN known USING (name)
),
-- A runtime's call may wait inside a driver's.
outermost AS (
  SELECT * FROM named
  QUALIFY coalesce(ts + greatest(dur, 1) > max(ts + dur) OVER (
    PARTITION BY process, thread ORDER BY ts, dur DESC, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
  ), true)
),
record AS (
  SELECT * FROM api_record QUALIFY row_number() OVER (PARTITION BY process, seq ORDER BY queue_id, meaning) = 1
),
joined AS MATERIALIZED (
  SELECT
    process, seq, call.id AS call_id, ts, dur, thread, device, queue_id, event_queue_id,
    coalesce(call.meaning, record.meaning) AS meaning, record.seq IS NOT NULL AS is_recorded,
    -- A reused event can name a record that was made after the wait.
    CASE WHEN event_seq <= seq THEN event_seq END AS event_seq
  FROM outermost AS call
  FULL JOIN record USING (process, seq)
  WHERE call.id IS NOT NULL OR record.meaning = 'stream_wait'
)
SELECT
  row_number() OVER () AS id, * EXCLUDE (event_queue_id, event_seq), ts + dur AS end_ts,
  CASE meaning WHEN 'stream_sync' THEN queue_id ELSE event_queue_id END AS target_queue_id,
  CASE meaning WHEN 'stream_sync' THEN seq ELSE event_seq END AS target_seq,
  CASE WHEN is_recorded AND meaning IN ('stream_sync', 'event_sync') THEN true END AS is_recorded_sync,
  CASE WHEN NOT is_recorded AND meaning IN ('stream_sync', 'event_sync') THEN true END AS is_bare_sync,
  CASE WHEN is_recorded AND meaning = 'stream_wait' THEN true END AS is_recorded_wait,
  -- If the trace records any such wait, a wait with no record was on a stream that had no work.
  CASE WHEN meaning = 'stream_wait' AND NOT EXISTS (SELECT 1 FROM joined WHERE is_recorded AND meaning = 'stream_wait')
    THEN true END AS is_bare_wait,
  CASE WHEN meaning IN ('device_sync', 'free') THEN true END AS is_device_sync,
  CASE WHEN meaning IN ('device_sync', 'free') AND device IS NULL THEN true END AS lacks_device,
  CASE WHEN meaning = 'free' THEN true END AS is_free,
  CASE WHEN meaning IN ('copy', 'async_copy') THEN true END AS is_copy
FROM joined;

-- What each launch put on each stream.
-- native: gather
CREATE TABLE api_batch AS
SELECT
  queue_id, process, device, seq, arg_min(id, ts) AS first_id, arg_max(id, ts + dur) AS last_id,
  min(ts) AS ts, min(ts + dur) AS first_end_ts, max(ts + dur) AS end_ts
FROM api_work
GROUP BY queue_id, process, device, seq;

-- With what its stream was given before.
CREATE VIEW ordered_batch AS
SELECT
  *, lag(seq) OVER stream AS earlier_seq, lag(last_id) OVER stream AS earlier_id, lag(end_ts) OVER stream AS free_ts
FROM api_batch
WINDOW stream AS (PARTITION BY queue_id ORDER BY seq);

-- With its launch, and the time from which only a wait can have held it up.
CREATE VIEW launched_batch AS
SELECT batch.*, call.thread, greatest(call.ts + call.dur, free_ts) AS ready_ts
FROM ordered_batch AS batch
JOIN api_call AS call USING (process, seq);

-- The last work of each launch.
CREATE VIEW last_launched AS
SELECT
  process, thread, seq, arg_max(last_id, end_ts) AS last_id, arg_max(device, end_ts) AS device, max(end_ts) AS end_ts
FROM api_batch
JOIN (SELECT process, thread, seq FROM api_call) AS call USING (process, seq)
GROUP BY process, thread, seq;

-- The work that ended at each time.
CREATE VIEW last_ended AS
SELECT process, end_ts, min(seq) AS seq, arg_min(last_id, seq) AS last_id FROM api_batch GROUP BY process, end_ts;
