-- Slices and their tracks. A track's id is 8 times the number of its owner or first slice, plus its kind:
-- 0 a thread, 1 a process's instants, 2 global instants, 3 an async lane, 4 a thread's overflow, 5 a counter, 6 a GPU
-- lane.

-- Async events match on category and id. Only a local id belongs to its process.
CREATE TABLE async_event AS
WITH keyed AS (
  SELECT id, ts, name, cat,
    coalesce('"' || ref_text, ref_number::VARCHAR, '"' || global_text, global_number::VARCHAR) AS global_id,
    coalesce(global_id, '"' || local_text, local_number::VARCHAR) AS async_id,
    CASE WHEN global_id IS NULL THEN upid END AS local_upid
  FROM thread_event
  WHERE letter IN ('b', 'e', 'n')
)
SELECT id, local_upid, first(id) OVER same_id AS cookie, first(name) OVER same_id AS group_name
FROM keyed
WHERE async_id IS NOT NULL
WINDOW same_id AS (PARTITION BY cat, async_id, local_upid ORDER BY ts, id);

-- An end that follows a begin with the same time keeps its place, so that the pair is not swapped.
CREATE VIEW prompt_end AS
SELECT id
FROM event
WHERE letter IN ('B', 'E')
QUALIFY letter = 'E' AND id > min(id) FILTER (letter = 'B') OVER (PARTITION BY pid_key, tid_key, ts);

-- At one time, in a file with complete events: ends, then those events, longest first, then the rest.
-- native: nest
CREATE TABLE nested AS
SELECT
  event.id, event.ts, cat AS category, utid, letter, tts, tdur,
  CASE
    WHEN letter IN ('b', 'e', 'n') THEN cookie * 8 + 3
    WHEN letter IN ('i', 'I', 'R') AND s = 'p' THEN upid * 8 + 1
    WHEN letter IN ('i', 'I', 'R') AND s = 'g' THEN 2
    ELSE utid * 8
  END AS track,
  CASE
    WHEN letter IN ('B', 'b') THEN 0
    WHEN letter IN ('E', 'e') THEN 1
    WHEN letter = 'f' AND bp IS DISTINCT FROM 'e' THEN 4
    WHEN letter IN ('s', 't', 'f') THEN 3
    ELSE 2
  END AS kind,
  CASE
    WHEN letter IN ('X', 'B', 'b') OR (kind = 2 AND track % 8 = 0) THEN coalesce(name, '[No name]')
    ELSE name
  END AS name,
  CASE letter WHEN 'X' THEN dur ELSE 0 END AS dur,
  CASE
    WHEN letter = 'X' THEN -dur
    WHEN letter = 'E' AND prompt_end.id IS NULL AND EXISTS (SELECT 1 FROM record WHERE ph = 'X') THEN -(1::BIGINT << 62)
  END AS tie,
  letter = 'X' AS spill
FROM thread_event AS event
LEFT JOIN async_event USING (id)
LEFT JOIN prompt_end ON prompt_end.id = event.id
WHERE letter IN ('B', 'E', 'i', 'I', 'R', 's', 't', 'f') OR (letter = 'X' AND dur >= 0) OR cookie IS NOT NULL;

CREATE VIEW stats__async AS
SELECT 'json_parser_failure' AS name, count(*) AS value
FROM async_event
RIGHT JOIN event USING (id)
WHERE letter IN ('b', 'e', 'n') AND cookie IS NULL;

-- Async ids with one first name share lanes. Each outermost slice takes one, and those inside it follow.
-- native: lanes
CREATE TABLE async_lane AS
SELECT nested.id, ts, slice_dur AS dur, cookie AS owner, group_name, local_upid,
  min(cookie) OVER (PARTITION BY group_name, local_upid) AS track
FROM nested
JOIN async_event USING (id)
WHERE depth = 0;

CREATE VIEW async_root AS
SELECT *, min(id) OVER (PARTITION BY track, lane) * 8 + 3 AS track_id FROM async_lane;

-- Slices that are not on the track that they were nested on.
CREATE VIEW moved_slice AS
SELECT id, min(id) OVER (PARTITION BY utid, lane) * 8 + 4 AS track_id FROM nested WHERE lane IS NOT NULL;

-- when: async_event
CREATE VIEW moved_slice__async AS
SELECT
  nested.id, last(root.track_id IGNORE NULLS) OVER (PARTITION BY nested.track ORDER BY nested.ts, nested.id) AS track_id
FROM nested
LEFT JOIN async_root AS root USING (id)
WHERE nested.track % 8 = 3 AND depth IS NOT NULL;

CREATE VIEW slice AS
SELECT
  nested.id, ts, slice_dur AS dur, coalesce(moved.track_id, track) AS track_id, category, name, depth, parent_id,
  CASE WHEN track % 8 = 0 THEN tts END AS thread_ts,
  CASE letter WHEN 'X' THEN tdur WHEN 'B' THEN try(closer.end_tts - tts) END AS thread_dur
FROM nested
LEFT JOIN moved_slice AS moved USING (id)
LEFT JOIN (SELECT slice_id AS id, tts AS end_tts FROM nested WHERE letter = 'E') AS closer USING (id)
WHERE depth IS NOT NULL;

CREATE VIEW track AS
SELECT
  track AS id,
  CASE track % 8 WHEN 0 THEN 'thread_execution' WHEN 1 THEN 'chrome_process_instant'
    ELSE 'legacy_chrome_global_instants' END AS type,
  CASE track % 8 WHEN 0 THEN track // 8 END AS utid,
  CASE track % 8 WHEN 1 THEN track // 8 END AS upid
FROM (SELECT DISTINCT track FROM nested WHERE track % 8 < 3);

CREATE VIEW track__overflow AS
SELECT min(id) * 8 + 4 AS id, 'thread_overlapping_slice' AS type, utid, utid * 8 + 4 AS track_group_id
FROM nested
WHERE lane IS NOT NULL
GROUP BY utid, lane;

-- when: async_event
CREATE VIEW track__async AS
SELECT
  track_id AS id, group_name AS name, track * 8 + 3 AS track_group_id, local_upid AS upid,
  CASE WHEN local_upid IS NULL THEN 'legacy_async_global_slice' ELSE 'legacy_async_process_slice' END AS type
FROM async_root
WHERE track_id = id * 8 + 3;
