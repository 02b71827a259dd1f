-- GPU render stages and their queues. Specifications are interned, or in the older form listed by position.

CREATE MACRO _is_stage(ts, duration) AS coalesce(_is_time(ts) AND coalesce(duration, 0) BETWEEN 0 AND 1000000000000000000, false);

CREATE MACRO _stage_kind(category, name) AS CASE
  WHEN category = 2 THEN 'compute'
  WHEN category = 1 THEN 'render'
  WHEN regexp_matches(name, '(?i)copy|cpy|blit|transfer') THEN 'copy'
  WHEN regexp_matches(name, '(?i)memset|fill|clear') THEN 'fill'
  WHEN regexp_matches(name, '(?i)compute|kernel|dispatch') THEN 'compute'
  WHEN regexp_matches(name, '(?i)render|vertex|fragment|binning|draw|surface') THEN 'render'
  ELSE 'other'
END;

CREATE VIEW gpu_spec AS
SELECT generation, iid, arg_min_null(name, id) AS name, arg_min_null(description, id) AS description, arg_min_null(category, id) AS category
FROM interned_spec
GROUP BY generation, iid;

-- A later list of queues overwrites an earlier one.
CREATE VIEW old_queue AS
SELECT *, row_number() OVER (PARTITION BY packet ORDER BY id) - 1 AS number FROM old_spec WHERE tag = 2;

-- A later list of stages is appended.
CREATE VIEW old_stage AS
SELECT *, row_number() OVER (ORDER BY id) - 1 AS number FROM old_spec WHERE tag = 3 AND name IS NOT NULL;

-- `shape` stands for all that decides a stage's queue and kind. There are few, so they are worked out once each.
-- when: old_spec
CREATE VIEW stage_event AS
SELECT
  event.*, listed.packet AS list_packet, stage.number AS listed_stage,
  hash(event.generation, gpu_id, hw_queue_iid, hw_queue_id, stage_iid, stage_id, listed.packet, stage.number) AS shape
FROM render_event AS event
LEFT JOIN old_stage AS stage ON stage.number = coalesce(event.stage_id, 0) AND stage.packet <= event.packet
ASOF LEFT JOIN old_queue AS listed ON listed.number = coalesce(event.hw_queue_id, 0) AND listed.packet <= event.packet
WHERE event_id IS NOT NULL AND _is_stage(ts, duration);

CREATE VIEW stage_event AS
SELECT *, NULL::BIGINT AS list_packet, NULL::BIGINT AS listed_stage, hash(generation, gpu_id, hw_queue_iid, hw_queue_id, stage_iid, stage_id) AS shape
FROM render_event
WHERE event_id IS NOT NULL AND _is_stage(ts, duration);

CREATE VIEW interned_shape AS
SELECT
  shape.*, queue.name AS queue_name, queue.description AS queue_description,
  stage.name AS stage_name, stage.description AS stage_description, stage.category
FROM (
  SELECT
    shape, generation, coalesce(machine, 0) AS machine, coalesce(gpu_id, 0) AS gpu_id, hw_queue_iid, stage_iid, stage_id, list_packet, listed_stage,
    coalesce(hw_queue_iid, hw_queue_id, 0) AS queue_number, min(packet) AS position, count(*) AS stages
  FROM stage_event
  GROUP BY ALL
) AS shape
LEFT JOIN gpu_spec AS queue ON queue.generation = shape.generation AND queue.iid = shape.hw_queue_iid
LEFT JOIN gpu_spec AS stage ON stage.generation = shape.generation AND stage.iid = shape.stage_iid;

-- A queue that is used before it is listed takes the first name that it is given.
-- when: old_spec
CREATE VIEW named_shape AS
SELECT shape.* REPLACE (
  coalesce(queue_name, queue.name) AS queue_name, coalesce(queue_description, queue.description) AS queue_description,
  coalesce(stage_name, stage.name) AS stage_name, coalesce(stage_description, stage.description) AS stage_description
)
FROM interned_shape AS shape
LEFT JOIN (SELECT *, min(packet) OVER (PARTITION BY number) AS first_packet FROM old_queue) AS queue
  ON hw_queue_iid IS NULL AND queue.number = queue_number AND queue.packet = coalesce(list_packet, first_packet)
LEFT JOIN old_stage AS stage ON stage_iid IS NULL AND stage.number = listed_stage;

CREATE VIEW named_shape AS
SELECT * FROM interned_shape;

CREATE TABLE stage_shape AS
SELECT
  * REPLACE (
    coalesce(queue_name, 'Unknown GPU Queue ' || (queue_number & 4294967295)) AS queue_name,
    coalesce(stage_name, CASE WHEN stage_iid IS NULL THEN 'render stage(' || _unsigned_text(coalesce(stage_id, 0)) || ')' END) AS stage_name
  ),
  hw_queue_iid IS NOT NULL AND named_shape.queue_name IS NULL AS is_queue_lost,
  _stage_kind(category, named_shape.stage_name) AS kind,
  dense_rank() OVER (ORDER BY machine, gpu_id, hw_queue_iid IS NULL, queue_number, named_shape.queue_name) - 1 AS queue_id,
  dense_rank() OVER (ORDER BY machine, gpu_id) - 1 AS clock_id
