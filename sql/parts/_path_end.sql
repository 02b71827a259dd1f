-- question: Where does the critical path of each window end?
-- row: one window, and the stage that its path ends in, or else the thread
-- param until_done = false: extend each phase to the end of the work that it launched
-- if $phase
WITH span AS (
  SELECT _window.*, coalesce(utid, -1) AS utid
  FROM _window
  LEFT JOIN slice ON slice.id = phase_id
  LEFT JOIN thread_track ON thread_track.id = slice.track_id
),
last_work AS (
  SELECT span.ts, max(work.end_ts) AS end_ts, first(work.id ORDER BY work.end_ts DESC, work.ts, work.queue_id) AS id
  FROM _work AS work
  ASOF JOIN span ON span.ts <= launch_ts
  WHERE launch_ts < span.end_ts AND $until_done::BOOLEAN
  GROUP BY span.ts
),
ending AS (
  SELECT
    span.ts, greatest(span.end_ts, last_work.end_ts) AS end_ts, utid,
    CASE WHEN last_work.end_ts > span.end_ts THEN last_work.id END AS stage_id
  FROM span
  LEFT JOIN last_work USING (ts)
)
-- else
  -- if $from_ts or $to_ts
-- A time range ends on the GPU if work was running then, and else with the thread that called last.
WITH ending AS (
  SELECT
    ts, end_ts,
    (SELECT coalesce(first(utid ORDER BY call.ts DESC, utid), -1) FROM _host_call AS call
      WHERE call.ts < span.end_ts) AS utid,
    (SELECT first(id ORDER BY work.ts, queue_id) FROM _work AS work
      WHERE work.ts < span.end_ts AND work.end_ts >= span.end_ts) AS stage_id
  FROM _window AS span
)
  -- else
WITH ending AS (
  SELECT (SELECT min(least(ts, launch_ts)) FROM _work) AS ts, end_ts, -1 AS utid, id AS stage_id
  FROM _work
  ORDER BY end_ts DESC, _work.ts, queue_id, id
  LIMIT 1
)
  -- end
-- end
SELECT * FROM ending
