-- GPU work as render stages.
WITH extra AS (
  SELECT number, position, name, text FROM argument WHERE on_stage
  UNION ALL BY NAME
  SELECT number, 'correlation_id' AS name, seed AS text FROM kept_slice JOIN colour USING (id) WHERE is_stage
  UNION ALL BY NAME
  SELECT number, 'wait_primitive' AS name, primitives AS text FROM arrow_ends
),
listed AS (
  SELECT number, list_sort(list({'_position': position, 'name': name, 'value': text})) AS extra_data
  FROM extra
  WHERE text IS NOT NULL
  GROUP BY number
)
SELECT slice.ts AS timestamp, 3 AS turn, slice.number AS position, {
  'event_id': slice.number, 'duration': greatest(slice.dur, 0), 'name_iid': named.iid,
  'hw_queue_iid': queue.iid, 'stage_iid': kind.iid, 'gpu_id': TRY_CAST(queue.gpu_id AS INTEGER),
  'context': owner.context,
  'submission_id': TRY_CAST(stage.submission_id AS UINTEGER), 'event_wait_ids': awaited, 'extra_data': extra_data
} AS gpu_render_stage_event
FROM kept_slice AS slice
JOIN gpu_render_stage AS stage ON stage.id = slice.id
JOIN stage_spec AS queue ON queue.is_queue AND queue.queue_id IS NOT DISTINCT FROM stage.queue_id
JOIN stage_spec AS kind ON NOT kind.is_queue AND kind.name = coalesce(stage.kind, 'other')
LEFT JOIN exported_process AS owner ON owner.upid = stage.upid
LEFT JOIN interned AS named ON named.field = 'event_names' AND named.text = slice.name
LEFT JOIN arrow_ends ON arrow_ends.number = slice.number
LEFT JOIN listed ON listed.number = slice.number;
