-- GPU render stages and their queues. Specifications are interned, or in the older form listed by position.

CREATE MACRO _is_stage(ts, duration) AS ts IS NOT NULL AND _is_duration(coalesce(duration, 0));

CREATE VIEW gpu_spec AS
SELECT
  generation, iid, arg_min_null(name, id) AS name, arg_min_null(description, id) AS description,
  arg_min_null(category, id) AS category
FROM interned_spec
GROUP BY generation, iid;

-- A later list of queues overwrites an earlier one.
CREATE VIEW old_queue AS
SELECT *, row_number() OVER (PARTITION BY packet ORDER BY id) - 1 AS number FROM old_spec WHERE tag = 2;

-- A later list of stages is appended.
CREATE VIEW old_stage AS
SELECT *, row_number() OVER (ORDER BY id) - 1 AS number FROM old_spec WHERE tag = 3 AND name IS NOT NULL;

CREATE VIEW interned_shape AS
SELECT
  sample.shape, sample.packet AS position, coalesce(machine, 0) AS machine, coalesce(gpu_id, 0) AS gpu_id, hw_queue_iid,
  stage_iid, stage_id,
  coalesce(hw_queue_iid, hw_queue_id, 0) AS queue_number, queue.name AS queue_name,
  queue.description AS queue_description,
  coalesce(interned.text, sample.name) AS own_name, stage.name AS stage_name, stage.description AS stage_description,
  stage.category
FROM stage_sample AS sample
LEFT JOIN gpu_spec AS queue ON queue.generation = sample.generation AND queue.iid = sample.hw_queue_iid
LEFT JOIN gpu_spec AS stage ON stage.generation = sample.generation AND stage.iid = sample.stage_iid
LEFT JOIN event_name AS interned ON interned.generation = sample.generation AND interned.iid = sample.name_iid;

-- The older specifications change as the trace goes on, so they split each shape by the lists in force.
-- when: old_spec
-- native: gather
CREATE TABLE stage_event AS
SELECT
  event.* REPLACE (_key((shape, listed.packet, stage.number)) AS shape),
  shape AS sample_shape, listed.packet AS list_packet, stage.number AS listed_stage
FROM render_event AS event
LEFT JOIN old_stage AS stage ON stage.number = coalesce(event.stage_id, 0) AND stage.packet <= event.packet
ASOF LEFT JOIN old_queue AS listed ON listed.number = coalesce(event.hw_queue_id, 0) AND listed.packet <= event.packet;

-- native: join
CREATE TABLE stage_event AS
SELECT event.* FROM render_event AS event;

-- A queue that is used before it is listed takes the first name that it is given.
-- when: old_spec
CREATE VIEW named_shape AS
SELECT shape.* REPLACE (
  split.shape AS shape,
  coalesce(queue_name, queue.name) AS queue_name, coalesce(queue_description, queue.description) AS queue_description,
  coalesce(stage_name, stage.name) AS stage_name, coalesce(stage_description, stage.description) AS stage_description
)
FROM (SELECT DISTINCT shape, sample_shape, list_packet, listed_stage FROM stage_event) AS split
JOIN interned_shape AS shape ON shape.shape = sample_shape
LEFT JOIN (SELECT *, min(packet) OVER (PARTITION BY number) AS first_packet FROM old_queue) AS queue
  ON hw_queue_iid IS NULL AND queue.number = queue_number AND queue.packet = coalesce(list_packet, first_packet)
LEFT JOIN old_stage AS stage ON stage_iid IS NULL AND stage.number = listed_stage;

CREATE VIEW named_shape AS
SELECT * FROM interned_shape;

-- What the stages of one shape share. As in Perfetto, a queue that was never interned is none, and its stages are left
-- out.
-- native: gather
CREATE TABLE stage_shape AS
SELECT
  shape, position, machine, gpu_id, queue_number, queue_description, stage_description, category,
  coalesce(named_shape.queue_name, 'Unknown GPU Queue ' || (queue_number & 4294967295)) AS queue_name,
  coalesce(own_name, stage_name,
    CASE WHEN stage_iid IS NULL THEN 'render stage(' || (coalesce(stage_id, 0)::HUGEINT & 18446744073709551615)
    || ')' END) AS name,
  _stage_kind(category, stage_name) AS kind,
  CASE WHEN hw_queue_iid IS NULL OR named_shape.queue_name IS NOT NULL THEN
    dense_rank() OVER (ORDER BY machine, gpu_id, hw_queue_iid IS NULL, queue_number, named_shape.queue_name) - 1
  END AS queue_id,
  dense_rank() OVER (ORDER BY machine, gpu_id) - 1 AS clock_id
FROM named_shape;

-- Keeps the shapes of packets that only list specifications from making a queue.
CREATE VIEW known_shape AS
SELECT * FROM stage_shape WHERE shape IN (SELECT shape FROM valid_stage);

-- native: join
CREATE TABLE shaped_stage AS
SELECT
  event.packet AS id, event.ts AS raw_ts, event.duration, event.event_id, event.submission_id, event.machine,
  event.shape, shape.name, shape.kind, shape.queue_id, shape.clock_id
FROM stage_event AS event
LEFT JOIN stage_shape AS shape ON shape.shape = event.shape;

CREATE VIEW valid_stage AS
SELECT *, coalesce(duration, 0) AS dur
FROM shaped_stage
WHERE event_id IS NOT NULL AND queue_id IS NOT NULL AND _is_stage(raw_ts, duration);

