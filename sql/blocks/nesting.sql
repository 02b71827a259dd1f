-- Stages that nest. A driver may record a pass, and inside it the pass's parts, on one hardware queue.

CREATE TABLE _hardware_queue AS
SELECT id FROM _queue_kind WHERE kind = 'hardware';

-- when: _hardware_queue
CREATE VIEW _nesting_stage AS
SELECT * FROM _overlapping_stage;

CREATE VIEW _nesting_stage AS
SELECT * FROM _hardware_queue;

-- Only stages of one submit nest. Two that merely overlap each keep their time.
-- native: nest
CREATE TABLE _stage_stack AS
SELECT id, (hash(queue_id, upid, submission_id) >> 1)::BIGINT AS track, ts, 2 AS kind, dur, -dur AS tie
FROM gpu_render_stage
WHERE dur > 0 AND queue_id IN (SELECT id FROM _hardware_queue);

-- For each stage with others inside it: their number and time.
-- when: _nesting_stage
CREATE VIEW _stage_parts AS
SELECT parent_id AS id, count(*) AS parts, sum(dur)::BIGINT AS parts_dur
FROM _stage_stack
WHERE parent_id IS NOT NULL
GROUP BY parent_id;

CREATE VIEW _stage_parts AS
SELECT 0::BIGINT AS id, 0::BIGINT AS parts, 0::BIGINT AS parts_dur WHERE false;
