-- Phases, from tpextRecorder.phase and from performance.measure.

CREATE TABLE span AS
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

CREATE VIEW phase AS
WITH worded AS (
  SELECT *, regexp_split_to_array(lower(regexp_replace(name, '([a-z])([A-Z])', '\1 \2', 'g')), '[^a-z]+') AS words
  FROM span
)
SELECT worded.* EXCLUDE (words, utid), parent.id AS parent_id, CASE
  WHEN list_has_any(words, ['create', 'creation', 'init', 'load', 'setup', 'release']) THEN 'session'
  WHEN list_has_any(words, ['run', 'inference', 'infer', 'predict', 'warmup']) THEN 'run'
  WHEN list_has_any(words, ['step', 'iteration', 'token']) THEN 'step'
  WHEN list_contains(words, 'frame') THEN 'frame'
  WHEN list_contains(words, 'session') THEN 'session'
  ELSE 'mark'
END AS kind
FROM worded
JOIN nested_phase AS placed USING (id)
-- Phases that follow each other within one tick of the clock only seem to nest.
LEFT JOIN span AS parent ON parent.id = placed.parent_id
  AND NOT coalesce(parent.dur = 0 AND parent.end_seq <= worded.begin_seq, false);

-- Of phases with one start the longer is the outer. Kind 0 is a begin, and kind 2 a complete slice.
-- native: nest
CREATE TABLE nested_phase AS
SELECT
  id, utid AS track, ts, dur, CASE dur WHEN -1 THEN 0 ELSE 2 END AS kind, 1 AS spill,
  row_number() OVER (ORDER BY dur = -1 DESC, dur DESC, id) AS tie
FROM span;
