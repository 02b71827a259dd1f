-- Track events, from packets to nested slices. legacy.sql adds Chrome's older forms.

-- when: track_event.timestamp_delta_us, track_event.timestamp_absolute_us
CREATE VIEW timed_event AS
SELECT track_event.* REPLACE (CASE WHEN own.packet IS NULL THEN track_event.ts ELSE own.ts END AS ts)
FROM track_event
LEFT JOIN microsecond_time AS own ON own.packet = track_event.packet;

CREATE VIEW timed_event AS
SELECT * FROM track_event;

-- What the events of one shape share. `kind` is for `nest`, and is set if a uuid and a type are enough to place them.
-- native: gather
CREATE TABLE event_shape AS
WITH resolved AS (
  SELECT
    event.shape, event.type, event.phase, event.gpu_api, state.has_first_packet,
    coalesce(event.track_uuid, defaults.track_uuid, 0) AS uuid,
    coalesce(interned.text, event.name) AS name,
    CASE
      WHEN category_iids IS NULL THEN categories
      WHEN categories IS NULL THEN coalesce(category.text, 'unknown(' || category_iids || ')')
      ELSE concat_ws(',', category.text, categories)
    END AS category, category_list.text AS all_categories
  FROM event_sample AS event
  JOIN state ON state.id = event.state
  LEFT JOIN defaults ON defaults.packet = state.defaults_packet
  LEFT JOIN event_name AS interned
    ON interned.generation = event.generation AND interned.iid = coalesce(name_iid, legacy_name_iid)
  LEFT JOIN category_name AS category ON category.generation = event.generation AND category.iid = category_iids
  LEFT JOIN category_list ON category_list.shape = event.shape
)
SELECT
  shape, uuid, name, coalesce(all_categories, category) AS category, has_first_packet,
  -- Perfetto has no notion of a framework operator: any slice counts but a GPU call or a mere annotation.
  gpu_api IS NULL AND coalesce(resolved.category NOT IN ('user_annotation', 'tx', 'python_function'), true) AS is_scope,
  CASE WHEN phase IS NULL AND uuid <> 0 AND type BETWEEN 1 AND 3 THEN type - 1 END AS kind,
  CASE WHEN phase IS NOT NULL OR uuid = 0 OR coalesce(type, 0) NOT BETWEEN 1 AND 4 THEN true END AS is_unusual
FROM resolved;

-- Interned categories come first, then inline ones.
-- when: more_category_iid, more_category
CREATE VIEW category_list AS
WITH listed AS (
  SELECT packet, 0 AS place, category_iids AS iid, NULL::VARCHAR AS text
  FROM event_sample
  WHERE category_iids IS NOT NULL
  UNION ALL SELECT packet, 1 + id, value, NULL FROM more_category_iid
  UNION ALL SELECT packet, 1::BIGINT << 32, NULL, categories FROM event_sample WHERE categories IS NOT NULL
  UNION ALL SELECT packet, (1::BIGINT << 32) + 1 + id, NULL, value FROM more_category
)
SELECT event.shape, string_agg(coalesce(listed.text, interned.text), ',' ORDER BY place) AS text
FROM listed
JOIN event_sample AS event ON event.packet = listed.packet
LEFT JOIN category_name AS interned ON interned.generation = event.generation AND interned.iid = listed.iid
WHERE coalesce(event.more_category_iid, event.more_category) IS NOT NULL
GROUP BY event.shape;

CREATE VIEW category_list AS
SELECT NULL::BIGINT AS shape, NULL::VARCHAR AS text WHERE false;

CREATE VIEW event AS
SELECT event.* EXCLUDE (name, shape), shape.*
FROM timed_event AS event
JOIN event_shape AS shape ON shape.shape = event.shape
WHERE event.ts IS NOT NULL;

CREATE VIEW unusual_event AS
SELECT * FROM event WHERE is_unusual = 1;

-- Input for `nest`. Other files add their slices as `mark__*`.
CREATE VIEW mark AS
SELECT
  packet AS id, uuid AS track, ts, kind, name, category, is_scope, gpu_api, machine,
  render_stage_submission_event_ids AS submitted_id
FROM event
WHERE kind IS NOT NULL;

-- when: mark__*, track_event.timestamp_delta_us, track_event.timestamp_absolute_us
-- native: nest
CREATE TABLE nested AS
SELECT * FROM mark;

-- The same, where the events as they were decoded are all there is.
-- native: join, nest
CREATE TABLE nested AS
SELECT
  event.packet AS id, shape.uuid AS track, event.ts, shape.kind, shape.name, shape.category, shape.is_scope,
  event.gpu_api,
  event.machine, event.render_stage_submission_event_ids AS submitted_id
FROM track_event AS event
LEFT JOIN event_shape AS shape ON shape.shape = event.shape;

CREATE VIEW nested_slice AS
SELECT id, ts, slice_dur AS dur, track, lane, category, name, depth, parent_id FROM nested WHERE depth IS NOT NULL;

CREATE VIEW flow_mark AS
SELECT
  flow_id.value AS key, flow_id.value AS trace_id,
  CASE WHEN flow_id.tag IN (36, 47) THEN 'chain' ELSE 'terminate' END AS role,
  nested.ts,
  row_number() OVER (ORDER BY flow_id.packet, flow_id.tag IN (42, 48), flow_id.id) AS position,
  slice.id AS slice_id, slice.ts AS slice_ts, NULL::VARCHAR AS name, NULL::VARCHAR AS category
FROM flow_id
JOIN nested ON nested.id = flow_id.packet
JOIN nested_slice AS slice ON slice.id = nested.slice_id
-- The old fields (36 and 42) count only where the new ones (47 and 48) are absent.
QUALIFY flow_id.tag = max(flow_id.tag) OVER (PARTITION BY flow_id.packet, flow_id.tag IN (42, 48));
