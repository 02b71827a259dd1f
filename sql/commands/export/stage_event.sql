-- Render stages. Columns are named for Perfetto's fields, or are keys into `argument`, `tip` and the facts.
-- native: gather
WITH wait_primitive AS (
  SELECT to_number AS number, string_agg(primitive, ',' ORDER BY id) AS primitives
  FROM arrow
  WHERE form = 'gpu_to_gpu'
  GROUP BY to_number
)
SELECT
  slice.ts + $shift_ns AS ts, (2::BIGINT << 32) + slice.number AS tie, slice.number AS event_id,
  greatest(slice.dur, 0) AS duration, slice.name, queue.iid AS hw_queue_iid, kind.iid AS stage_iid,
  TRY_CAST(queue.gpu_id AS INTEGER) AS gpu_id, owner.context,
  TRY_CAST(stage.submission_id AS UINTEGER)::BIGINT AS submission_id, colour.seed AS correlation_id_str, primitives,
  slice.arg_set_id
FROM kept_slice AS slice
JOIN gpu_render_stage AS stage ON stage.id = slice.id
JOIN stage_spec AS queue ON queue.is_queue AND queue.queue_id IS NOT DISTINCT FROM stage.queue_id
JOIN stage_spec AS kind ON NOT kind.is_queue AND kind.name = coalesce(stage.kind, 'other')
LEFT JOIN exported_process AS owner ON owner.upid = stage.upid
LEFT JOIN colour ON colour.id = slice.id
LEFT JOIN wait_primitive ON wait_primitive.number = slice.number;
