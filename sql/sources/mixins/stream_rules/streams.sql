-- Order between streams: events, the branches of a graph, and the legacy default stream.

-- A graph runs its branches on streams of its own. It was launched on the one that other work or a wait also uses,
-- else on the first. Each row is another branch. Edges inside a graph are not recorded, so only the times show that
-- one is a root, which no node of the home stream precedes, or a leaf, which none follows.
CREATE TABLE api_branch AS
WITH batch AS MATERIALIZED (
  SELECT *, count(*) OVER (PARTITION BY process, seq) > 1 AS is_branch FROM ordered_batch
),
named AS (
  SELECT queue_id FROM batch WHERE NOT is_branch
  UNION SELECT queue_id FROM api_wait WHERE queue_id IS NOT NULL
),
graph AS (
  SELECT *, first_value({queue_id: queue_id, first_end_ts: first_end_ts, end_ts: end_ts, earlier_id: earlier_id})
    OVER (PARTITION BY process, seq ORDER BY queue_id IN (SELECT queue_id FROM named) DESC, queue_id) AS home
  FROM batch
  WHERE is_branch
)
SELECT
  home.queue_id AS queue_id, seq, first_id, last_id, ts, end_ts, home.earlier_id AS earlier_id,
  ts < home.first_end_ts AS is_root, end_ts > home.end_ts AS is_leaf
FROM graph
WHERE graph.queue_id <> home.queue_id;

-- The stages with which each launch ends on a stream, and those with which it starts. Every wait has an edge for
-- each, so of a graph's branches only the 16 that end last, or start first, count.
CREATE VIEW batch_end AS
SELECT queue_id, seq, last_id FROM api_batch;

-- when: api_batch.seq repeats
CREATE VIEW batch_end__branch AS
SELECT queue_id, seq, last_id
FROM api_branch
QUALIFY row_number() OVER (PARTITION BY queue_id, seq ORDER BY end_ts DESC, last_id) <= 16;

CREATE VIEW batch_start AS
SELECT queue_id, seq, first_id FROM api_batch;

-- when: api_batch.seq repeats
CREATE VIEW batch_start__branch AS
SELECT queue_id, seq, first_id
FROM api_branch
WHERE is_root
QUALIFY row_number() OVER (PARTITION BY queue_id, seq ORDER BY ts, first_id) <= 16;

-- when: api_batch.seq repeats
CREATE VIEW wait__graph AS
WITH edge AS (
  SELECT earlier.last_id AS signal_id, branch.first_id AS wait_id, earlier.end_ts, branch.ts
  FROM api_branch AS branch
  JOIN api_batch AS earlier ON earlier.last_id = branch.earlier_id
  WHERE is_root
  UNION ALL
  SELECT branch.last_id, later.first_id, branch.end_ts, later.ts
  FROM api_branch AS branch
  JOIN ordered_batch AS later ON later.queue_id = branch.queue_id AND later.earlier_seq = branch.seq
  WHERE is_leaf
)
SELECT signal_id, wait_id, 'barrier' AS primitive, 'gpu_to_gpu' AS direction, 'graph' AS method, 'derived' AS evidence
FROM edge
WHERE end_ts <= ts;

CREATE VIEW stream_wait AS
SELECT * FROM api_wait WHERE is_recorded_wait = 1;

CREATE VIEW awaited_batch AS
SELECT own.id, own.target_queue_id AS queue_id, own.target_seq, batch.seq
FROM (SELECT * FROM api_wait WHERE is_recorded_wait = 1 OR is_recorded_sync = 1) AS own
ASOF LEFT JOIN api_batch AS batch ON batch.queue_id = own.target_queue_id AND batch.seq < own.target_seq;

-- To wait for a stream is to wait for its last launch, and for the events that it has awaited since, up to 8 back.
-- A NULL signal is an event that the trace does not name.
-- when: api_wait.is_recorded_wait
CREATE TABLE api_signal AS
WITH RECURSIVE direct AS MATERIALIZED (
  SELECT own.*, CASE WHEN earlier.seq > coalesce(own.seq, earlier.seq - 1) THEN earlier.id END AS inherited_id
  FROM awaited_batch AS own
  ASOF LEFT JOIN stream_wait AS earlier ON earlier.queue_id = own.queue_id AND earlier.seq < own.target_seq
),
-- The waits of one stream with no launch between them.
neighbour AS MATERIALIZED (
  SELECT own.id, lag(own.id) OVER (PARTITION BY own.queue_id, batch.seq ORDER BY own.seq) AS earlier_id
  FROM stream_wait AS own
  ASOF LEFT JOIN api_batch AS batch ON batch.queue_id = own.queue_id AND batch.seq < own.seq
),
followed AS (
  SELECT id, inherited_id, 1 AS hops FROM direct WHERE inherited_id IS NOT NULL
  UNION
  SELECT followed.id, unnest([direct.inherited_id, neighbour.earlier_id]), hops + 1
  FROM followed
  JOIN direct ON direct.id = followed.inherited_id
  JOIN neighbour ON neighbour.id = followed.inherited_id
  WHERE hops < 8
),
reached AS (
  SELECT id, queue_id, target_seq, seq FROM direct
  UNION
  SELECT followed.id, queue_id, target_seq, seq FROM followed JOIN direct ON direct.id = followed.inherited_id
)
SELECT DISTINCT id, last_id AS signal_id
FROM reached
LEFT JOIN batch_end USING (queue_id, seq)
WHERE last_id IS NOT NULL OR target_seq IS NULL;

