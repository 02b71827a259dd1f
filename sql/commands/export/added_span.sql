-- Slices on tracks that the export adds. One that overlaps an earlier one gets a track of its own,
-- which the UI folds into lanes with the others of that name.
WITH stage AS (
  SELECT
    slice.*, coalesce(queue.name, 'queue ' || work.queue_id) AS queue_name, work.queue_id,
    -- A queue that several processes share stays whole, outside them.
    CASE WHEN min(work.upid) OVER by_queue = max(work.upid) OVER by_queue THEN min(work.upid) OVER by_queue END AS upid
  FROM kept_slice AS slice
  JOIN gpu_render_stage AS work ON work.id = slice.id
  LEFT JOIN gpu_queue AS queue ON queue.id = work.queue_id
  WINDOW by_queue AS (PARTITION BY work.queue_id)
),
added AS (
  SELECT
    number, id, ts, dur, name, category, arg_set_id AS stage_set_id, 'GPU: ' || queue_name AS track_name,
    queue_id, upid
  FROM stage
  WHERE $flows
  UNION ALL BY NAME
  -- A flow cannot touch a render stage, so it goes to a mark at the stage's start.
  SELECT number, id, ts, 0 AS dur, name, 'tpext' AS category, 'Arrows: ' || queue_name AS track_name, true AS is_mark
  FROM stage
  WHERE NOT $flows AND number IN (SELECT unnest([from_number, to_number]) FROM arrow WHERE form = 'flow')
  UNION ALL BY NAME
  SELECT number, ts, dur, name, 'tpext' AS category, 'Phases: ' || kind AS track_name FROM kept_phase WHERE NOT is_slice
),
laned AS (
  SELECT
    *, row_number() OVER onward AS place,
    ts < max(CASE WHEN dur < 0 THEN 9223372036854775807 ELSE ts + dur END)
      OVER (onward ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS is_overlapping
  FROM added
  WINDOW onward AS (PARTITION BY track_name, queue_id, upid ORDER BY ts, dur <> 0, dur DESC, number)
)
SELECT
  * EXCLUDE (queue_id, place, is_overlapping),
  concat_ws('/', track_name, 'q' || queue_id, 'p' || upid, CASE WHEN is_overlapping THEN place END) AS track_key
FROM laned;
