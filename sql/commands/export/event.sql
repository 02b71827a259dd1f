-- Begins, ends, instants, counter values and stages, one a packet. Of those with one time, ends come first, innermost
-- first. Columns are named for Perfetto's fields, or are keys into `argument`, `tip` and the facts.
-- param with_args = true: write the source's own arguments
-- native: sort
WITH wait_primitive AS (
  SELECT to_number AS number, string_agg(primitive, ',' ORDER BY id) AS primitives
  FROM arrow
  WHERE form = 'gpu_to_gpu'
  GROUP BY to_number
)
SELECT
  span.ts + $shift_ns AS _ts, 1 AS _turn, span.number AS _position,
  CASE span.dur WHEN 0 THEN 3 ELSE 1 END AS type, uuid AS track_uuid, named.iid AS name_iid,
  grouped.iid AS category_iids, colour.seed AS correlation_id_str,
  CASE WHEN NOT $flows THEN list_position(['opengl', 'vulkan', 'opencl', 'cuda', 'hip'], launch.api) END AS gpu_api,
  span.arg_set_id, span.stage_set_id, CASE WHEN is_mark IS NULL THEN span.number END AS facts_of, span.number AS starts_of,
  CASE WHEN span.dur <= 0 THEN facts_of END AS waits_of
FROM span
LEFT JOIN colour ON colour.id = span.id
LEFT JOIN host_launch AS launch ON launch.id = span.id
LEFT JOIN interned AS named ON named.field = 'event_names' AND named.text = span.name
LEFT JOIN interned AS grouped ON grouped.field = 'event_categories' AND grouped.text = span.category
UNION ALL BY NAME
-- A wait is stated on the end, by when its signals have started.
SELECT ts + dur + $shift_ns AS _ts, 0 AS _turn, -number AS _position, 2 AS type, uuid AS track_uuid, number AS waits_of
FROM span
WHERE dur > 0
UNION ALL BY NAME
SELECT
  ts + $shift_ns AS _ts, 2 AS _turn, row_number() OVER (ORDER BY position, track_key) AS _position, 4 AS type,
  uuid AS track_uuid, value AS double_counter_value
FROM sample
UNION ALL BY NAME
SELECT
  slice.ts + $shift_ns AS _ts, 3 AS _turn, slice.number AS _position, slice.number AS event_id,
  greatest(slice.dur, 0) AS duration, named.iid AS name_iid, queue.iid AS hw_queue_iid, kind.iid AS stage_iid,
  TRY_CAST(queue.gpu_id AS INTEGER) AS gpu_id, owner.context,
  TRY_CAST(stage.submission_id AS UINTEGER)::BIGINT AS submission_id, colour.seed AS correlation_id_str, primitives,
  slice.arg_set_id AS stage_set_id, slice.number AS facts_of, slice.number AS waits_of
FROM kept_slice AS slice
JOIN gpu_render_stage AS stage ON stage.id = slice.id
JOIN stage_spec AS queue ON queue.is_queue AND queue.queue_id IS NOT DISTINCT FROM stage.queue_id
JOIN stage_spec AS kind ON NOT kind.is_queue AND kind.name = coalesce(stage.kind, 'other')
LEFT JOIN exported_process AS owner ON owner.upid = stage.upid
LEFT JOIN interned AS named ON named.field = 'event_names' AND named.text = slice.name
LEFT JOIN colour ON colour.id = slice.id
LEFT JOIN wait_primitive ON wait_primitive.number = slice.number;
