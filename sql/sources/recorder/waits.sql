-- WebGPU names no waits. These follow from its rules.

-- Where work has no GPU time, `last_timed_id` is the last that has, of those that run no later.
-- native: gather
CREATE TABLE run_work AS
WITH untimed AS MATERIALIZED (
  SELECT * FROM work ANTI JOIN measured_work USING (seq) WHERE position IS NOT NULL
)
SELECT seq, utid, submit, submit_seq, position, stage_id, stage_id AS last_timed_id FROM measured_work
UNION ALL
SELECT untimed.seq, untimed.utid, untimed.submit, untimed.submit_seq, untimed.position, NULL, earlier.stage_id
FROM untimed
ASOF LEFT JOIN (SELECT * FROM measured_work SEMI JOIN untimed USING (submit_seq)) AS earlier
  ON earlier.submit_seq = untimed.submit_seq AND earlier.position < untimed.position;

-- native: gather
CREATE TABLE resource_use AS
WITH used AS (
  SELECT
    seq, CASE event WHEN 'pass' THEN _ids(reads) ELSE [src] END AS reads,
    CASE event WHEN 'pass' THEN _ids(writes) ELSE [dst] END AS writes
  FROM member
  WHERE event IN ('pass', 'copy')
)
SELECT * FROM (
  SELECT
    utid, seq, position, stage_id, unnest(list_concat(reads, writes)) AS resource,
    generate_subscripts(list_concat(reads, writes), 1) > coalesce(len(reads), 0) AS is_write
  FROM run_work
  JOIN used USING (seq)
)
WHERE resource IS NOT NULL;

-- Work that uses a buffer or texture waits for the last work that wrote it.
-- native: gather
CREATE TABLE barrier AS
WITH write AS NOT MATERIALIZED (SELECT * FROM resource_use WHERE is_write = 1)
SELECT DISTINCT write.stage_id AS signal_id, used.stage_id AS wait_id
FROM (SELECT * FROM resource_use SEMI JOIN write USING (utid, resource) WHERE stage_id IS NOT NULL) AS used
ASOF JOIN write ON write.utid = used.utid AND write.resource = used.resource AND write.position < used.position;

CREATE VIEW wait__barrier AS
SELECT
  signal_id, wait_id, 'barrier' AS primitive, 'gpu_to_gpu' AS direction, 'written_then_used' AS method,
  'derived' AS evidence
FROM barrier;

-- mapAsync is settled by the whole of the last submit that uses its buffer, and onSubmittedWorkDone by all that its
-- queue was given. So, by a guess, is a map that names no buffer.
CREATE TABLE promise AS
WITH asked AS MATERIALIZED (
  SELECT seq, event, utid, coalesce(device, 1) AS device, id AS resource, after_submit, ts, ts + dur AS end_ts
  FROM line
  WHERE event IN ('map', 'work_done') AND failed IS NULL
),
last_user AS (
  SELECT utid, resource, submit, submit_seq, arg_max(seq, position) AS work_seq
  FROM (SELECT seq, resource FROM resource_use SEMI JOIN asked USING (utid, resource)) AS used
  JOIN run_work USING (seq)
  GROUP BY ALL
),
last_work AS MATERIALIZED (
  SELECT work.utid, handover.device, work.submit, submit_seq, arg_max_null(last_timed_id, position) AS stage_id
  FROM run_work AS work
  JOIN handover ON handover.seq = work.submit_seq
  WHERE work.utid IN (SELECT utid FROM asked)
  GROUP BY ALL
)
SELECT
  asked.*, coalesce(using_submit.stage_id, CASE WHEN asked.resource IS NULL THEN last_work.stage_id END) AS signal_id,
  last_user.work_seq,
  CASE
    WHEN last_user.submit IS NOT NULL THEN 'last_use_of_buffer'
    WHEN asked.resource IS NULL AND last_work.submit IS NOT NULL THEN 'last_submitted'
  END AS method
FROM asked
ASOF LEFT JOIN last_user
  ON last_user.utid = asked.utid AND last_user.resource = asked.resource AND last_user.submit <= after_submit
LEFT JOIN last_work AS using_submit ON using_submit.submit_seq = last_user.submit_seq
ASOF LEFT JOIN last_work
  ON last_work.utid = asked.utid AND last_work.device = asked.device AND last_work.submit <= after_submit;

-- Moments at which a context is known to have run the page's code.
CREATE VIEW activity AS
SELECT utid, ts + dur AS ts FROM line WHERE event IN ('pass', 'copy', 'write', 'submit')
UNION ALL
SELECT utid, ts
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
-- For each animation frame, when the page asked for the next.
WITH frame AS (
  SELECT utid, ts, lead(ts + _length(local_ts, requested_ts)) OVER (PARTITION BY utid ORDER BY ts) AS next_asked_ts
  FROM line
  WHERE event = 'frame'
),
awaited AS MATERIALIZED (
  SELECT promise.*
  FROM promise
  ASOF LEFT JOIN frame ON frame.utid = promise.utid AND frame.ts <= promise.ts
  WHERE coalesce(next_asked_ts >= promise.end_ts, true)
),
-- Of a stretch in which no promise settles, only the first and the last moment can matter. One is about a second long,
-- or a few milliseconds in a second that has a promise.
moment AS MATERIALIZED (
  SELECT activity.utid, unnest([min(ts), max(ts)]) AS ts
  FROM activity
  WHERE ts IS NOT NULL AND activity.utid IN (SELECT utid FROM awaited)
  GROUP BY activity.utid, ts >> 30, CASE
    WHEN ts >> 24 IN (SELECT end_ts >> 24 FROM awaited) THEN ts
    WHEN ts >> 30 IN (SELECT end_ts >> 30 FROM awaited) THEN ts & -(1 << 24)
  END
),
resting AS (
  SELECT awaited.*, greatest(earlier.ts, awaited.ts) AS rest_ts, later.ts AS next_ts
  FROM awaited
  ASOF LEFT JOIN moment AS earlier ON earlier.utid = awaited.utid AND earlier.ts < awaited.end_ts
  ASOF LEFT JOIN moment AS later ON later.utid = awaited.utid AND later.ts >= awaited.end_ts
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
