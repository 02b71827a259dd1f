-- Metadata, phases, and counts of what was not read.

-- when: trace_uuid
CREATE VIEW metadata AS
SELECT
  'trace_uuid' AS name,
  (lpad(hex(coalesce(msb, 0)), 16, '0') || lpad(hex(coalesce(lsb, 0)), 16, '0'))::UUID::VARCHAR AS str_value
FROM trace_uuid
ORDER BY packet
LIMIT 1;

CREATE TABLE phase AS
SELECT id, name, ts, slice_dur AS dur, _phase_kind(category, name, slice_dur) AS kind
FROM nested
WHERE depth IS NOT NULL AND _phase_kind(category, name, slice_dur) IS NOT NULL;

CREATE VIEW named_range AS
SELECT id, ts, slice_dur AS dur, name, track AS thread
FROM nested
WHERE depth IS NOT NULL AND category IN ('tx', 'marker_api')
  AND NOT EXISTS (SELECT 1 FROM nested WHERE prefix(name, 'ProfilerStep#'));

-- when: unread
CREATE VIEW stats__unread AS
SELECT * FROM unread_kind;

-- when: track_event.ts missing
CREATE VIEW stats__event_times AS
SELECT 'track_event_invalid_timestamp' AS name, count(*) AS value FROM timed_event WHERE ts IS NULL;