FROM named_shape;

-- As in Perfetto, a stage is left out if its queue was never interned.
CREATE VIEW known_shape AS
SELECT * FROM stage_shape WHERE NOT is_queue_lost;

-- when: render_event.name_iid
CREATE VIEW named_stage AS
SELECT event.* REPLACE (coalesce(interned.text, event.name) AS name)
FROM stage_event AS event
LEFT JOIN event_name AS interned ON interned.generation = event.generation AND interned.iid = event.name_iid;

CREATE VIEW named_stage AS
SELECT * FROM stage_event;

CREATE VIEW render_stage AS
SELECT
  event.* EXCLUDE (name, gpu_id), event.packet AS id, event.ts AS raw_ts, coalesce(duration, 0) AS dur,
  coalesce(event.name, shape.stage_name) AS name,
  shape.kind, shape.queue_id, shape.clock_id, shape.queue_number, shape.stage_description, shape.category
FROM named_stage AS event
JOIN known_shape AS shape ON shape.shape = event.shape;

-- when: render_event.event_id
CREATE VIEW stage AS
SELECT id, raw_ts, dur, name, kind, queue_id, clock_id, event_id, submission_id FROM render_stage;

-- when: render_event.event_id
CREATE VIEW clock AS
SELECT DISTINCT clock_id AS id, 'GPU ' || gpu_id AS domain, 'stated' AS policy FROM known_shape;

CREATE VIEW graphics_context AS
SELECT generation, iid, arg_min_null(pid, id) AS pid, arg_min_null(api, id) AS api FROM interned_context GROUP BY generation, iid;

-- An old context specification counts only for its own packet.
CREATE VIEW stage_pid AS
SELECT event.packet AS id, event.machine, event.context, coalesce(context.pid, context_spec_pid) AS pid, context.api
FROM stage_event AS event
LEFT JOIN graphics_context AS context ON context.generation = event.generation AND context.iid = event.context;

-- when: render_event.event_id
CREATE VIEW seen__stage AS
SELECT min(id) AS position, machine, pid FROM stage_pid WHERE pid IS NOT NULL GROUP BY machine, pid;

-- when: render_event.event_id
CREATE VIEW stage_process AS
SELECT id, upid FROM stage_pid JOIN process_by_pid AS process ON process.pid = _on_machine(machine, stage_pid.pid);

-- when: render_event.event_id
CREATE VIEW gpu_context AS
SELECT context AS context_id, arg_min(pid, id) AS pid, ['OPEN_GL', 'VULKAN', 'OPEN_CL', 'CUDA', 'HIP'][arg_min(api, id)] AS api
FROM stage_pid
WHERE context IS NOT NULL AND pid IS NOT NULL
GROUP BY context;

-- when: render_event.event_id
CREATE VIEW queue AS
WITH owner AS (
  SELECT queue_id, CASE WHEN min(upid) = max(upid) THEN min(upid) END AS upid FROM render_stage JOIN stage_process USING (id) GROUP BY queue_id
)
SELECT DISTINCT queue_id AS id, queue_name AS name, 'hardware' AS kind, gpu_id, gpu.ugpu, owner.upid
FROM known_shape AS shape
JOIN gpu ON gpu.gpu = shape.gpu_id AND gpu.machine_id = shape.machine
LEFT JOIN owner USING (queue_id);

-- Overlapping stages never nest: each takes the first free lane of its queue.
-- kernel: lanes
CREATE TABLE stage_lane AS
SELECT id, queue_id AS track, raw_ts AS ts, dur, name FROM render_stage;

-- when: render_event.event_id
CREATE VIEW laned_slice__stage AS
SELECT id, ts, dur, name, lane, 0 AS depth, queue.key AS track
FROM stage_lane
JOIN (SELECT DISTINCT queue_id, _key(('queue', queue_id)) AS key FROM stage_shape) AS queue ON queue.queue_id = stage_lane.track;

-- when: render_event.event_id
CREATE VIEW track_def__queue AS
SELECT
  _key(('queue', queue_id)) AS key, key AS group_key, 'gpu_render_stage' AS type, queue_name AS name, gpu_id, machine AS machine_id,
  arg_min(queue_description, position) AS description, min(position) AS position
FROM stage_shape
GROUP BY queue_id, queue_name, gpu_id, machine;

-- when: render_event.event_id
CREATE VIEW gpu_seen__stage AS
SELECT machine, gpu_id, position FROM stage_shape;

-- when: render_event.event_id
CREATE VIEW stats__stages AS
SELECT 'tpext_stage_queue_unknown' AS name, sum(stages) AS value FROM stage_shape WHERE is_queue_lost;
