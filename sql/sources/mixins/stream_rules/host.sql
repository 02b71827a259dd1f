-- Calls that hold the host until GPU work is done.

-- when: host_wait__*
CREATE VIEW wait__host AS
SELECT
  signal_id, call_id AS wait_id, ts AS host_ts, dur AS host_dur, 'gpu_to_host' AS direction, primitive, method, evidence
FROM host_wait;

CREATE MACRO _sync_primitive(meaning) AS CASE meaning WHEN 'event_sync' THEN 'event' ELSE meaning END;

-- when: api_wait.is_recorded_sync
CREATE VIEW host_wait__recorded AS
SELECT signal_id, call_id, ts, dur, _sync_primitive(meaning) AS primitive, meaning AS method, 'derived' AS evidence
FROM api_wait
LEFT JOIN api_signal USING (id)
WHERE is_recorded_sync = 1;

-- A call alone does not say what it waits for. A stream is taken to be the thread's latest, unless that work outlasted
-- the call. Where it ended well before the return, the call also waited for any work that ended just before.
-- when: api_wait.is_bare_sync
CREATE VIEW host_wait__bare AS
WITH candidate AS (
  SELECT
    call.*,
    CASE WHEN meaning = 'stream_sync' AND own.end_ts <= call.end_ts THEN own.last_id END AS own_id,
    CASE
      WHEN own_id IS NOT NULL AND call.end_ts - own.end_ts <= _wake_ns() THEN NULL
      WHEN other.seq < call.seq AND other.end_ts > call.ts AND call.end_ts - other.end_ts <= 5 * _wake_ns()
        THEN other.last_id
    END AS other_id
  FROM (SELECT * FROM api_wait WHERE is_bare_sync = 1) AS call
  ASOF LEFT JOIN last_launched AS own ON own.process = call.process AND own.thread = call.thread AND own.seq < call.seq
  ASOF LEFT JOIN last_ended AS other ON other.process = call.process AND other.end_ts <= call.end_ts
)
SELECT DISTINCT
  unnest([coalesce(own_id, other_id), coalesce(other_id, own_id)]) AS signal_id, call_id, ts, dur,
  _sync_primitive(meaning) AS primitive, 'call_name' AS method, 'guessed' AS evidence
FROM candidate;

CREATE VIEW lowest_device AS
SELECT process, min(device) AS device FROM api_stream GROUP BY process;

-- when: api_wait.lacks_device
CREATE VIEW other_device_batch AS
SELECT seq FROM api_batch ANTI JOIN lowest_device USING (process, device);

-- Without a record, the device is that of the thread's latest launch.
-- when: other_device_batch
CREATE VIEW device_call AS
SELECT call.* REPLACE (coalesce(call.device, own.device, lowest.device) AS device)
FROM (SELECT * FROM api_wait WHERE is_device_sync = 1) AS call
ASOF LEFT JOIN last_launched AS own ON own.process = call.process AND own.thread = call.thread AND own.seq < call.seq
LEFT JOIN lowest_device AS lowest ON lowest.process = call.process;

-- The same, where each process has one device.
-- when: api_wait.lacks_device
CREATE VIEW device_call AS
SELECT call.* REPLACE (coalesce(call.device, lowest.device) AS device)
FROM (SELECT * FROM api_wait WHERE is_device_sync = 1) AS call
LEFT JOIN lowest_device AS lowest ON lowest.process = call.process;

CREATE VIEW device_call AS
SELECT * FROM api_wait WHERE is_device_sync = 1;

-- A free waits for the device too, but not one of a null pointer or from a pool, which shows as work that outlasts it.
-- when: api_wait.is_free
CREATE TABLE device_sync AS
WITH so_far AS (
  SELECT process, device, seq, max(end_ts) OVER (PARTITION BY process, device ORDER BY seq) AS end_ts FROM api_batch
)
SELECT call.*
FROM device_call AS call
ASOF LEFT JOIN so_far ON so_far.process = call.process AND so_far.device = call.device AND so_far.seq < call.seq
WHERE meaning <> 'free' OR so_far.end_ts <= call.end_ts;

