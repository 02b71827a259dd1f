-- dma_fence events. Tags: 414 init, 415 emit, 416 signaled, 417 wait start, 418 wait end.

CREATE VIEW fence_event AS
SELECT
  ftrace.*, tag, coalesce(context, 0) AS context, coalesce(seqno, 0) AS seqno, timeline,
  _key(('fence', machine, context)) AS key
FROM dma_fence
JOIN ftrace_on_thread AS ftrace ON event_row = parent;

-- A context signals its fences in order, so each one's slice starts when the one before it ends. Fences
-- count from their emit where the driver reports those, and the first emit ends what had only been made.
-- when: dma_fence
CREATE TABLE fence AS
WITH event AS MATERIALIZED (
  SELECT *, min(ts) FILTER (tag = 415) OVER (PARTITION BY key) AS first_emit
  FROM fence_event
  WHERE tag <= 416 AND timeline IS DISTINCT FROM 'unbound'
),
signal AS (
  SELECT key, seqno, min(min(ts)) OVER (PARTITION BY key ORDER BY seqno DESC) AS ts
  FROM event
  WHERE tag = 416
  GROUP BY key, seqno
),
pending AS (
  SELECT fence.*, CASE tag WHEN 414 THEN least(signal.ts, first_emit) ELSE signal.ts END AS end_ts
  FROM (SELECT * FROM event WHERE tag = 415 OR (tag = 414 AND (first_emit IS NULL OR ts < first_emit))) AS fence
  ASOF LEFT JOIN signal ON signal.key = fence.key AND signal.seqno >= fence.seqno
),
ordered AS (
  SELECT *, lag(end_ts, 1, ts) OVER (PARTITION BY key ORDER BY ts, slice_id) AS free_ts FROM pending
)
SELECT * REPLACE (greatest(ts, free_ts) AS ts),
CASE WHEN end_ts IS NULL THEN -1 ELSE greatest(end_ts - greatest(ordered.ts, free_ts), 0) END AS dur
FROM ordered
WHERE free_ts IS NOT NULL AND NOT coalesce(tag = 414 AND free_ts >= first_emit, false);

-- when: fence
CREATE VIEW laned_slice__fence AS
SELECT slice_id AS id, ts, dur, 'fence' AS name, key AS track, 0 AS lane, 0 AS depth FROM fence;

-- when: fence
CREATE VIEW track_def__fence AS
SELECT
  key, concat('fence-', timeline, '-', context) AS name, 'drm_fence' AS type, machine AS machine_id,
  min(position) AS position
FROM fence
GROUP BY ALL;

-- when: dma_fence
CREATE VIEW mark__fence AS
SELECT
  slice_id AS id, thread_key AS track, ts, (tag - 417)::TINYINT AS kind,
  CASE tag WHEN 417 THEN 'dma_fence_wait' END AS name
FROM fence_event
WHERE tag >= 417;

-- when: dma_fence
CREATE VIEW arg__fence AS
SELECT 'slice' AS owner, slice_id AS owner_id, 0 AS position, 'fence context' AS key, context AS int_value
FROM fence_event
WHERE tag = 417
UNION ALL
SELECT 'slice', slice_id, 1, 'fence seqno', seqno FROM fence_event WHERE tag IN (414, 415, 417);

-- The signal is known where the fence is a job's, which only kernels from 6.17 say.
-- when: dma_fence
CREATE VIEW wait__fence AS
SELECT
  job.slice_id AS signal_id, slice.id AS wait_id, 'fence' AS primitive, 'gpu_to_host' AS direction,
  slice.ts AS host_ts, slice.dur AS host_dur, 'dma_fence_wait' AS method, 'stated' AS evidence
FROM fence_event AS event
JOIN nested_slice AS slice ON slice.id = event.slice_id
LEFT JOIN fenced_job AS job
  ON job.machine IS NOT DISTINCT FROM event.machine AND job.fence_context = event.context
  AND job.fence_seqno = event.seqno
WHERE tag = 417;
