-- Arguments of track events: debug annotations, typed fields and extensions.
--
-- A begin's and its end's form one set. A key's position is its packet's number times a million, plus a
-- place that keeps it in the order that Perfetto gives.

CREATE MACRO _key_part(name) AS translate(name, '.[]', '___');

-- Annotations and their older nested values, as one tree. A value that is nested in the old way adds nothing to the
-- key.
CREATE VIEW annotation_node AS
SELECT
  annotation.id * 2 AS id, annotation.packet, CASE WHEN annotation.tag <> 4 THEN parent * 2 END AS parent,
  CASE annotation.tag
    WHEN 12 THEN '[' || (row_number() OVER (PARTITION BY parent, annotation.tag ORDER BY annotation.id) - 1) || ']'
    ELSE '.' || _key_part(coalesce(interned.text, annotation.name))
  END AS part,
  coalesce(bool_value, uint_value, int_value, pointer_value) AS int_value,
  double_value AS real_value,
  coalesce(string_value, interned_value.text) AS string_value,
  CASE
    WHEN bool_value IS NOT NULL THEN 'bool'
    WHEN uint_value IS NOT NULL THEN 'uint'
    WHEN pointer_value IS NOT NULL THEN 'pointer'
  END AS value_type,
  legacy_json_value AS json
FROM annotation
JOIN track_event AS event ON event.packet = annotation.packet
LEFT JOIN other_text AS interned
  ON interned.generation = event.generation AND interned.tag = 3 AND interned.iid = annotation.name_iid
LEFT JOIN other_text AS interned_value
  ON interned_value.generation = event.generation AND interned_value.tag = 29 AND interned_value.iid = string_value_iid;

-- when: nested_value
CREATE VIEW annotation_node__nested AS
WITH value AS (
  SELECT *, row_number() OVER (PARTITION BY parent, tag ORDER BY id) AS place FROM nested_value
),
keys AS (
  SELECT parent, list(value ORDER BY id) AS names FROM nested_key GROUP BY parent
)
SELECT
  value.id * 2 + 1 AS id, packet, value.parent * 2 + (tag <> 8)::INTEGER AS parent,
  CASE tag WHEN 8 THEN '' WHEN 3 THEN '.' || _key_part(names[place]) ELSE '[' || (place - 1) || ']' END AS part,
  coalesce(bool_value, int_value) AS int_value, double_value AS real_value, string_value,
  CASE WHEN bool_value IS NOT NULL THEN 'bool' END AS value_type
FROM value
LEFT JOIN keys ON keys.parent = value.parent;

