-- The runs, steps or frames that a program repeats: one series, in which no two overlap.

-- Of the marked series that launch work, steps come before frames and frames before runs; then the longest wins.
-- Where two marks overlap, the outer one counts. One on no known thread has no `utid`.
-- when: phase
CREATE TABLE _marked_iteration AS
WITH member AS (
  SELECT series.*, thread_track.utid
  FROM _series AS series
  LEFT JOIN _unsorted_slice AS slice ON slice.id = series.id
  LEFT JOIN thread_track ON thread_track.id = slice.track_id
  WHERE is_iteration AND series.dur > 0 AND NOT is_stub
),
chosen AS (
  SELECT kind, stem, utid
  FROM member
  GROUP BY kind, stem, utid
  HAVING bool_or(has_work)
  ORDER BY list_position(['step', 'frame', 'run'], kind), sum(dur) FILTER (nth > 1) DESC NULLS LAST, sum(dur) DESC,
    stem, utid
  LIMIT 1
)
SELECT id, name, member.kind, member.utid, ts, end_ts, is_slow_first
FROM member
JOIN chosen ON chosen.kind = member.kind AND chosen.stem = member.stem AND chosen.utid IS NOT DISTINCT FROM member.utid
QUALIFY coalesce(ts >= max(end_ts) OVER (ORDER BY ts, end_ts DESC, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
  true);

CREATE TABLE _marked_iteration AS
SELECT id, name, kind, id AS utid, ts, ts AS end_ts, false AS is_slow_first FROM phase;

-- The native core guesses steps from repetition. With none, all of the GPU's work is one iteration of the kind `window`.
CREATE VIEW _repeated_stretch AS
SELECT
  CASE is_window WHEN 1 THEN 'window' ELSE 'step' END AS kind, ts, end_ts,
  CASE is_window WHEN 1 THEN 'the trace' ELSE 'step ' || row_number() OVER (ORDER BY ts) END AS name,
  is_window = 0 AND row_number() OVER (ORDER BY ts) = 1 AND (end_ts - ts) // 2 >= median(end_ts - ts) OVER ()
    AS is_slow_first
FROM native.guessed_step;

-- In a paced loop whose calls do not repeat, or in which one call is all, each beat is a step.
-- when: _refresh.dur
CREATE TABLE _guessed_iteration AS
WITH choice AS (
  SELECT 3 * (SELECT count(*) FROM _repeated_stretch) >= 2 * count(*) AS repeats FROM _beat
)
SELECT * FROM _repeated_stretch WHERE (SELECT repeats FROM choice)
UNION ALL
SELECT 'step', ts, end_ts, 'step ' || row_number() OVER (ORDER BY ts), false FROM _beat WHERE NOT (SELECT repeats FROM choice);

CREATE VIEW _guessed_iteration AS
SELECT * FROM _repeated_stretch;

-- when: _marked_iteration
CREATE VIEW _found_iteration AS
SELECT *, coalesce((SELECT evidence FROM _run_evidence), 'stated') AS evidence FROM _marked_iteration;

CREATE VIEW _found_iteration AS
SELECT NULL::BIGINT AS id, *, NULL::BIGINT AS utid, 'guessed' AS evidence FROM _guessed_iteration;

-- A frame, and whatever else a display or timer paces, lasts until the next begins. The last of those has no such end.
CREATE TABLE _iteration AS
SELECT
  row_number() OVER in_order AS number, id, name, kind, evidence, utid, ts, is_slow_first,
  kind = 'frame' OR (refresh.dur IS NOT NULL AND kind <> 'window') AS is_paced,
  coalesce(CASE WHEN is_paced THEN lead(ts) OVER in_order END, found.end_ts) AS end_ts,
  NOT is_slow_first AND NOT (is_paced AND lead(ts) OVER in_order IS NULL) AS is_steady
FROM _found_iteration AS found
CROSS JOIN _refresh AS refresh
WINDOW in_order AS (ORDER BY ts);

CREATE VIEW _paced_iteration AS
SELECT * FROM _iteration WHERE is_paced;

-- The guessed steps, which `phases` lists and `--phase` finds.
-- when: _marked_iteration
CREATE VIEW _guessed_step AS
SELECT NULL::VARCHAR AS name, 'step' AS kind, 0::BIGINT AS ts, 0::BIGINT AS end_ts WHERE false;

CREATE VIEW _guessed_step AS
SELECT name, kind, ts, end_ts FROM _guessed_iteration WHERE kind = 'step';
