-- The ids that each slice carries so that its arrows are drawn.
WITH tip AS (
  SELECT from_number AS number, to_number AS other, true AS is_start, id, form, primitive FROM arrow
  UNION ALL
  SELECT to_number, from_number, false, id, form, primitive FROM arrow
)
SELECT
  number,
  list(other ORDER BY id) FILTER (form = 'launch' AND is_start) AS submitted,
  list(other ORDER BY id) FILTER (form IN ('gpu_to_gpu', 'gpu_to_host') AND NOT is_start) AS awaited,
  string_agg(primitive, ',' ORDER BY id) FILTER (form = 'gpu_to_gpu' AND NOT is_start) AS primitives,
  list(id ORDER BY id) FILTER (form = 'flow') AS flow_ids
FROM tip
GROUP BY number;