-- when: other_device_batch
CREATE TABLE device_sync AS
SELECT * FROM device_call;

CREATE VIEW device_sync AS
SELECT * FROM device_call;

-- A device sync waits for the last work of each stream. Streams that have been idle since the last call of its kind
-- are left out, which keeps the edges as few as the launches. If all have, it keeps the work that ended last.
-- when: api_wait.is_device_sync
CREATE VIEW host_wait__device AS
WITH stream_end AS (
  SELECT call_id, arg_max(batch.last_id, batch.seq) AS signal_id, max(batch.end_ts) AS signal_ts
  FROM api_batch AS batch
  CROSS JOIN (SELECT DISTINCT meaning FROM device_sync) AS kind
  ASOF JOIN device_sync AS next
    ON next.process = batch.process AND next.device = batch.device AND next.meaning = kind.meaning
      AND next.seq > batch.seq
  GROUP BY call_id, batch.queue_id
)
SELECT
  coalesce(signal_id, arg_max(signal_id, signal_ts)
    OVER (PARTITION BY process, device, meaning ORDER BY seq)) AS signal_id,
  call_id, ts, dur, 'device_sync' AS primitive, 'derived' AS evidence,
  CASE WHEN meaning = 'free' OR is_recorded = 1 THEN meaning ELSE 'call_name' END AS method
FROM device_sync
LEFT JOIN stream_end USING (call_id);

-- A copy's call that is not Async returns when the copy is done. From pageable memory it may return a little earlier,
-- having waited for the stream's earlier work; within a GPU it may not wait at all. An Async call waits for a copy to
-- pageable memory. One from pageable memory may wait or not, so it counts where the call spent time on the work ahead or
-- on its own copy. Where the trace gives no kind of memory, a wait shows as a call that outlasts the work ahead.
-- when: api_wait.is_copy
CREATE VIEW host_wait__copy AS
WITH copying AS (
  SELECT
    call_id, call.ts, call.dur, last_id, earlier_id, meaning, direction, host_memory,
    batch.end_ts <= call.end_ts AS is_done, coalesce(free_ts <= call.end_ts, true) AS is_next,
    free_ts > call.ts + _wake_ns() AS was_busy,
    least(batch.end_ts, call.end_ts) > batch.ts + _wake_ns() AS was_copying
  FROM api_wait AS call
  LEFT JOIN ordered_batch AS batch USING (process, seq)
  LEFT JOIN copy ON copy.id = batch.last_id
  WHERE is_copy = 1
),
judged AS (
  SELECT *, CASE
    WHEN direction = 'device_to_host' AND (meaning = 'copy' OR host_memory = 'pageable') THEN 'own'
    WHEN meaning = 'async_copy' THEN CASE
      WHEN direction = 'host_to_device' AND host_memory = 'pageable' AND is_next AND (was_busy OR was_copying)
        THEN CASE WHEN is_done THEN 'own' ELSE 'earlier' END
      WHEN direction IN ('device_to_host', 'host_to_device') AND host_memory IS NULL AND is_done AND was_busy THEN 'seen'
    END
    WHEN is_done OR last_id IS NULL THEN 'own'
    WHEN is_next AND (direction = 'host_to_device' OR was_busy) THEN 'earlier'
  END AS awaits
  FROM copying
)
SELECT
  CASE awaits WHEN 'earlier' THEN earlier_id ELSE last_id END AS signal_id, call_id, ts, dur,
  'stream_sync' AS primitive, 'blocking_copy' AS method,
  CASE awaits WHEN 'seen' THEN 'guessed' ELSE 'derived' END AS evidence
FROM judged
WHERE awaits IS NOT NULL;
