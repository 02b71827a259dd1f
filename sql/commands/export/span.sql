-- The slices that are written as track events. Columns are named for Perfetto's fields, or are keys into `argument`,
-- `tip` and the facts. A wait is stated on the end, by when its signals have started.
--
-- Packets of one time go by their ties, which fall into ranges 2^32 apart: ends, innermost first; then beginnings,
-- counter values and stages.
-- native: gather
SELECT
  span.ts + $shift_ns AS ts, number AS tie,
  CASE WHEN span.dur > 0 THEN span.ts + span.dur + $shift_ns END AS end_ts, -(1::BIGINT << 32) - number AS end_tie,
  CASE span.dur WHEN 0 THEN 3 ELSE 1 END AS type, hash(coalesce(track_key, 'thread ' || span.utid)) AS track_uuid,
  span.name, span.category, colour.seed AS correlation_id_str,
  CASE WHEN NOT $flows THEN list_position(['opengl', 'vulkan', 'opencl', 'cuda', 'hip'], launch.api) END AS gpu_api,
  span.arg_set_id, stage_set_id, number, CASE WHEN is_mark IS NULL THEN number END AS facts_of,
  CASE WHEN span.dur <= 0 THEN facts_of END AS waits_of, track_key, track_name, span.utid, span.upid
FROM (SELECT * FROM host_span UNION ALL BY NAME SELECT * FROM added_span) AS span
LEFT JOIN colour ON colour.id = span.id
LEFT JOIN host_launch AS launch ON launch.id = span.id;
