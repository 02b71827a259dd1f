-- Meta's MTIA. Its ids count within a stream, so its waits follow from the streams that they name, and from times.

-- when: record.direction
CREATE VIEW copy AS
SELECT
  id, _direction_by_name(coalesce(direction, stage.name)) AS direction, _host_memory_by_name(stage.name) AS host_memory
FROM stage
JOIN record USING (id)
WHERE kind = 'copy';

-- Each with the work that ended last, before the wait did, on the stream that it waits for.
CREATE VIEW mtia_wait AS
WITH waiting AS (
  SELECT *, CASE kind WHEN 'call' THEN stream ELSE wait_on_stream END AS awaited
  FROM activity
  WHERE name IN ('synchronizeStream', 'event_wait')
)
SELECT waiting.*, work.id AS signal_id
FROM waiting
ASOF LEFT JOIN work
  ON work.device = waiting.device AND work.stream = awaited AND work.ts + work.dur <= waiting.ts + waiting.dur;

-- when: record.direction, record.mtia_sequence
CREATE VIEW host_wait__mtia AS
SELECT signal_id, id AS call_id, ts, dur, 'stream_sync' AS primitive, 'stream_sync' AS method, 'derived' AS evidence
FROM mtia_wait
WHERE kind = 'call';

-- when: record.mtia_sequence
CREATE VIEW wait__mtia AS
SELECT
  signal_id, work.id AS wait_id, 'event' AS primitive, 'gpu_to_gpu' AS direction, 'stream_wait_event' AS method,
  'derived' AS evidence
FROM mtia_wait AS own
ASOF JOIN work ON work.device = own.device AND work.stream = own.stream AND work.ts >= own.ts
WHERE own.kind <> 'call';
