-- Tables hold an interned string in full for each use. These views add that up for long ones, which interned.py limits.

CREATE VIEW name_size AS
WITH used AS (
  SELECT generation, unnest([2, 1]) AS tag, unnest([coalesce(name_iid, legacy_name_iid), category_iids]) AS iid
  FROM track_event
  UNION ALL
  SELECT event.generation, 1, value FROM more_category_iid JOIN track_event AS event USING (packet)
  UNION ALL
  SELECT generation, unnest([2, 0, 0]), unnest([name_iid, stage_iid, hw_queue_iid]) FROM render_event
),
known AS (
  SELECT generation, tag, iid, strlen(name) AS bytes FROM interned_name
  UNION ALL
  SELECT generation, 0, iid, strlen(concat(name, description)) FROM interned_spec
)
SELECT bytes, count(*) AS uses FROM used JOIN (SELECT generation, tag, iid, max(bytes) AS bytes FROM known GROUP BY ALL)
USING (generation, tag, iid)
GROUP BY bytes;

-- The tags 0 and 1000 stand for a source location and a kernel.
CREATE VIEW text_size AS
WITH used AS (
  SELECT generation, unnest([3, 29]) AS tag, unnest([name_iid, string_value_iid]) AS iid FROM annotation
  UNION ALL
  SELECT generation, unnest([0, 43]), unnest([source_location_iid, correlation_id_str_iid]) FROM track_event
  UNION ALL
  SELECT generation, unnest([0, 20]), unnest([source_location_iid, body_iid]) FROM log_message
  UNION ALL
  SELECT generation, 0, posted_from_iid FROM task
  UNION ALL
  SELECT generation, 1000, kernel_iid FROM render_event
  UNION ALL
  SELECT generation, unnest([1001, 29]), unnest([arg.name_iid, string_value_iid])
  FROM compute_arg AS arg
  JOIN render_event USING (packet)
),
known AS (
  SELECT generation, tag, iid, strlen(name) AS bytes FROM interned_text
  UNION ALL
  SELECT generation, 0, iid, strlen(concat(file_name, function_name)) FROM source_location
  UNION ALL
  SELECT generation, 1000, iid, strlen(concat(name, demangled_name)) FROM compute_kernel
)
SELECT bytes, count(*) AS uses FROM used JOIN (SELECT generation, tag, iid, max(bytes) AS bytes FROM known GROUP BY ALL)
USING (generation, tag, iid)
GROUP BY bytes;
