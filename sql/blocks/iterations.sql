-- The runs, steps or frames that a program repeats: one series, in which no two overlap.

-- The thread that launched most.
CREATE TABLE _main_thread AS
SELECT coalesce(first(utid ORDER BY launches DESC, utid), -1) AS utid
FROM (SELECT utid, count(*) AS launches FROM host_launch GROUP BY utid);

-- Of the marked series that launch work, steps come before frames and frames before runs; then the longest wins.
-- Where two marks overlap, the outer one counts.
CREATE TABLE _marked_iteration AS
WITH member AS (
  SELECT series.*, coalesce(thread_track.utid, (SELECT utid FROM _main_thread)) AS utid
  FROM _series AS series
  LEFT JOIN slice ON slice.id = series.id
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
SELECT id, name, kind, utid, ts, end_ts, is_slow_first
FROM member
JOIN chosen USING (kind, stem, utid)
QUALIFY coalesce(ts >= max(end_ts) OVER (ORDER BY ts, end_ts DESC, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
  true);

-- The main process's launches, submits and waits in order. A launch is known by the name of its work. `total` sums the
-- tokens so far, so two stretches of calls are compared by two subtractions.
CREATE TABLE _call_sequence AS
WITH work AS (
  SELECT launch_id AS id, min(stage_name) AS name FROM launch_latency GROUP BY launch_id
),
call AS (
  SELECT ts, end_ts, is_wait, is_submit, id, hash(coalesce(work.name, call.name)) % 1_000_000_007 AS token
  FROM _host_call AS call
  LEFT JOIN work USING (id)
  WHERE upid IS NOT DISTINCT FROM (SELECT upid FROM _main_thread LEFT JOIN thread USING (utid))
)
SELECT
  ts, end_ts, is_wait, token::BIGINT AS token, row_number() OVER in_order AS position,
  hash(token, lead(token) OVER in_order) AS pair, sum((is_wait OR is_submit)::INTEGER) OVER in_order AS breaks,
  (sum(token) OVER in_order)::BIGINT AS total, lag(end_ts) OVER in_order AS previous_end_ts,
  lag(CASE WHEN is_wait THEN end_ts - ts END) OVER in_order AS previous_wait_dur
FROM call
WINDOW in_order AS (ORDER BY ts, id ROWS UNBOUNDED PRECEDING);

-- A pair of calls that comes once in each step is followed by the same stretch of calls each time. The longest such
-- stretch that fills half of the trace is the step. Layers repeat too, so one with no wait or submit must be long, and
-- fill nearly all.
CREATE VIEW _repeat AS
WITH stretch AS MATERIALIZED (
  SELECT
    pair, position, lead(position) OVER again - position AS calls, lead(total) OVER again - total AS checksum,
    lead(breaks) OVER again > breaks AS has_break
  FROM _call_sequence
  WINDOW again AS (PARTITION BY pair ORDER BY position)
),
alike AS (
  SELECT pair, calls, checksum, count(*) AS count, min(position) AS first_position, has_break
  FROM stretch
  CROSS JOIN (SELECT count(*) AS all_calls, count(*) FILTER (NOT is_wait) AS launches FROM _call_sequence)
  WHERE calls > 1
  GROUP BY pair, calls, checksum, has_break, all_calls, launches
  HAVING count >= 2 AND CASE
    WHEN has_break THEN (count + 1) * calls >= 0.5 * all_calls
    ELSE calls >= 20 AND abs((count + 1) * calls - launches) <= 0.01 * launches
  END
)
SELECT position, calls, checksum
FROM stretch
SEMI JOIN (SELECT * FROM alike ORDER BY calls DESC, count DESC, first_position LIMIT 1) AS best
  USING (pair, calls, checksum, has_break);

-- A guessed step begins after the stretch's longest wait, or else with its longest gap between calls.
CREATE TABLE _guessed_iteration AS
WITH anchor AS MATERIALIZED (
  SELECT DISTINCT unnest([repeat.position, repeat.position + calls]) AS position, calls, checksum FROM _repeat AS repeat
),
turn AS (
  SELECT anchor.position - call.position AS shift
  FROM _call_sequence AS call
  ASOF JOIN anchor ON anchor.position >= call.position
  WHERE shift < calls AND NOT is_wait
  GROUP BY shift
  ORDER BY median(previous_wait_dur) DESC NULLS LAST, median(ts - previous_end_ts) DESC NULLS LAST, shift
  LIMIT 1
),
step AS (
  SELECT coalesce(least(opening.previous_end_ts, opening.ts), opening.ts) AS ts, closing.end_ts
  FROM (SELECT position - shift AS first_position, calls, checksum FROM anchor CROSS JOIN turn)
  JOIN _call_sequence AS opening ON opening.position = first_position
  JOIN _call_sequence AS closing ON closing.position = first_position + calls - 1
  WHERE closing.total - opening.total + opening.token = checksum
)
SELECT
  'step ' || row_number() OVER (ORDER BY ts) AS name, ts, least(end_ts, lead(ts) OVER (ORDER BY ts)) AS cut_ts,
  row_number() OVER (ORDER BY ts) = 1 AND (end_ts - ts) // 2 >= median(end_ts - ts) OVER () AS is_slow_first
FROM step
QUALIFY cut_ts > ts AND count(*) OVER () >= 2;

-- when: _marked_iteration
CREATE VIEW _found_iteration AS
SELECT *, 'stated' AS evidence FROM _marked_iteration;

-- With no repetition, all of the GPU's work is one iteration, of the kind `window`. A wait that nothing
-- held up, as a profiler's last may be, does not extend it.
CREATE VIEW _found_iteration AS
WITH found AS (
  SELECT name, 'step' AS kind, ts, cut_ts AS end_ts, is_slow_first FROM _guessed_iteration
  UNION ALL
  SELECT 'the trace', 'window', min(ts), max(end_ts), false
  FROM (
    SELECT ts, end_ts FROM _host_call WHERE is_launch OR is_submit OR id IN (SELECT id FROM _host_wait
      WHERE stall_dur > 0)
    UNION ALL
    SELECT ts, ts FROM (SELECT min(ts) AS ts FROM _work) WHERE NOT EXISTS (SELECT 1 FROM host_launch)
  )
  HAVING count(ts) > 0 AND NOT EXISTS (SELECT 1 FROM _guessed_iteration)
)
SELECT NULL::BIGINT AS id, found.*, utid, 'guessed' AS evidence FROM found CROSS JOIN _main_thread;

-- A frame, and whatever else a display paces, lasts until the next begins. The last of those has no such end.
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
SELECT name, 'step' AS kind, ts, cut_ts AS end_ts FROM _guessed_iteration;
