-- The kernel's DRM scheduler. A job is a stage, the event that queued it is its launch, and its ring is a queue.
-- Kernels before 6.17 pair a job's events by `id` and `fence` (tags 411 to 413); later ones by its fence's number.

CREATE VIEW job_event AS
SELECT
  ftrace.*, job.name AS ring, job_id, fence_context, fence_seqno,
  CASE WHEN tag IN (411, 593) THEN 'queue' WHEN tag IN (412, 594) THEN 'run' ELSE 'done' END AS step,
  _key((machine, fence, fence_context, fence_seqno)) AS fence_key,
  CASE WHEN tag < 500 THEN _key((machine, ring, job_id)) ELSE fence_key END AS job_key
FROM drm_job AS job
JOIN ftrace_on_thread AS ftrace ON event_row = parent;

-- A ring runs one job at a time, in order: its nth job ends with the nth of its jobs to finish. It starts
-- at the later of two times: when it was run, and when the one before it ended.
-- when: drm_job
CREATE TABLE ring_job AS
WITH event AS MATERIALIZED (SELECT * FROM job_event),
run AS (
  SELECT
    run.*, queued.slice_id AS launch_id,
    row_number() OVER (PARTITION BY run.machine, run.ring ORDER BY run.ts, run.slice_id) AS turn
  FROM (SELECT * FROM event WHERE step = 'run') AS run
  ASOF LEFT JOIN (SELECT * FROM event WHERE step = 'queue') AS queued
    ON queued.job_key = run.job_key AND queued.ts <= run.ts
),
done AS (
  SELECT machine, ring, ts, row_number() OVER (PARTITION BY machine, ring ORDER BY ts) AS turn
  FROM (
    SELECT run.machine, run.ring, min(done.ts) AS ts
    FROM (SELECT * FROM event WHERE step = 'done') AS done
    ASOF JOIN run ON run.fence_key = done.fence_key AND run.ts <= done.ts
    GROUP BY run.machine, run.ring, run.slice_id
  )
)
SELECT
  run.* EXCLUDE (ts), greatest(run.ts, previous.ts) AS ts, coalesce(done.ts - greatest(run.ts, previous.ts), -1) AS dur,
  _key(('ring', run.machine, run.ring)) AS key,
  1000000000 + dense_rank() OVER (ORDER BY run.machine, run.ring) AS queue_id
FROM run
LEFT JOIN done ON done.machine IS NOT DISTINCT FROM run.machine AND done.ring = run.ring AND done.turn = run.turn
LEFT JOIN done AS previous
  ON previous.machine IS NOT DISTINCT FROM run.machine AND previous.ring = run.ring AND previous.turn = run.turn - 1
WHERE run.turn = 1 OR previous.ts IS NOT NULL;

-- when: ring_job
CREATE VIEW laned_slice__job AS
SELECT slice_id AS id, ts, dur, 'job' AS name, key AS track, 0 AS lane, 0 AS depth FROM ring_job;

-- when: drm_job
CREATE VIEW mark__job AS
SELECT slice_id AS id, thread_key AS track, ts, 2::TINYINT AS kind, 'drm_sched_job_queue' AS name
FROM job_event
WHERE step = 'queue';

-- when: ring_job
CREATE VIEW track_def__ring AS
SELECT key, 'sched-' || ring AS name, 'drm_sched_ring' AS type, machine AS machine_id, min(position) AS position
FROM ring_job
GROUP BY ALL;

-- when: ring_job
CREATE VIEW queue__ring AS
SELECT DISTINCT queue_id AS id, ring AS name, 'hardware' AS kind FROM ring_job;

-- when: ring_job
CREATE VIEW clock__ring AS
SELECT 1000000000 AS id, 'DRM scheduler' AS domain, 'stated' AS policy;

-- when: ring_job
CREATE VIEW stage__job AS
SELECT
  slice_id AS id, ts AS raw_ts, dur, 'job' AS name, queue_id, 1000000000 AS clock_id,
  coalesce(job_id, fence_seqno) AS event_id,
  CASE
    WHEN ring ILIKE '%dma%' THEN 'copy'
    WHEN ring ILIKE 'comp%' THEN 'compute'
    WHEN ring ILIKE 'gfx%' THEN 'render'
    ELSE 'other'
  END AS kind
