-- WebGPU names no waits. These follow from its rules.

-- Work runs in order of submit, and within a command buffer in order of encoding.
CREATE TABLE resource_use AS
WITH ordered AS (
  SELECT work.*, timed_work.stage_id, row_number() OVER (ORDER BY work.submit_seq, work.id) AS position
  FROM work
  LEFT JOIN timed_work USING (seq)
  WHERE work.submit_seq IS NOT NULL
)
SELECT * FROM (
  SELECT utid, submit, position, stage_id, unnest(reads) AS resource, false AS is_write FROM ordered
  UNION ALL
  SELECT utid, submit, position, stage_id, unnest(writes), true FROM ordered
)
WHERE resource IS NOT NULL;

-- Work that uses a buffer or texture waits for the last work that wrote it.
CREATE VIEW wait__barrier AS
WITH after_write AS (
  SELECT stage_id, max((position, stage_id)) FILTER (is_write) OVER (
    PARTITION BY utid, resource ORDER BY position RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
  ) AS writer
  FROM resource_use
)
SELECT DISTINCT
  writer[2] AS signal_id, stage_id AS wait_id, 'barrier' AS primitive, 'gpu_to_gpu' AS direction,
  'written_then_used' AS method, 'derived' AS evidence
FROM after_write
WHERE writer IS NOT NULL AND stage_id IS NOT NULL;

CREATE VIEW host_wait AS
SELECT seq, event, utid, device, id AS resource, after_submit, ts, dur
FROM line
WHERE event IN ('map', 'work_done') AND failed IS NOT true;

-- mapAsync waits for the last submitted work that uses its buffer.
CREATE VIEW wait__map AS
WITH last_user AS (
  SELECT utid, resource, submit, arg_max_null(stage_id, position) AS stage_id FROM resource_use GROUP BY ALL
)
SELECT
  last_user.stage_id AS signal_id, seq AS wait_id, 'map' AS primitive, 'gpu_to_host' AS direction,
  ts AS host_ts, dur AS host_dur, 'last_use_of_buffer' AS method, 'derived' AS evidence
FROM host_wait
ASOF JOIN last_user
  ON last_user.utid = host_wait.utid AND last_user.resource = host_wait.resource AND last_user.submit <= after_submit
WHERE event = 'map';

-- onSubmittedWorkDone waits for all that its queue was given. So, by a guess, does a map that names no buffer.
CREATE VIEW wait__queue AS
WITH last_work AS (
  SELECT work.utid, handover.device, work.submit, arg_max_null(stage_id, work.id) AS stage_id
  FROM work
  JOIN handover ON handover.seq = work.submit_seq
  LEFT JOIN timed_work ON timed_work.seq = work.seq
  GROUP BY ALL
)
SELECT
  last_work.stage_id AS signal_id, seq AS wait_id, event AS primitive, 'gpu_to_host' AS direction,
  ts AS host_ts, dur AS host_dur, 'last_submitted' AS method,
  CASE event WHEN 'map' THEN 'guessed' ELSE 'derived' END AS evidence
FROM host_wait
ASOF JOIN last_work
  ON last_work.utid = host_wait.utid AND last_work.device = host_wait.device AND last_work.submit <= after_submit
WHERE resource IS NULL;
