-- WebGPU names no waits. These follow from its rules.

-- Where work has no GPU time, `last_timed_id` is the last that has, of those that run no later.
CREATE TABLE run_work AS
SELECT
  work.*, timed_work.stage_id,
  last_value(timed_work.stage_id IGNORE NULLS)
    OVER (PARTITION BY work.submit_seq ORDER BY work.position) AS last_timed_id
FROM work
LEFT JOIN timed_work USING (seq)
WHERE work.position IS NOT NULL;

CREATE TABLE resource_use AS
SELECT * FROM (
  SELECT utid, submit, position, stage_id, last_timed_id, seq, unnest(reads) AS resource, false AS is_write
  FROM run_work
  UNION ALL
  SELECT utid, submit, position, stage_id, last_timed_id, seq, unnest(writes), true FROM run_work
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

-- mapAsync is settled by the last submitted work that uses its buffer, and onSubmittedWorkDone by all that its queue
-- was given. So, by a guess, is a map that names no buffer.
CREATE TABLE promise AS
WITH asked AS (
  SELECT seq, event, utid, device, id AS resource, after_submit, ts, ts + dur AS end_ts
  FROM line
  WHERE event IN ('map', 'work_done') AND failed IS NOT true
),
last_user AS (
  SELECT utid, resource, submit, arg_max_null(last_timed_id, position) AS stage_id, arg_max(seq, position) AS work_seq
  FROM resource_use
  GROUP BY ALL
),
last_work AS (
  SELECT work.utid, handover.device, work.submit, arg_max_null(last_timed_id, position) AS stage_id
  FROM run_work AS work
  JOIN handover ON handover.seq = work.submit_seq
  GROUP BY ALL
)
SELECT
  asked.*, coalesce(last_user.stage_id, CASE WHEN asked.resource IS NULL THEN last_work.stage_id END) AS signal_id,
  last_user.work_seq,
  CASE
    WHEN last_user.submit IS NOT NULL THEN 'last_use_of_buffer'
    WHEN asked.resource IS NULL AND last_work.submit IS NOT NULL THEN 'last_submitted'
  END AS method
FROM asked
ASOF LEFT JOIN last_user
  ON last_user.utid = asked.utid AND last_user.resource = asked.resource AND last_user.submit <= after_submit
ASOF LEFT JOIN last_work
  ON last_work.utid = asked.utid AND last_work.device = asked.device AND last_work.submit <= after_submit;

-- Moments at which a context is known to have run the page's code.
CREATE VIEW activity AS
SELECT utid, unnest([ts, CASE WHEN event IN ('pass', 'copy', 'write', 'submit') THEN ts + dur END]) AS ts
FROM line
WHERE event IN (
  'create', 'destroy', 'bind', 'pipeline', 'dispatch', 'pass', 'copy', 'write', 'submit', 'map', 'work_done', 'frame'
)
UNION ALL
SELECT utid, unnest([ts, ts + greatest(dur, 0)]) FROM marked;

-- A page waits for a promise only once it has nothing else to do: from its last call until the promise settles.
-- Promises that settle in one such rest were awaited together, and each takes the part since the one before. They
-- were not awaited at all if the page had already asked for its next frame, or if it made other calls meanwhile and
-- then rested for longer after them than before.
CREATE TABLE host_wait AS
WITH moment AS MATERIALIZED (
  SELECT DISTINCT utid, ts FROM activity WHERE ts IS NOT NULL
),
-- For each animation frame, when the page asked for the next.
frame AS (
  SELECT utid, ts, lead(ts - local_ts + _ms_to_ns(requested)) OVER (PARTITION BY utid ORDER BY ts) AS next_asked_ts
  FROM line
  WHERE event = 'frame'
),
resting AS (
  SELECT promise.*, greatest(earlier.ts, promise.ts) AS rest_ts, later.ts AS next_ts
  FROM promise
  ASOF LEFT JOIN moment AS earlier ON earlier.utid = promise.utid AND earlier.ts < promise.end_ts
  ASOF LEFT JOIN moment AS later ON later.utid = promise.utid AND later.ts >= promise.end_ts
  ASOF LEFT JOIN frame ON frame.utid = promise.utid AND frame.ts <= promise.ts
  WHERE coalesce(next_asked_ts >= promise.end_ts, true)
)
SELECT
  *, greatest(rest_ts, lag(end_ts) OVER (PARTITION BY utid ORDER BY end_ts, seq)) AS wait_ts,
  CASE WHEN wait_ts = ts THEN seq ELSE _extra_id(seq, 1) END AS id
FROM (
  SELECT * FROM resting
  WINDOW rest AS (PARTITION BY utid, rest_ts)
  QUALIFY bool_or(rest_ts = ts) OVER rest
    OR coalesce(next_ts - max(end_ts) OVER rest <= max(end_ts) OVER rest - rest_ts, true)
);

CREATE VIEW wait__host AS
SELECT
  signal_id, id AS wait_id, nullif(seq, id) AS via_id, event AS primitive, 'gpu_to_host' AS direction,
  wait_ts AS host_ts, end_ts - wait_ts AS host_dur, method,
  CASE WHEN event = 'map' AND resource IS NULL THEN 'guessed' ELSE 'derived' END AS evidence
FROM host_wait
WHERE method IS NOT NULL;
