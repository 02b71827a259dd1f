-- The arguments of waits, and the kinds of streams, for ../mixins/stream_rules/. 4294967295 means none.

CREATE VIEW api_stream AS
WITH flagged AS (
  SELECT processId AS pid, streamId AS stream, flag FROM stream_row
  UNION ALL
  SELECT processId, nullStreamId, 3 FROM context_row
),
known AS (
  SELECT upid, stream, MAP {1: 'blocking', 2: 'non_blocking', 3: 'default'}[max(flag)] AS mode
  FROM flagged
  JOIN process USING (pid)
  GROUP BY upid, stream
)
SELECT id AS queue_id, process, gpu_id AS device, coalesce(mode, _stream_mode(stream)) AS mode
FROM queue
LEFT JOIN known USING (upid, stream);

CREATE VIEW api_name AS
SELECT name FROM call_shape;

-- A stream with no work has no queue, but may pass a wait on.
CREATE MACRO _stream_key(queue_id, upid, stream) AS
  coalesce(queue_id, CASE WHEN stream BETWEEN 0 AND 4294967294 THEN -1 - (upid << 32) - stream END);

-- `syncType` is often wrong, so a call's name decides. An event sync whose event was not recorded is left to the
-- rules for bare calls. A wait names one record of its event. In older exports it names only the event, and means its
-- latest record.
CREATE VIEW api_record AS
WITH known_stream AS (
  SELECT upid, stream AS streamId, min(id) AS id FROM queue GROUP BY upid, stream
),
recorded AS (
  SELECT
    upid, correlationId, coalesce(eventId, 4294967295) AS event, coalesce(eventSyncId, 0) AS record,
    _stream_key(known_stream.id, upid, streamId) AS queue_id
  FROM event_row
  JOIN process ON process.key = _process_of(globalPid)
  LEFT JOIN known_stream USING (upid, streamId)
),
sync AS (
  SELECT
    upid, correlationId, coalesce(eventId, 4294967295) AS event, coalesce(eventSyncId, 0) AS record,
    _stream_key(known_stream.id, upid, streamId) AS queue_id,
    syncType, coalesce(gpu, deviceId) AS device
  FROM sync_row
  JOIN process ON process.key = _process_of(globalPid)
  LEFT JOIN known_stream USING (upid, streamId)
  LEFT JOIN visible_gpu USING (upid, deviceId)
  WHERE correlationId > 0
)
SELECT
  sync.upid AS process, sync.correlationId AS seq, device, sync.queue_id, recorded.queue_id AS event_queue_id,
  recorded.correlationId AS event_seq,
  CASE WHEN syncType = 2 AND sync.event <> 4294967295 THEN 'stream_wait' END AS meaning
FROM sync
ASOF LEFT JOIN recorded
  ON recorded.upid = sync.upid AND recorded.event = sync.event AND recorded.record = sync.record
    AND recorded.correlationId < sync.correlationId
WHERE sync.queue_id IS NOT NULL OR sync.event = 4294967295 OR event_seq IS NOT NULL;
