-- question: Which rows of `sync_edge` belong to the window, and what are their two ends?
WITH side AS (
  SELECT slice.id, slice.name, slice.ts, slice.ts + nullif(slice.dur, -1) AS end_ts, queue.label AS queue
  FROM slice
  LEFT JOIN gpu_render_stage AS stage ON stage.id = slice.id
  LEFT JOIN _queue AS queue ON queue.id = stage.queue_id
  WHERE slice.id IN (SELECT unnest([signal_id, wait_id, via_id]) FROM sync_edge)
),
edge AS (
  SELECT
    sync_edge.*, waiter.ts, waiter.name AS waiter, waiter.queue AS waiter_queue,
    signal.name AS signal, signal.queue AS signal_queue, signal.end_ts AS signal_ts,
    coalesce(launch_ts, waiter.ts) AS asked_ts, coalesce(via.ts, launch_ts, waiter.ts) AS set_up_ts
  FROM sync_edge
  JOIN side AS waiter ON waiter.id = wait_id
  LEFT JOIN side AS signal ON signal.id = signal_id
  LEFT JOIN side AS via ON via.id = via_id
  LEFT JOIN launch_latency ON stage_id = wait_id AND direction <> 'gpu_to_host'
)
SELECT edge.*
FROM edge
ASOF JOIN _window ON _window.ts <= asked_ts
WHERE asked_ts < _window.end_ts
