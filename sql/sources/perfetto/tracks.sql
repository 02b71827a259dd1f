-- Numbers the tracks, and puts slices and counter values on them.
--
-- Other files describe a track in `track_def__*`. Those with one `group_key` are lanes of one timeline,
-- and share rows of `track` where they do not overlap; those with one `family` have their lanes already.
-- A track is left out if nothing uses it, unless it `is_kept`.

CREATE TABLE known_track AS
SELECT *, coalesce(group_key, key) AS timeline, count(*) OVER (PARTITION BY coalesce(group_key, key)) > 1 AS is_shared
FROM (SELECT * FROM track_def QUALIFY row_number() OVER (PARTITION BY key ORDER BY position) = 1);

CREATE VIEW shared_track AS
SELECT * FROM known_track WHERE is_shared;

-- native: lanes
CREATE TABLE shared_lane AS
SELECT slice.id, track.timeline AS track, slice.ts, slice.dur, slice.track AS owner
FROM nested_slice AS slice
JOIN shared_track AS track ON track.key = slice.track
WHERE slice.depth = 0;

-- A slice lies on the lane of the outermost slice around it. Slices that start together nest in the order of their ids.
-- when: shared_track
CREATE VIEW laned_slice AS
WITH shared AS (
  SELECT slice.id, root.lane
  FROM (SELECT id, track, ts FROM nested_slice WHERE track IN (SELECT key FROM shared_track)) AS slice
  ASOF JOIN shared_lane AS root ON root.owner = slice.track AND (root.ts, root.id) <= (slice.ts, slice.id)
)
SELECT slice.* REPLACE (coalesce(shared.lane, slice.lane, 0) AS lane)
FROM timed_slice AS slice
LEFT JOIN shared ON shared.id = slice.id;

CREATE VIEW laned_slice AS
SELECT * REPLACE (coalesce(lane, 0) AS lane) FROM timed_slice;

CREATE TABLE track_row AS
WITH used AS (
  SELECT DISTINCT track AS key, lane FROM laned_slice
  UNION SELECT track, 0 FROM counter_value
  UNION SELECT key, 0 FROM known_track WHERE is_kept
),
needed AS (
  SELECT * FROM used
  UNION SELECT unnest(ancestors), 0 FROM used JOIN known_track USING (key)
),
chosen AS (
  SELECT known_track.*, lane
  FROM needed
  JOIN known_track USING (key)
  QUALIFY row_number() OVER (PARTITION BY timeline, lane ORDER BY position, key) = 1
)
SELECT row_number() OVER (ORDER BY position, timeline, lane) - 1 AS id, * FROM chosen;

-- local: key, position, ancestors, parent_key, group_key, is_kept, family, timeline, is_shared, lane
CREATE VIEW track AS
SELECT
  track.* EXCLUDE (gpu_id), parent.id AS parent_id, gpu.ugpu,
  CASE
    WHEN coalesce(track.group_key, track.family) IS NOT NULL THEN min(track.id)
      OVER (PARTITION BY track.group_key, track.family)
  END AS track_group_id
FROM track_row AS track
LEFT JOIN known_track AS parent_def ON parent_def.key = track.parent_key
LEFT JOIN track_row AS parent ON parent.timeline = parent_def.timeline AND parent.lane = 0
LEFT JOIN gpu ON gpu.gpu = track.gpu_id AND gpu.machine_id = coalesce(track.machine_id, 0);

-- local: track, lane
CREATE VIEW slice AS
SELECT slice.*, track.id AS track_id
FROM laned_slice AS slice
JOIN known_track ON known_track.key = slice.track
JOIN track_row AS track ON track.timeline = known_track.timeline AND track.lane = slice.lane;

CREATE VIEW counter AS
SELECT value.ts, value.value, value.position, track.id AS track_id
FROM counter_value AS value
JOIN track_row AS track ON track.key = value.track;
