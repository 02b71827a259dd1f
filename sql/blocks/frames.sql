-- Frames, and the display or timer that paces them.

-- What a loop does each time round: its frames; else its runs or steps, its submits and its waits. A loop that a
-- display paces rests between these, for `least_rest` of a refresh or more. Animation frames each last until the next,
-- and so show no rest.
-- when: gpu_submit, _marked_iteration
CREATE TABLE _loop_activity AS
WITH frame AS (
  SELECT ts, ts + dur AS end_ts FROM phase WHERE kind = 'frame' AND dur >= 0
)
SELECT *, CASE WHEN lag(end_ts) OVER (ORDER BY ts) = ts THEN 0 ELSE 0.03 END AS least_rest FROM frame
UNION ALL
SELECT ts, ts + greatest(dur, 0), 0.25
FROM (
  SELECT ts, dur FROM gpu_submit
  UNION ALL
  SELECT ts, dur FROM phase WHERE kind IN ('run', 'step')
  UNION ALL
  SELECT * FROM _wait_beside_submits
)
WHERE EXISTS (SELECT 1 FROM gpu_submit) AND NOT EXISTS (SELECT 1 FROM frame);

-- With no submits and no marks, it is its launches and waits. Those that begin in one millisecond or so count as one.
-- when: _rests_often
CREATE TABLE _loop_activity AS
SELECT min(ts) AS ts, max(ts + greatest(dur, 0)) AS end_ts, 0.25 AS least_rest
FROM (SELECT ts, dur FROM _unsorted_launch UNION ALL SELECT * FROM _waiting_call)
GROUP BY ts >> 20;

CREATE VIEW _loop_activity AS
SELECT 0::BIGINT AS ts, 0::BIGINT AS end_ts, 0 AS least_rest WHERE false;

-- A quick test that spares most traces the search for a beat: twelve times, a millisecond or more has no launch.
CREATE VIEW _rests_often AS
SELECT 1
FROM (SELECT tick - lag(tick) OVER (ORDER BY tick) AS ticks FROM (SELECT DISTINCT ts >> 19 AS tick FROM _unsorted_launch))
HAVING count(*) FILTER (ticks > 2) >= 12;

CREATE VIEW _waiting_call AS
SELECT ts, dur FROM _unsorted_slice WHERE id IN (SELECT wait_id FROM sync_edge WHERE direction = 'gpu_to_host');

-- when: gpu_submit
CREATE VIEW _wait_beside_submits AS
SELECT * FROM _waiting_call;

CREATE VIEW _wait_beside_submits AS
SELECT ts, dur FROM gpu_submit;

CREATE VIEW _rested_activity AS
SELECT *, ts - max(end_ts) OVER (ORDER BY ts, end_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS rest
FROM _loop_activity;

-- The intervals of common displays, and those that programs give their timers.
CREATE VIEW _common_rate AS
SELECT round(1e9 / hertz)::BIGINT AS dur, true AS is_display
FROM (SELECT unnest([30, 60, 72, 75, 90, 120, 144, 165, 240]) AS hertz)
UNION ALL
SELECT round(1e6 * ms)::BIGINT, false
FROM (SELECT unnest([5, 8, 10, 15, 16, 17, 20, 25, 30, 32, 33, 40, 1e3 / 24, 50, 1e3 / 15, 100, 200, 250, 500, 1000]) AS ms);

-- The interval of the display or timer that paces the loop, or NULL. The source may state it. Else the loop must wake at
-- a common rate. That is enough for a display, in a program that draws. A timer must also keep its beat: eight intervals
-- are no further off than one, whereas the errors of the host's own work add up. And it leaves the GPU time to spare.
-- when: _loop_activity
CREATE TABLE _refresh AS
WITH beat AS (
  SELECT dur, is_display, rest, ts - lag(ts) OVER in_order AS period, ts - lag(ts, 8) OVER in_order AS eight_periods
  FROM _rested_activity
  CROSS JOIN _common_rate
  WHERE coalesce(rest >= least_rest * dur, true)
  WINDOW in_order AS (PARTITION BY dur ORDER BY ts)
),
fitting AS (
  SELECT
    dur, abs(median(period) / dur - 1) AS error,
    is_display AND (EXISTS (SELECT 1 FROM gpu_submit) OR EXISTS (SELECT 1 FROM _marked_iteration)) AS is_shown
  FROM beat
  GROUP BY dur, is_display
  HAVING count(period) >= 5 AND error < 0.015 AND count(*) FILTER (abs(period / dur - 1) < 0.15) >= 0.6 * count(period)
    AND (is_shown OR count(period) >= 12 AND error < 0.005 AND median(rest) >= 0.25 * dur
      AND median(abs(eight_periods - 8 * dur)) <= 1.5 * median(abs(period - dur)) + 0.008 * dur
      AND (SELECT sum(greatest(stage.dur, 0)) FROM _unsorted_stage AS stage) < 0.8 * sum(period))
),
stated AS (
  SELECT min(int_value) AS dur FROM metadata WHERE name = 'tpext_refresh_ns'
)
SELECT
  coalesce((SELECT dur FROM stated), arg_min(dur, error)) AS dur,
  (SELECT dur FROM stated) IS NULL AND coalesce(NOT arg_min(is_shown, error), false) AS is_timer
FROM fitting;

CREATE VIEW _refresh AS
SELECT NULL::BIGINT AS dur, false AS is_timer;

-- Each time that a paced loop woke, until its last call before the next.
CREATE VIEW _beat AS
SELECT min(ts) AS ts, max(end_ts) AS end_ts
FROM (
  SELECT ts, end_ts, count(CASE WHEN rest >= least_rest * dur THEN 1 END) OVER (ORDER BY ts, end_ts) AS number
  FROM _rested_activity
  CROSS JOIN _refresh
)
GROUP BY number;

CREATE MACRO _is_hitch(dur, usual_dur) AS dur > greatest(1.5 * usual_dur, usual_dur + 8e6);

-- The frames after the first, each with the length of the usual one.
CREATE VIEW _later_frame AS
SELECT number, id, ts, end_ts, end_ts - ts AS dur, quantile_disc(end_ts - ts, 0.5) OVER () AS usual_dur
FROM _paced_iteration
WHERE is_steady AND number > 1;

CREATE VIEW _hitch AS
SELECT * FROM _later_frame WHERE _is_hitch(dur, usual_dur);