CREATE TABLE annotation_value AS
WITH RECURSIVE node AS MATERIALIZED (SELECT * FROM annotation_node),
walk AS (
  SELECT id, 'debug' || part AS key FROM node WHERE parent IS NULL
  UNION ALL
  SELECT node.id, walk.key || node.part FROM walk JOIN node ON node.parent = walk.id
)
SELECT
  node.* EXCLUDE (id, parent, part), walk.key,
  500000 + least(node.id // 2 - min(node.id // 2) OVER (PARTITION BY packet), 400000) AS place
FROM walk
JOIN node USING (id)
WHERE int_value IS NOT NULL OR real_value IS NOT NULL OR string_value IS NOT NULL OR json IS NOT NULL;

-- JSON that is not valid stays text. So does JSON over 200 levels deep, whose keys would take quadratic space.
CREATE MACRO _is_json_tree(json) AS json_valid(json) AND CASE WHEN len(json) <= 400 THEN true ELSE list_reduce(
  list_transform(
    regexp_extract_all(regexp_replace(json, '"(?:[^"\\]|\\.)*"', '', 'g'), '[][{}]'),
    lambda bracket: CASE WHEN bracket IN ('[', '{') THEN 1 ELSE -1 END
  ),
  lambda depth, step: CASE WHEN depth > 200 THEN depth ELSE depth + step END, 0
) <= 200 END;

CREATE VIEW event_arg AS
SELECT packet, place, key, int_value, real_value, coalesce(string_value, json) AS string_value, value_type
FROM annotation_value
WHERE json IS NULL OR NOT _is_json_tree(json);

-- when: annotation.legacy_json_value
CREATE VIEW event_arg__json AS
SELECT
  packet, place, holder.key || replace(leaf.fullkey[2:], '"', '') AS key,
  CASE leaf.type
    WHEN 'BOOLEAN' THEN (leaf.atom = 'true')::BIGINT
    WHEN 'BIGINT' THEN leaf.atom::BIGINT
    WHEN 'UBIGINT' THEN TRY_CAST(leaf.atom AS BIGINT)
  END AS int_value,
  CASE leaf.type WHEN 'DOUBLE' THEN leaf.atom::DOUBLE END AS real_value,
  CASE leaf.type WHEN 'VARCHAR' THEN leaf.atom ->> '$' END AS string_value,
  CASE leaf.type WHEN 'BOOLEAN' THEN 'bool' END AS value_type
FROM (SELECT * FROM annotation_value WHERE _is_json_tree(json)) AS holder
CROSS JOIN json_tree(holder.json) AS leaf
WHERE leaf.type NOT IN ('OBJECT', 'ARRAY', 'NULL');

-- when: track_event.correlation_id, track_event.correlation_id_str, track_event.correlation_id_str_iid
CREATE VIEW event_arg__correlation AS
SELECT
  packet, 0 AS place, 'correlation_id' AS key,
  coalesce(interned.text, correlation_id_str, 'tp:#' || _unsigned_text(correlation_id)) AS string_value
FROM track_event AS event
LEFT JOIN other_text AS interned
  ON interned.generation = event.generation AND interned.tag = 43 AND interned.iid = correlation_id_str_iid
WHERE string_value IS NOT NULL;

-- when: track_event.source_location_iid, task, log_message
CREATE VIEW event_arg__source AS
WITH location AS (
  SELECT * FROM source_location QUALIFY row_number() OVER (PARTITION BY generation, iid ORDER BY id) = 1
),
mention AS (
  SELECT packet, generation, source_location_iid AS iid, 'source.' AS prefix
  FROM track_event
  WHERE source_location_iid IS NOT NULL
  UNION ALL
  SELECT task.packet, event.generation, posted_from_iid, 'task.posted_from.'
  FROM task
  JOIN track_event AS event ON event.packet = task.packet
  UNION ALL
  SELECT log.packet, event.generation, log.source_location_iid, 'track_event.log_message.'
  FROM log_message AS log
  JOIN track_event AS event ON event.packet = log.packet
)
SELECT
  mention.packet, 0 AS place,
  prefix || unnest(['file_name', 'function_name', 'line_number']) AS key,
  unnest([replace(coalesce(file_name, ''), '\', '/'), coalesce(function_name, ''), NULL]) AS string_value,
  unnest([NULL, NULL, coalesce(line_number, 0)]) AS int_value,
  unnest(['string', 'string', 'uint']) AS value_type
FROM mention
JOIN location USING (generation, iid);

-- when: log_message
CREATE VIEW event_arg__log AS
SELECT log.packet, 0 AS place, 'track_event.log_message.message' AS key, body.text AS string_value
FROM log_message AS log
JOIN track_event AS event ON event.packet = log.packet
JOIN other_text AS body ON body.generation = event.generation AND body.tag = 20 AND body.iid = log.body_iid;

CREATE VIEW typed_event_field AS
SELECT * FROM unread WHERE tag = 2;

-- native: join, paths
CREATE TABLE typed_path AS
SELECT
  node.packet, node.parent, node.int_value, node.real_value, node.string_value,
  field.name, field.value_type, field.is_message, field.type_name, field.is_root, field.is_repeated
FROM typed_node AS node
LEFT JOIN typed_field AS field ON field.tag = node.tag;

-- when: typed_event_field, track_event.gpu_correlation, track_event.gpu_api, active_process
CREATE VIEW event_arg__typed AS
SELECT
  packet, 10 + least(place, 400000) AS place, key, real_value,
  CASE WHEN enum.name IS NULL THEN int_value END AS int_value,
  coalesce(enum.name, string_value) AS string_value, value_type
FROM typed_path AS node
LEFT JOIN typed_enum AS enum ON enum.type_name = node.type_name AND enum.number = node.int_value
WHERE is_message = 0;

-- when: track_event
CREATE VIEW arg__event AS
SELECT
  'slice' AS owner, nested.slice_id AS owner_id, packet * 1000000 + place AS position, arg.* EXCLUDE (packet, place)
FROM event_arg AS arg
JOIN nested ON nested.id = arg.packet
WHERE nested.kind < 3;

-- For the mix-in `page_anchors`.
CREATE VIEW page_start AS
SELECT nested.slice_id AS id, coalesce(real_value, int_value) AS ms
FROM event_arg AS arg
JOIN nested ON nested.id = arg.packet
WHERE key = 'debug.startTime' AND nested.kind < 3;

CREATE VIEW stats__annotations AS
SELECT * FROM late_count;

CREATE VIEW info_stats__annotations AS
SELECT 'tpext_unread_annotation' AS name, count(*) AS value
FROM annotation
WHERE coalesce(proto_type_name_iid::VARCHAR, proto_type_name) IS NOT NULL;

-- when: typed_event_field
CREATE VIEW info_stats__extensions AS
SELECT 'unknown_extension_fields' AS name, sum(count) AS value FROM typed_unread;
