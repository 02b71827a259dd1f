-- Slices and tracks for a source that lists what its threads did as
--   host_span(id, ts, dur, name, category, utid, role)
-- A `dur` of -1 never ended. A thread's track has 8 times its utid as its id.

-- native: nest
CREATE TABLE nested AS
SELECT
  id, utid AS track, ts, CASE dur WHEN -1 THEN 0 ELSE 2 END AS kind, dur,
  CASE dur WHEN -1 THEN -(1::BIGINT << 62) ELSE -dur END AS tie, name, category, role = 'operator' AS is_scope,
  true AS spill
FROM host_span;

CREATE VIEW overflow AS
SELECT track, lane, min(id) * 8 + 4 AS track_id FROM nested WHERE lane IS NOT NULL GROUP BY track, lane;

CREATE VIEW slice AS
SELECT id, ts, slice_dur AS dur, coalesce(track_id, track * 8) AS track_id, category, name, depth, parent_id
FROM nested
LEFT JOIN overflow USING (track, lane)
WHERE depth IS NOT NULL;

CREATE VIEW track AS
SELECT DISTINCT track * 8 AS id, 'thread_execution' AS type, track AS utid, NULL::BIGINT AS track_group_id FROM nested
UNION ALL
SELECT track_id, 'thread_overlapping_slice', track, track * 8 + 4 FROM overflow;

CREATE VIEW slice_role AS
SELECT id, role FROM host_span WHERE role IS NOT NULL;

-- These producers draw no arrows.
CREATE VIEW flow_mark AS
SELECT id AS key, name AS role, ts, id AS position, id AS slice_id, ts AS slice_ts, id AS trace_id, name, category
FROM nested
WHERE false;
