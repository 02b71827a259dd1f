-- One arrow for each edge. Perfetto draws it from event ids where its rules allow: it remembers one submitter
-- for a stage, a host wait must end after its signal starts, and a host signal has no form at all.
-- The others are plain flows. A wait within one queue that stalled nothing gets none: the queue's order says as much,
-- and the arrow would strike through the names between its ends.
-- native: gather
WITH edge AS (
  SELECT
    launch_id AS from_id, stage_id AS to_id, CASE WHEN is_primary THEN 'launch' END AS form, 0 AS place,
    NULL AS primitive
  FROM kept_link
  UNION ALL
  SELECT signal_id, wait_id, direction, place, primitive
  FROM kept_wait
  LEFT JOIN gpu_render_stage AS signal ON signal.id = signal_id
  LEFT JOIN gpu_render_stage AS waiter ON waiter.id = wait_id
  WHERE stall_dur > 0 OR coalesce(signal.queue_id <> waiter.queue_id, true)
)
SELECT
  row_number() OVER (ORDER BY target.number, source.number, place) AS id,
  source.number AS from_number, target.number AS to_number, primitive,
  CASE
    WHEN $flows THEN 'flow'
    WHEN form = 'launch' AND NOT source.is_stage THEN form
    WHEN form = 'gpu_to_gpu' AND source.is_stage AND target.is_stage THEN form
    WHEN form = 'gpu_to_host' AND source.is_stage AND source.ts < target.ts + greatest(target.dur, 0) THEN form
    ELSE 'flow'
  END AS form
FROM edge
JOIN kept_slice AS source ON source.id = from_id
JOIN kept_slice AS target ON target.id = to_id;
