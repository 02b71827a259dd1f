-- Waits. No record names a stage, so both ends follow from the order of launches, which is that of correlation ids.

-- Every wait that a host call set up or made. `queue_id` is the stream that waits, or that the host waits for.
-- A record's device is 0 where Kineto does not know it, so it only tells apart streams with one number.
CREATE TABLE sync AS
WITH known_stream AS (
  SELECT id, stream, CASE WHEN count(*) OVER (PARTITION BY stream) > 1 THEN gpu_id ELSE -1 END AS device FROM queue
),
shared_stream AS (
  SELECT stream FROM known_stream WHERE device <> -1
),
recorded AS (
  SELECT *,
    CASE WHEN stream IN (SELECT stream FROM shared_stream) THEN device ELSE -1 END AS stream_device,
    CASE WHEN wait_on_stream IN (SELECT stream FROM shared_stream) THEN device ELSE -1 END AS event_device
  FROM activity
  WHERE kind = 'sync'
)
SELECT
  recorded.id, recorded.correlation, recorded.name AS kind, recorded.device, call.id AS call_id, call.ts, call.dur,
  -- A stream with no work has no queue, but may pass a wait on.
  coalesce(own.id, CASE WHEN recorded.stream >= 0 THEN -1 - recorded.stream END) AS queue_id,
  coalesce(other.id, CASE WHEN recorded.wait_on_stream >= 0 THEN -1 - recorded.wait_on_stream END) AS event_queue_id,
  -- A reused event can name a record that was made after the wait.
  CASE
    WHEN recorded.record_correlation BETWEEN 1 AND recorded.correlation THEN recorded.record_correlation
  END AS record_correlation
FROM recorded
LEFT JOIN call ON call.correlation = recorded.correlation
LEFT JOIN known_stream AS own ON own.stream = recorded.stream AND own.device = recorded.stream_device
LEFT JOIN known_stream AS other ON other.stream = recorded.wait_on_stream AND other.device = recorded.event_device
WHERE NOT contains(coalesce(call.name, ''), 'Query');

-- What each launch put on each stream.
CREATE TABLE batch AS
SELECT
  queue.id AS queue_id, device, correlation,
  arg_min(work.id, ts) AS first_id, arg_max(work.id, ts + dur) AS last_id, max(ts + dur) AS end_ts
FROM work
JOIN queue ON queue.gpu_id = work.device AND queue.stream = work.stream
WHERE correlation IS NOT NULL
GROUP BY queue.id, device, correlation;

CREATE TABLE event_wait AS
SELECT * FROM sync WHERE kind IN ('Stream Wait Event', 'Event Sync');

CREATE VIEW stream_wait AS
SELECT * FROM event_wait WHERE kind = 'Stream Wait Event';

-- An event stands for the last work launched on its stream before its record. Where that stream has
-- waited for another event since, it stands for that one's work too, up to 8 events back.
CREATE TABLE event_signal AS
WITH RECURSIVE direct AS MATERIALIZED (
  SELECT
    own.id, batch.last_id AS signal_id,
    CASE WHEN earlier.correlation > coalesce(batch.correlation, 0) THEN earlier.id END AS next_id
  FROM event_wait AS own
  ASOF LEFT JOIN batch ON batch.queue_id = own.event_queue_id AND batch.correlation < own.record_correlation
  ASOF LEFT JOIN stream_wait AS earlier
    ON earlier.queue_id = own.event_queue_id AND earlier.correlation < own.record_correlation
),
followed AS (
  SELECT *, 1 AS hops FROM direct
  UNION ALL
  SELECT followed.id, direct.signal_id, direct.next_id, hops + 1
  FROM followed
  JOIN direct ON direct.id = followed.next_id
  WHERE hops < 8
)
SELECT DISTINCT id, signal_id FROM followed WHERE signal_id IS NOT NULL;

-- when: event_wait
CREATE VIEW wait__stream AS
SELECT
  signal_id, waiter.first_id AS wait_id, call_id AS via_id, 'event' AS primitive, 'gpu_to_gpu' AS direction,
  'stream_wait_event' AS method, 'derived' AS evidence
FROM stream_wait
ASOF JOIN batch AS waiter ON waiter.queue_id = stream_wait.queue_id AND waiter.correlation > stream_wait.correlation
LEFT JOIN event_signal ON event_signal.id = stream_wait.id;

-- when: event_wait
CREATE VIEW stats__waits AS
SELECT 'tpext_wait_without_waiter' AS name, count(*) AS value
FROM stream_wait
LEFT JOIN (SELECT queue_id,
  max(correlation) AS last_correlation FROM batch GROUP BY queue_id) AS latest USING (queue_id)