CREATE VIEW api_signal AS
SELECT id, last_id AS signal_id FROM awaited_batch JOIN batch_end USING (queue_id, seq);

CREATE VIEW waiting_batch AS
SELECT stream_wait.id, call_id, stream_wait.queue_id, batch.seq
FROM stream_wait
ASOF LEFT JOIN api_batch AS batch ON batch.queue_id = stream_wait.queue_id AND batch.seq > stream_wait.seq;

-- when: api_wait.is_recorded_wait
CREATE VIEW wait__stream AS
SELECT
  signal_id, first_id AS wait_id, call_id AS via_id, 'event' AS primitive, 'gpu_to_gpu' AS direction,
  'stream_wait_event' AS method, 'derived' AS evidence
FROM waiting_batch
JOIN batch_start USING (queue_id, seq)
LEFT JOIN api_signal USING (id);

-- when: api_wait.is_recorded_wait
CREATE VIEW info_stats__stream_waits AS
SELECT 'tpext_wait_without_waiter' AS name, count(*) AS value
FROM api_wait
LEFT JOIN (SELECT queue_id, max(seq) AS last_seq FROM api_batch GROUP BY queue_id) AS latest USING (queue_id)
WHERE is_recorded_wait = 1 AND coalesce(last_seq <= seq, true);

CREATE MACRO _was_held(ready_ts, signal_ts, start_ts) AS
  signal_ts - ready_ts > _wake_ns() AND start_ts - signal_ts BETWEEN 0 AND _wake_ns();

-- A call alone names neither stream. It shows only where work that follows it stood ready, and started as soon as
-- work that precedes it had ended.
-- when: api_wait.is_bare_wait
CREATE VIEW wait__bare AS
SELECT
  signal.last_id AS signal_id, waiter.first_id AS wait_id, call.call_id AS via_id, 'event' AS primitive,
  'gpu_to_gpu' AS direction, 'call_name' AS method, 'guessed' AS evidence
FROM launched_batch AS waiter
ASOF JOIN (SELECT * FROM api_wait WHERE is_bare_wait = 1) AS call
  ON call.process = waiter.process AND call.seq < waiter.seq
ASOF JOIN last_ended AS signal ON signal.process = waiter.process AND signal.end_ts <= waiter.ts
WHERE call.seq > coalesce(waiter.earlier_seq, call.seq - 1) AND signal.seq < call.seq
  AND _was_held(waiter.ready_ts, signal.end_ts, waiter.ts);

-- Streams that take turns with the legacy default stream. One of unknown mode may, in a program without events.
-- when: api_batch
CREATE TABLE blocking_stream AS
SELECT other.queue_id, min(own.queue_id) AS default_id, other.mode IS NULL AS is_guessed
FROM api_stream AS other
JOIN (SELECT * FROM api_stream WHERE mode = 'default') AS own USING (process, device)
WHERE other.mode = 'blocking'
  OR (other.mode IS NULL AND process NOT IN (SELECT process FROM api_wait WHERE meaning = 'stream_wait'))
GROUP BY other.queue_id, other.mode;

-- Work on the default stream, and its sync, wait for all earlier work on blocking streams, whose work waits for it in
-- turn. A stream is guessed to be one if it never broke that order, and was seen to be held up by it.
-- when: blocking_stream
CREATE VIEW wait__default AS
WITH plain_batch AS MATERIALIZED (
  SELECT * FROM launched_batch QUALIFY count(*) OVER (PARTITION BY process, seq) = 1
),
default_turn AS (
  SELECT queue_id, seq, first_id AS wait_id, ready_ts, ts, NULL::BIGINT AS host_ts FROM launched_batch
  UNION ALL
  SELECT queue_id, seq, call_id, ts, end_ts, ts FROM api_wait WHERE meaning = 'stream_sync'
),
edge AS (
  SELECT
    stream.queue_id, is_guessed, signal.last_id AS signal_id, signal.end_ts, waiter.first_id AS wait_id,
    waiter.ready_ts, waiter.ts, NULL::BIGINT AS host_ts
  FROM plain_batch AS waiter
  JOIN blocking_stream AS stream USING (queue_id)
  ASOF JOIN api_batch AS signal ON signal.queue_id = stream.default_id AND signal.seq < waiter.seq
  WHERE signal.seq > coalesce(waiter.earlier_seq, signal.seq - 1)
  UNION ALL
  SELECT
    stream.queue_id, is_guessed, arg_max(signal.last_id, signal.seq), arg_max(signal.end_ts, signal.seq), wait_id,
    waiter.ready_ts, waiter.ts, host_ts
  FROM plain_batch AS signal
  JOIN blocking_stream AS stream USING (queue_id)
  ASOF JOIN default_turn AS waiter ON waiter.queue_id = stream.default_id AND waiter.seq > signal.seq
  GROUP BY ALL
)
SELECT
  signal_id, wait_id, host_ts, ts - host_ts AS host_dur, 'default_stream' AS method,
  CASE WHEN host_ts IS NULL THEN 'barrier' ELSE 'stream_sync' END AS primitive,
  CASE WHEN host_ts IS NULL THEN 'gpu_to_gpu' ELSE 'gpu_to_host' END AS direction,
  CASE WHEN is_guessed THEN 'guessed' ELSE 'derived' END AS evidence
FROM edge
WINDOW stream AS (PARTITION BY queue_id)
QUALIFY end_ts <= ts
  AND (NOT is_guessed OR (bool_and(end_ts <= ts) OVER stream AND bool_or(_was_held(ready_ts, end_ts, ts)) OVER stream));
