-- Queues and kinds of stage, which Perfetto numbers together.
-- native: gather
WITH used AS (
  SELECT DISTINCT stage.queue_id, stage.kind
  FROM gpu_render_stage AS stage
  WHERE id IN (SELECT id FROM kept_slice) AND NOT $flows
),
spec AS (
  SELECT DISTINCT true AS is_queue, queue_id, coalesce(queue.name, 'queue ' || queue_id, 'queue') AS name, queue.gpu_id
  FROM used
  LEFT JOIN gpu_queue AS queue ON queue.id = queue_id
  UNION ALL BY NAME
  SELECT DISTINCT false AS is_queue, coalesce(kind, 'other') AS name FROM used
)
SELECT *, row_number() OVER (ORDER BY is_queue DESC, queue_id, name) AS iid FROM spec;
