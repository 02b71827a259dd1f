-- question: How much launched work stood waiting in each queue over time?
-- row: one queue in one stretch of time in which it was used
-- needs: stages, launches
-- param bins = 20: cut the time into this many stretches; 0 gives a row for every change
-- column queue (name): the queue
-- column ts: when the stretch begins
-- column dur (ns): its length
-- column max_depth (count): the most stages that were launched and had not started
-- column mean_depth (count): their mean number, weighted by time
-- limit: work without a launch, or with a negative latency, is not counted
WITH change AS (
  SELECT queue_id, launch_ts AS ts, 1 AS step FROM launch_latency WHERE latency > 0
  UNION ALL
  SELECT queue_id, stage_ts, -1 FROM launch_latency WHERE latency > 0
),
level AS (
  SELECT queue_id, ts, lead(ts) OVER in_order AS end_ts, (sum(step) OVER in_order)::BIGINT AS depth
  FROM change
  WINDOW in_order AS (PARTITION BY queue_id ORDER BY ts ROWS UNBOUNDED PRECEDING)
),
whole AS (
  SELECT * FROM level WHERE end_ts > ts
),
-- if $phase or $from_ts or $to_ts
span AS (
  SELECT * FROM _window
),
piece AS (
  SELECT * FROM _cut_to('whole', 'span')
),
-- else
piece AS (
  SELECT * FROM whole
),
-- end
-- if $bins = 0
stretch AS (
  SELECT queue_id, ts, end_ts - ts AS dur, depth AS max_depth, depth::DOUBLE AS mean_depth FROM piece
)
-- else
grid AS (
  SELECT
    min(ts) AS first_ts, max(end_ts) AS last_ts, (last_ts - first_ts - 1) // greatest($bins::BIGINT, 1) + 1 AS width
  FROM piece
),
binned AS (
  SELECT
    *, first_ts + width * unnest(generate_series((ts - first_ts) // width, (end_ts - 1 - first_ts) // width)) AS bin_ts
  FROM piece
  CROSS JOIN grid
  WHERE depth > 0
),
stretch AS (
  SELECT
    queue_id, bin_ts AS ts, any_value(least(width, last_ts - bin_ts)) AS dur, max(depth) AS max_depth,
    sum(depth::HUGEINT * _overlap(binned.ts, end_ts, bin_ts, bin_ts + width)) / dur AS mean_depth
  FROM binned
  GROUP BY queue_id, bin_ts
)
-- end
SELECT queue.label AS queue, ts, dur, max_depth, mean_depth
FROM stretch
JOIN _queue AS queue ON queue.id = queue_id
ORDER BY queue.ugpu, queue.label, ts;
