-- Begins, ends, instants and counter values. Of events with one time, ends come first, innermost first.
WITH annotated AS (
  SELECT number, list_sort(list({
    '_position': position, 'name_iid': interned.iid, 'int_value': int_value, 'double_value': real_value,
    'string_value': argument.text
  })) AS annotations
  FROM argument
  JOIN interned ON interned.field = 'debug_annotation_names' AND interned.text = argument.name
  WHERE NOT on_stage
  GROUP BY number
),
linked AS (
  SELECT span.*, flow_ids, submitted, CASE WHEN is_mark IS NULL THEN awaited END AS awaited
  FROM span
  LEFT JOIN arrow_ends ON arrow_ends.number = span.number
)
SELECT linked.ts AS timestamp, 1 AS turn, coalesce(linked.number, 0) AS position, {
  'type': CASE linked.dur WHEN 0 THEN 3 ELSE 1 END, 'track_uuid': uuid, 'name_iid': named.iid,
  'category_iids': CASE WHEN grouped.iid IS NOT NULL THEN [grouped.iid] END,
  'debug_annotations': annotations, 'correlation_id_str': colour.seed, 'flow_ids': flow_ids,
  'gpu_api': CASE WHEN NOT $flows THEN list_position(['opengl', 'vulkan', 'opencl', 'cuda', 'hip'], launch.api) END,
  'gpu_correlation': CASE WHEN submitted IS NOT NULL OR (linked.dur <= 0 AND awaited IS NOT NULL) THEN {
    'render_stage_submission_event_ids': submitted,
    'render_stage_wait_event_ids': CASE WHEN linked.dur <= 0 THEN awaited END
  } END
} AS track_event
FROM linked
LEFT JOIN annotated ON annotated.number = linked.number
LEFT JOIN colour ON colour.id = linked.id
LEFT JOIN host_launch AS launch ON launch.id = linked.id
LEFT JOIN interned AS named ON named.field = 'event_names' AND named.text = linked.name
LEFT JOIN interned AS grouped ON grouped.field = 'event_categories' AND grouped.text = linked.category
UNION ALL BY NAME
-- A wait is stated on the end, by when its signals have started.
SELECT ts + dur AS timestamp, 0 AS turn, -number AS position, {
  'type': 2, 'track_uuid': uuid,
  'gpu_correlation': CASE WHEN awaited IS NOT NULL THEN {'render_stage_wait_event_ids': awaited} END
} AS track_event
FROM linked
WHERE dur > 0
UNION ALL BY NAME
SELECT
  ts AS timestamp, 2 AS turn, position, {'type': 4, 'track_uuid': uuid, 'double_counter_value': value} AS track_event
FROM sample;
