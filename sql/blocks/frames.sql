-- Frames, and the display that paces them.

-- What a loop does each time round: its frames; else its runs or steps, its submits and its waits. A loop that a
-- display paces rests between these, for `least_rest` of a refresh or more. Animation frames each last until the next,
-- and so show no rest.
-- when: gpu_submit, phase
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

-- when: gpu_submit
CREATE VIEW _wait_beside_submits AS
SELECT ts, dur FROM _unsorted_slice WHERE id IN (SELECT wait_id FROM sync_edge WHERE direction = 'gpu_to_host');

CREATE VIEW _wait_beside_submits AS
SELECT ts, dur FROM gpu_submit;

-- 50 and 100 Hz are left out, as a timer of 20 or 10 ms is the likelier cause.
CREATE VIEW _display_rate AS
SELECT round(1e9 / hertz)::BIGINT AS dur FROM (SELECT unnest([30, 60, 75, 90, 120, 144, 165, 240]) AS hertz);

-- The display's refresh interval, or NULL. The source may state it. Else it is that of a common display, if the loop
-- wakes at that rate.
-- when: _loop_activity
CREATE TABLE _refresh AS
WITH rested AS (
  SELECT *, ts - max(end_ts) OVER (ORDER BY ts, end_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS rest
  FROM _loop_activity
),
beat AS (
  SELECT dur, ts - lag(ts) OVER (PARTITION BY dur ORDER BY ts) AS period
  FROM rested
  CROSS JOIN _display_rate
  WHERE coalesce(rest >= least_rest * dur, true)
),
fitting AS (
  SELECT dur
  FROM beat
  GROUP BY dur
  HAVING count(period) >= 5 AND abs(median(period) / dur - 1) < 0.015
    AND count(*) FILTER (abs(period / dur - 1) < 0.15) >= 0.6 * count(period)
)
SELECT coalesce((SELECT min(int_value) FROM metadata WHERE name = 'tpext_refresh_ns'), min(dur)) AS dur FROM fitting;

CREATE VIEW _refresh AS
SELECT NULL::BIGINT AS dur;