-- The same with the rest of its packet. A join of the two would hold every stage in memory.
CREATE VIEW render_stage AS
SELECT
  event.packet AS id, event.ts AS raw_ts, coalesce(duration, 0) AS dur, event.* EXCLUDE (name),
  shape.name, shape.queue_id, shape.queue_number, shape.stage_description, shape.category
FROM stage_event AS event
JOIN stage_shape AS shape ON shape.shape = event.shape
WHERE event_id IS NOT NULL AND queue_id IS NOT NULL AND _is_stage(event.ts, duration);

-- when: render_event.event_id
CREATE VIEW stage AS
SELECT id, raw_ts, dur, name, kind, queue_id, clock_id, event_id, submission_id FROM valid_stage;

-- when: render_event.event_id
CREATE VIEW clock AS
SELECT DISTINCT clock_id AS id, 'GPU ' || gpu_id AS domain, 'stated' AS policy FROM stage_shape;

CREATE VIEW graphics_context AS
SELECT generation, iid, arg_min_null(pid, id) AS pid, arg_min_null(api, id) AS api
FROM interned_context
GROUP BY generation, iid;

-- An old context specification counts only for its own packet.
CREATE VIEW stage_pid AS
SELECT event.packet AS id, event.machine, event.context, coalesce(context.pid, context_spec_pid) AS pid, context.api
FROM stage_event AS event
LEFT JOIN graphics_context AS context ON context.generation = event.generation AND context.iid = event.context
WHERE event.event_id IS NOT NULL;

-- when: render_event.event_id
CREATE VIEW seen__stage AS
SELECT min(id) AS position, machine, pid FROM stage_pid WHERE pid IS NOT NULL GROUP BY machine, pid;

-- when: render_event.event_id
CREATE VIEW stage_process AS
SELECT id, upid FROM stage_pid JOIN process_by_pid AS process ON process.pid = _on_machine(machine, stage_pid.pid);

CREATE VIEW stage_process AS
SELECT NULL::BIGINT AS id, NULL::BIGINT AS upid WHERE false;

-- when: render_event.event_id
CREATE VIEW gpu_context AS
SELECT
  context AS context_id, arg_min(pid, id) AS pid,
  ['OPEN_GL', 'VULKAN', 'OPEN_CL', 'CUDA', 'HIP'][arg_min(api, id)] AS api
FROM stage_pid
WHERE context IS NOT NULL AND pid IS NOT NULL
GROUP BY context;

-- when: render_event.event_id
CREATE VIEW queue AS
SELECT * FROM hardware_queue;

CREATE VIEW hardware_queue AS
WITH used AS (
  SELECT DISTINCT shape, machine, generation, context, context_spec_pid
  FROM stage_event
  WHERE event_id IS NOT NULL AND _is_stage(ts, duration)
),
owner AS (
  SELECT queue_id, CASE WHEN min(upid) = max(upid) THEN min(upid) END AS upid
  FROM used
  JOIN stage_shape USING (shape)
  LEFT JOIN graphics_context AS context ON context.generation = used.generation AND context.iid = used.context
  JOIN process_by_pid AS process ON process.pid = _on_machine(used.machine, coalesce(context.pid, context_spec_pid))
  GROUP BY queue_id
)
SELECT queue_id AS id, queue_name AS name, 'hardware' AS kind, gpu_id, gpu.ugpu, owner.upid
FROM (SELECT DISTINCT queue_id, queue_name, gpu_id, machine FROM known_shape) AS shape
JOIN gpu ON gpu.gpu = shape.gpu_id AND gpu.machine_id = shape.machine
LEFT JOIN owner USING (queue_id);

-- Overlapping stages never nest: each takes the first free lane of its queue.
-- native: lanes
CREATE TABLE stage_lane AS
SELECT id, queue_id AS track, raw_ts AS ts, dur, name FROM valid_stage;

-- when: render_event.event_id
CREATE VIEW laned_slice__stage AS
SELECT id, ts, dur, name, lane, 0 AS depth, queue.key AS track
FROM stage_lane
JOIN (SELECT DISTINCT queue_id, _key(('queue', queue_id)) AS key FROM known_shape) AS queue
  ON queue.queue_id = stage_lane.track;

-- when: render_event.event_id
CREATE VIEW track_def__queue AS
SELECT
  _key(('queue', queue_id)) AS key, key AS group_key, 'gpu_render_stage' AS type, queue_name AS name, gpu_id,
  machine AS machine_id,
  arg_min(queue_description, position) AS description, min(position) AS position
FROM known_shape
GROUP BY queue_id, queue_name, gpu_id, machine;

-- when: render_event.event_id
CREATE VIEW gpu_seen__stage AS
SELECT machine, gpu_id, position FROM known_shape;

-- when: render_event
CREATE VIEW stats__stages AS
SELECT
  CASE
    WHEN event_id IS NULL THEN 'tpext_stage_without_id'
    WHEN queue_id IS NULL THEN 'tpext_stage_queue_unknown'
    ELSE 'tpext_time_out_of_range'
  END AS name,
  count(*) AS value
FROM shaped_stage
WHERE CASE WHEN event_id IS NULL THEN duration IS NOT NULL ELSE queue_id IS NULL OR NOT _is_stage(raw_ts, duration) END
GROUP BY 1;