WHERE last_correlation IS NULL OR last_correlation <= correlation;

CREATE VIEW wait__host AS
SELECT *, 'gpu_to_host' AS direction FROM host_wait WHERE wait_id IS NOT NULL;

-- when: event_wait
CREATE VIEW host_wait__event AS
SELECT
  signal_id, call_id AS wait_id, ts AS host_ts, dur AS host_dur, 'event' AS primitive, 'event_sync' AS method,
  'derived' AS evidence
FROM event_wait
LEFT JOIN event_signal USING (id)
WHERE kind = 'Event Sync';

-- when: sync
CREATE VIEW host_wait__stream AS
SELECT
  last_id AS signal_id, call_id AS wait_id, ts AS host_ts, dur AS host_dur, 'stream_sync' AS primitive,
  'stream_sync' AS method, 'derived' AS evidence
FROM sync
ASOF LEFT JOIN batch ON batch.queue_id = sync.queue_id AND batch.correlation < sync.correlation
WHERE kind = 'Stream Sync';

-- Without records, the stream is taken to be the thread's latest, unless that work outlasted the call.
CREATE VIEW host_wait__stream AS
SELECT
  CASE WHEN primitive = 'stream_sync' AND end_ts <= ts + dur THEN last_id END AS signal_id,
  call_id AS wait_id, ts AS host_ts, dur AS host_dur, primitive, 'call_name' AS method, 'guessed' AS evidence
FROM named_sync
WHERE primitive <> 'device_sync';

-- Blocking calls by their names, with the latest work that their thread launched.
CREATE TABLE named_sync AS
WITH blocking AS (
  SELECT *, CASE regexp_extract(name, '(Device|Ctx|Stream|Event)Synchronize', 1)
    WHEN '' THEN NULL WHEN 'Stream' THEN 'stream_sync' WHEN 'Event' THEN 'event' ELSE 'device_sync'
  END AS primitive
  FROM call
  WHERE contains(name, 'Synchronize')
),
launched AS (
  SELECT
    tid, correlation, arg_max(last_id, end_ts) AS last_id, arg_max(batch.device, end_ts) AS device,
    max(end_ts) AS end_ts
  FROM batch
  JOIN call USING (correlation)
  GROUP BY tid, correlation
)
SELECT
  blocking.id AS call_id, blocking.correlation, ts, dur, primitive, last_id, end_ts,
  coalesce(launched.device, (SELECT min(gpu_id) FROM queue)) AS device
FROM blocking
ASOF LEFT JOIN launched ON launched.tid = blocking.tid AND launched.correlation < blocking.correlation
WHERE primitive IS NOT NULL;

-- when: sync
CREATE VIEW device_sync AS
SELECT DISTINCT call_id, correlation, ts, dur, device, 'device_sync' AS method
FROM sync
WHERE kind = 'Context Sync' AND call_id IS NOT NULL;

CREATE VIEW device_sync AS
SELECT call_id, correlation, ts, dur, device, 'call_name' AS method FROM named_sync WHERE primitive = 'device_sync';

-- A device sync waits for the last work of each stream. Streams that have been idle since the sync before it
-- are left out, which keeps the edges as few as the launches. If all have, it keeps the work that ended last.
CREATE VIEW host_wait__device AS
WITH stream_end AS (
  SELECT call_id, batch.device, arg_max(last_id, batch.correlation) AS signal_id, max(end_ts) AS end_ts
  FROM batch
  ASOF JOIN device_sync AS next ON next.device = batch.device AND next.correlation > batch.correlation
  GROUP BY call_id, batch.device, queue_id
)
SELECT
  coalesce(signal_id, arg_max(signal_id, end_ts) OVER (PARTITION BY device ORDER BY correlation)) AS signal_id,
  call_id AS wait_id, ts AS host_ts, dur AS host_dur, 'device_sync' AS primitive, method, 'derived' AS evidence
FROM device_sync
LEFT JOIN stream_end USING (call_id, device);

-- A copy to pageable host memory, or one to the host by a call that is not Async, returns only when it is done.
CREATE VIEW host_wait__copy AS
SELECT work.id AS signal_id, call.id AS wait_id, call.ts AS host_ts, call.dur AS host_dur,
  'stream_sync' AS primitive, 'blocking_copy' AS method, 'derived' AS evidence
FROM work
JOIN call USING (correlation)
WHERE work.kind = 'copy' AND contains(work.name, 'DtoH') AND contains(call.name, 'Memcpy')
  AND (contains(work.name, 'Pageable') OR NOT contains(call.name, 'Async'));
