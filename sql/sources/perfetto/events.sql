-- Track events, from packets to nested slices. legacy.sql adds Chrome's older forms.

-- when: track_event.timestamp_delta_us, track_event.timestamp_absolute_us
CREATE VIEW timed_event AS
SELECT track_event.* REPLACE (CASE WHEN own.packet IS NULL THEN track_event.ts ELSE own.ts END AS ts)
FROM track_event
LEFT JOIN microsecond_time AS own ON own.packet = track_event.packet;

CREATE VIEW timed_event AS
SELECT * FROM track_event;

-- Interned categories come first, then inline ones.
-- when: more_category_iid, more_category
CREATE VIEW categorized_event AS
WITH listed AS (
  SELECT packet, 0 AS place, category_iids AS iid, NULL::VARCHAR AS text FROM track_event WHERE category_iids IS NOT NULL
  UNION ALL SELECT packet, 1 + id, value, NULL FROM more_category_iid
  UNION ALL SELECT packet, 1::BIGINT << 32, NULL, categories FROM track_event WHERE categories IS NOT NULL
  UNION ALL SELECT packet, (1::BIGINT << 32) + 1 + id, NULL, value FROM more_category
),
joined AS (
  SELECT listed.packet, string_agg(coalesce(listed.text, interned.text), ',' ORDER BY place) AS text
  FROM listed
  JOIN track_event ON track_event.packet = listed.packet
  LEFT JOIN category_name AS interned ON interned.generation = track_event.generation AND interned.iid = listed.iid
  WHERE listed.packet IN (SELECT packet FROM more_category_iid UNION ALL SELECT packet FROM more_category)
  GROUP BY listed.packet
)
SELECT event.*, joined.text AS all_categories
FROM timed_event AS event
LEFT JOIN joined ON joined.packet = event.packet;

CREATE VIEW categorized_event AS
SELECT *, NULL::VARCHAR AS all_categories FROM timed_event;

CREATE VIEW sequence_state AS
SELECT state.*, defaults.track_uuid AS default_uuid
FROM state
LEFT JOIN defaults ON defaults.packet = state.defaults_packet;

CREATE VIEW event AS
SELECT
  event.* REPLACE (coalesce(interned.text, event.name) AS name),
  coalesce(event.track_uuid, state.default_uuid, 0) AS uuid, state.has_first_packet,
  coalesce(all_categories, CASE
    WHEN category_iids IS NULL THEN categories
    WHEN categories IS NULL THEN coalesce(category.text, 'unknown(' || category_iids || ')')
    ELSE concat_ws(',', category.text, categories)
  END) AS category
FROM categorized_event AS event
LEFT JOIN sequence_state AS state ON state.id = event.state
LEFT JOIN event_name AS interned ON interned.generation = event.generation AND interned.iid = coalesce(event.name_iid, legacy_name_iid)
LEFT JOIN category_name AS category ON category.generation = event.generation AND category.iid = event.category_iids
WHERE _is_time(event.ts);

-- Perfetto has no notion of a framework operator: any slice counts but a GPU call or a mere annotation.
CREATE MACRO _is_operator(gpu_api, category) AS
  gpu_api IS NULL AND coalesce(category NOT IN ('user_annotation', 'python_function'), true);

-- Input for `nest`. Other files add their slices as `mark__*`.
CREATE VIEW mark AS
SELECT
  packet AS id, uuid AS track, ts, (type - 1)::TINYINT AS kind, name, category, gpu_api::INTEGER AS gpu_api,
  _on_machine(machine, render_stage_submission_event_ids) AS submitted_id,
  _is_operator(gpu_api, category) AS is_scope
FROM event
WHERE type IN (1, 2, 3) AND uuid <> 0 AND phase IS NULL;

-- kernel: nest
CREATE TABLE nested AS
SELECT * FROM mark;

CREATE VIEW nested_slice AS
SELECT id, ts, slice_dur AS dur, track, lane, category, name, depth, parent_id FROM nested WHERE depth IS NOT NULL;

-- Events that take more than a uuid and a type to place.
CREATE VIEW unusual_event AS
SELECT event.packet
FROM track_event AS event
LEFT JOIN sequence_state AS state ON state.id = event.state
WHERE phase IS NOT NULL OR coalesce(track_uuid, default_uuid, 0) = 0 OR coalesce(type, 0) NOT BETWEEN 1 AND 4;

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
