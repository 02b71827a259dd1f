-- Phases: from tpextRecorder.phase, from performance.measure, and from animation frames.

CREATE TABLE marked AS
WITH edge AS (
  SELECT seq, utid, event, name, ts, row_number() OVER (PARTITION BY utid, name, event ORDER BY seq) AS nth
  FROM line
  WHERE event IN ('phase_begin', 'phase_end')
),
measure AS (
  SELECT seq, utid, name, ts, dur FROM line WHERE event = 'measure'
)
SELECT
  opening.seq AS id, opening.utid, opening.name, opening.ts, coalesce(closing.ts - opening.ts, -1) AS dur,
  opening.seq AS begin_seq, closing.seq AS end_seq
FROM edge AS opening
LEFT JOIN edge AS closing
  ON closing.event = 'phase_end' AND closing.utid = opening.utid AND closing.name = opening.name
  AND closing.nth = opening.nth AND closing.ts >= opening.ts
WHERE opening.event = 'phase_begin'
UNION ALL
-- A measure is logged at its end. On a coarse clock it may start in the tick in which another ended.
SELECT measure.seq, measure.utid, measure.name, measure.ts, measure.dur, earlier.seq, measure.seq
FROM measure
ASOF LEFT JOIN measure AS earlier
  ON earlier.utid = measure.utid AND earlier.ts + earlier.dur = measure.ts AND earlier.seq < measure.seq;

CREATE VIEW own_phase AS
WITH worded AS (
  SELECT *, regexp_split_to_array(lower(regexp_replace(name, '([a-z])([A-Z])', '\1 \2', 'g')), '[^a-z]+') AS words
  FROM marked
)
SELECT * EXCLUDE (words), CASE
  WHEN list_has_any(words, ['create', 'creation', 'init', 'load', 'setup', 'release']) THEN 'session'
  WHEN list_has_any(words, ['run', 'inference', 'infer', 'predict', 'warmup']) THEN 'run'
  WHEN list_has_any(words, ['step', 'iteration', 'token']) THEN 'step'
  WHEN list_contains(words, 'frame') THEN 'frame'
  WHEN list_contains(words, 'session') THEN 'session'
  ELSE 'mark'
END AS kind
FROM worded;

-- An animation frame lasts until the next, and the last one until the page's last call or wait. They are left out
-- where the page marks its own frames.
CREATE TABLE span AS
WITH last_call AS (
  SELECT utid, max(ts + dur) AS end_ts, max(seq) + 1 AS end_seq
  FROM line
  WHERE event IN ('frame', 'submit', 'map', 'work_done')
  GROUP BY utid
)
SELECT * FROM own_phase
UNION ALL BY NAME
SELECT * FROM found_phase
UNION ALL BY NAME
SELECT
  _extra_id(seq, 1) AS id, utid, 'frame ' || (row_number() OVER in_order - 1) AS name, ts,
  coalesce(lead(ts) OVER in_order, end_ts) - ts AS dur, 0 AS begin_seq,
  CASE WHEN lead(ts) OVER in_order IS NULL THEN end_seq ELSE 0 END AS end_seq, 'frame' AS kind
FROM line
JOIN last_call USING (utid)
WHERE event = 'frame' AND utid NOT IN (SELECT utid FROM own_phase WHERE kind = 'frame')
WINDOW in_order AS (PARTITION BY utid ORDER BY ts, seq);

CREATE VIEW phase AS
SELECT own.* EXCLUDE (utid), parent.id AS parent_id
FROM span AS own
JOIN nested_phase AS placed USING (id)
-- Phases that follow each other within one tick of the clock only seem to nest.
LEFT JOIN span AS parent ON parent.id = placed.parent_id
  AND NOT coalesce(parent.dur = 0 AND parent.end_seq <= own.begin_seq, false);

-- Of phases with one start the longer is the outer. Kind 0 is a begin, and kind 2 a complete slice.
-- native: nest
CREATE TABLE nested_phase AS
SELECT
  id, utid AS track, ts, dur, CASE dur WHEN -1 THEN 0 ELSE 2 END AS kind, 1 AS spill,
  row_number() OVER (ORDER BY dur = -1 DESC, dur DESC, id) AS tie
FROM span;