FROM ring_job;

-- when: ring_job
CREATE VIEW stage_process__job AS
SELECT job.slice_id AS id, launch.upid FROM ring_job AS job JOIN job_event AS launch ON launch.slice_id = job.launch_id;

-- when: drm_job
CREATE VIEW launch__job AS
SELECT slice_id AS id, ts, 0 AS dur, 'drm_sched_job_queue' AS name, 'drm' AS api, utid
FROM job_event
WHERE step = 'queue';

-- when: ring_job
CREATE VIEW link__job AS
SELECT launch_id, slice_id AS stage_id, true AS is_primary, 'drm_job' AS method, 'stated' AS evidence
FROM ring_job
WHERE launch_id IS NOT NULL;

-- when: ring_job
CREATE VIEW flow__job AS
SELECT launch_id AS slice_out, slice_id AS slice_in FROM ring_job WHERE launch_id IS NOT NULL;

-- when: drm_job
CREATE VIEW arg__job AS
SELECT 'slice' AS owner, * FROM (
  SELECT
    slice_id AS owner_id, unnest(range(4)) AS position,
    unnest(['gpu sched ring', 'gpu sched job', 'fence context', 'fence seqno']) AS key,
    unnest([CASE step WHEN 'queue' THEN ring END, NULL, NULL, NULL]) AS string_value,
    unnest([NULL, job_id, fence_context, fence_seqno]) AS int_value
  FROM job_event
  WHERE step <> 'done'
)
WHERE string_value IS NOT NULL OR int_value IS NOT NULL;

-- when: ring_job
CREATE VIEW fenced_job AS
SELECT machine, fence_context, fence_seqno, min(slice_id) AS slice_id
FROM ring_job
WHERE fence_context IS NOT NULL
GROUP BY ALL;

CREATE VIEW fenced_job AS
SELECT NULL::BIGINT AS machine, NULL::BIGINT AS fence_context, NULL::BIGINT AS fence_seqno, NULL::BIGINT AS slice_id
WHERE false;

-- when: drm_dependency
CREATE VIEW wait__job AS
SELECT DISTINCT
  signal.slice_id AS signal_id, waiter.slice_id AS wait_id, 'fence' AS primitive, 'gpu_to_gpu' AS direction,
  'drm_dependency' AS method, 'stated' AS evidence
FROM drm_dependency AS dependency
JOIN ftrace ON event_row = parent
JOIN fenced_job AS waiter
  ON waiter.machine IS NOT DISTINCT FROM ftrace.machine AND waiter.fence_context = dependency.fence_context
    AND waiter.fence_seqno = dependency.fence_seqno
LEFT JOIN fenced_job AS signal
  ON signal.machine IS NOT DISTINCT FROM ftrace.machine AND signal.fence_context = dependency.ctx
    AND signal.fence_seqno = dependency.seqno;

-- when: drm_vblank
CREATE VIEW mark__vblank AS
SELECT
  slice_id AS id, _key(('vblank', machine, crtc)) AS track, ts, 2::TINYINT AS kind,
  CASE tag WHEN 409 THEN 'signal' ELSE 'deliver' END AS name
FROM drm_vblank
JOIN ftrace ON event_row = parent;

-- when: drm_vblank
CREATE VIEW track_def__vblank AS
SELECT
  _key(('vblank', machine, crtc)) AS key, 'vblank-' || coalesce(crtc, 0) AS name, 'drm_vblank' AS type,
  machine AS machine_id, min(position) AS position
FROM drm_vblank
JOIN ftrace ON event_row = parent
GROUP BY machine, crtc;

-- when: drm_vblank
CREATE VIEW arg__vblank AS
SELECT 'slice' AS owner, _ftrace_id(parent) AS owner_id, 'vblank seqno' AS key, coalesce(seq, 0) AS int_value
FROM drm_vblank;
