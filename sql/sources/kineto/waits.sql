-- The arguments of waits, from `cuda_sync` events, for ../mixins/stream_rules/.

-- A record's device is 0 where Kineto does not know it, so it only tells apart streams with one number.
CREATE VIEW api_record AS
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
  WHERE kind = 'sync' AND correlation IS NOT NULL
)
SELECT
  process, correlation AS seq, CASE name WHEN 'Stream Wait Event' THEN 'stream_wait' END AS meaning,
  CASE name WHEN 'Context Sync' THEN recorded.device END AS device,
  -- A stream with no work has no queue, but may pass a wait on.
  coalesce(own.id, CASE WHEN recorded.stream >= 0 THEN -1 - recorded.stream END) AS queue_id,
  coalesce(other.id, CASE WHEN wait_on_stream >= 0 THEN -1 - wait_on_stream END) AS event_queue_id,
  CASE WHEN record_correlation > 0 THEN record_correlation END AS event_seq
FROM recorded
LEFT JOIN known_stream AS own ON own.stream = recorded.stream AND own.device = recorded.stream_device
LEFT JOIN known_stream AS other ON other.stream = recorded.wait_on_stream AND other.device = recorded.event_device;
