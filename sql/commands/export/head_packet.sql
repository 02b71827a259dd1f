-- What the events refer to: interned text, and the descriptors of processes, threads and tracks.
-- Columns and the keys of structs are the names of Perfetto's fields.
-- param with_args = true: write the source's own arguments
WITH place AS (
  SELECT DISTINCT track_uuid AS uuid, track_key, track_name, utid, upid FROM span
  UNION ALL BY NAME
  (SELECT track_uuid AS uuid, 'Critical path' AS track_name, track_name AS track_key FROM path_span LIMIT 1)
  UNION ALL BY NAME
  SELECT DISTINCT track_uuid AS uuid, track_key, track_name, utid, upid, description, {'unit_name': unit} AS counter
  FROM sample
),
used_thread AS (
  SELECT * FROM exported_thread WHERE utid IN (SELECT utid FROM place)
),
used_process AS (
  SELECT *
  FROM exported_process
  WHERE upid IN (SELECT upid FROM place UNION ALL SELECT upid FROM used_thread UNION ALL SELECT upid
    FROM gpu_render_stage)
)
SELECT 0 AS part, {
  'event_names': (SELECT list({'iid': iid, 'name': name} ORDER BY iid) FROM interned WHERE name IS NOT NULL),
  'event_categories': (SELECT list({'iid': iid, 'name': category} ORDER BY iid) FROM interned
    WHERE category IS NOT NULL),
  'debug_annotation_names': (SELECT list(DISTINCT {'iid': iid, 'name': name} ORDER BY {'iid': iid, 'name': name})
    FROM argument_key),
  'graphics_contexts': (SELECT list({'iid': context, 'pid': pid} ORDER BY context) FROM used_process WHERE NOT $flows),
  'gpu_specifications': (
    SELECT
      list({'iid': iid, 'name': name,
        'category': CASE WHEN NOT is_queue THEN list_position(['render', 'compute'], name) END} ORDER BY iid)
    FROM stage_spec
  )
} AS interned_data
UNION ALL BY NAME
SELECT 1 AS part, context AS position, {'uuid': uuid, 'process': {'pid': pid, 'process_name': name}} AS track_descriptor
FROM used_process
UNION ALL BY NAME
SELECT
  2 AS part, utid AS position,
  {'uuid': uuid, 'thread': {'pid': pid, 'tid': tid, 'thread_name': name}} AS track_descriptor
FROM used_thread
UNION ALL BY NAME
SELECT 3 AS part, row_number() OVER (ORDER BY track_name, track_key) AS position, {
  'uuid': _unsigned(uuid), 'name': track_name, 'description': description, 'counter': counter,
  'parent_uuid': CASE WHEN utid IS NOT NULL THEN hash('thread ' || utid)
    WHEN upid IS NOT NULL THEN hash('process ' || upid) END
} AS track_descriptor
FROM place
WHERE track_key IS NOT NULL
ORDER BY part, position;
