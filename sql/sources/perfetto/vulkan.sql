-- Vulkan queue submits, which carry the stages with their submission id, and GPU log messages.

-- A packet holds one submit. Of several, the last counts, as in any protobuf message.
CREATE VIEW queue_submit AS
SELECT *, packet AS slice_id, coalesce(duration_ns, 0) AS dur
FROM vulkan_submit
QUALIFY id = max(id) OVER (PARTITION BY packet) AND _is_stage(ts, duration_ns);

-- All submits share one track, so those that overlap get a lane rather than being dropped.
-- when: vulkan_submit
CREATE VIEW mark__vulkan AS
SELECT slice_id AS id, _key('vulkan') AS track, ts, dur, 2::TINYINT AS kind, 'vkQueueSubmit' AS name, true AS spill
FROM queue_submit;

-- when: vulkan_submit
CREATE VIEW track_def__vulkan AS
SELECT _key('vulkan') AS key, 'Vulkan Events' AS name, 'vulkan_events' AS type, min(packet) AS position
FROM vulkan_submit;

-- when: vulkan_submit
CREATE VIEW seen__vulkan AS
SELECT min(packet) AS position, machine, pid, tid FROM vulkan_submit GROUP BY machine, pid, tid;

-- when: vulkan_submit
CREATE VIEW launch__vulkan AS
SELECT slice_id AS id, ts, dur, 'vkQueueSubmit' AS name, 'vulkan' AS api FROM queue_submit;

-- when: vulkan_submit
CREATE VIEW launch_thread__vulkan AS
SELECT slice_id AS id, utid
FROM queue_submit
JOIN thread_by_tid AS thread ON thread.tid = _on_machine(machine, queue_submit.tid);

-- Submission ids count within a process. Mesa's submits name none, so there it is the process that wrote the packet.
-- Where a stage or the submits have neither, the stage takes the id's only submit, if it has just one.
CREATE TABLE carried_stage AS
WITH stage AS (
  SELECT
    id, _on_machine(render_stage.machine, submission_id) AS submission_id, queue_id, nullif(stage_pid.pid, 0) AS pid,
    trusted_pid
  FROM render_stage
  JOIN stage_pid USING (id)
  WHERE submission_id IS NOT NULL
),
scoped AS (
  SELECT
    slice_id, _on_machine(machine, submission_id) AS submission_id,
    unnest(['any', CASE WHEN pid <> 0 THEN 'pid' WHEN trusted_pid IS NOT NULL THEN 'writer' ELSE 'none' END]) AS scope,
    unnest([0, coalesce(nullif(pid, 0), trusted_pid, 0)]) AS owner
  FROM queue_submit
  -- Other drivers write 0 for none.
  WHERE queue_submit.submission_id <> 0 OR pid IS NULL
),
candidate AS (
  SELECT submission_id, scope, owner, min(slice_id) AS submit_id, count(*) AS submits FROM scoped GROUP BY ALL
),
tried AS (
  SELECT
    id, submission_id, queue_id, unnest(range(4)) AS rank, unnest(['pid', 'writer', 'none', 'any']) AS scope,
    unnest([pid, coalesce(trusted_pid, pid), 0, CASE WHEN pid IS NULL THEN 0 END]) AS owner
  FROM stage
)
SELECT id AS stage_id, queue_id, arg_min_null(CASE submits WHEN 1 THEN submit_id END, rank) AS submit_id
FROM tried
JOIN candidate USING (submission_id, scope, owner)
GROUP BY id, queue_id;

-- when: vulkan_submit
CREATE VIEW submit AS
SELECT slice_id AS id, ts, dur, queue_id
FROM queue_submit
LEFT JOIN (SELECT submit_id, min(queue_id) AS queue_id FROM carried_stage GROUP BY submit_id) ON submit_id = slice_id;

-- A submit is its stages' primary launch, unless a track event claims them.
CREATE VIEW link_with_submit AS
SELECT stated_link.*, submit_id FROM stated_link LEFT JOIN carried_stage USING (stage_id)
UNION ALL BY NAME
SELECT
  submit_id AS launch_id, stage_id, submit_id, 'submission_id' AS method, 'stated' AS evidence,
  stage_id NOT IN (SELECT stage_id FROM stated_link) AS is_primary
FROM carried_stage
WHERE submit_id IS NOT NULL;

-- when: vulkan_submit
CREATE VIEW stats__submits AS
SELECT 'tpext_link_ambiguous' AS name, count(*) AS value FROM carried_stage WHERE submit_id IS NULL
UNION ALL
SELECT 'tpext_time_out_of_range', count(*) FROM vulkan_submit WHERE NOT _is_stage(ts, duration_ns)
UNION ALL
SELECT 'tpext_packet_malformed', count(*) - count(DISTINCT packet) FROM vulkan_submit;

-- when: vulkan_submit
CREATE VIEW gpu_slice__vulkan AS
SELECT slice_id AS id, submission_id, command_buffer
FROM queue_submit
LEFT JOIN (SELECT packet,
  arg_min(value, id) AS command_buffer FROM vulkan_command_buffer GROUP BY packet) USING (packet);

-- when: vulkan_submit
CREATE VIEW arg__vulkan AS
SELECT
  'slice' AS owner, slice_id AS owner_id, unnest([0, 1, 2]) AS position, unnest(['pid', 'tid', 'submission_id']) AS key,
  unnest([pid, tid, submission_id]) AS int_value
FROM queue_submit
UNION ALL
SELECT 'slice', packet, 3, 'command_buffer', arg_min(value, id) FROM vulkan_command_buffer GROUP BY packet
UNION ALL
SELECT 'slice', packet, 4 + id, 'command_buffers[' || (id - min(id) OVER (PARTITION BY packet)) || ']', value
FROM vulkan_command_buffer;

-- when: gpu_log
CREATE VIEW mark__log AS
SELECT
  packet AS id, _key('gpu log') AS track, ts, 2::TINYINT AS kind,
  coalesce(MAP {0: 'UNSPECIFIED', 1: 'VERBOSE', 2: 'DEBUG', 3: 'INFO', 4: 'WARNING', 5: 'ERROR'}[coalesce(severity, 0)],
    'UNKNOWN_SEVERITY') AS name
FROM (SELECT * REPLACE (coalesce(ts, max(ts) OVER (ORDER BY packet), 0) AS ts) FROM gpu_log)
WHERE _is_time(ts);

-- when: gpu_log
CREATE VIEW track_def__log AS
SELECT _key('gpu log') AS key, 'GPU Log' AS name, 'gpu_log' AS type, min(packet) AS position FROM gpu_log;

-- when: gpu_log
CREATE VIEW arg__log AS
SELECT
  'slice' AS owner, packet AS owner_id, unnest([0, 1]) AS position, unnest(['tag', 'message']) AS key,
  unnest([log_tag, log_message]) AS string_value
FROM gpu_log;
