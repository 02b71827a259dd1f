-- question: How long did each frame take, what did it do, and what set its pace?
-- row: one frame, in order of time; where the trace has none, one run or step, which may be guessed
-- needs: launches
-- column frame (name): its name, as `--phase` takes it
-- column ts: when it began
-- column dur (ns): its interval, until the next began; for the last, its own length
-- column host_dur (ns): the part in which the host is known to have worked
-- column wait_dur (ns): the part in which the host waited for the GPU
-- column gpu_dur (ns): the total time of the work that it launched, whenever that ran
-- column passes (count): the render and compute passes, or kernels, in that work
-- column draws (count): their draws, those in bundles included
-- column dispatches (count): their dispatches
-- column uploads (count): uploads through the queue
-- column upload_bytes (bytes): what those moved
-- column new_bytes (bytes): the buffers and textures that it allocated
-- column paced_by: pipeline, display, timer, gpu, wait or host; empty if the trace shows under a third of the interval
-- column is_hitch: it took over 1.5 times the median, and at least 8 ms more
-- minor: upload_bytes, uploads, dispatches, passes, new_bytes, ts
-- limit: the host's work outside animation callbacks, marks and recorded calls is not seen
WITH marked AS (
  SELECT *
  FROM _series
  WHERE kind = 'frame' AND dur > 0
    AND stem = (SELECT mode(stem ORDER BY stem) FROM _series WHERE kind = 'frame' AND has_work)
),
found AS (
  SELECT id, name, ts, end_ts FROM marked
  UNION ALL
  SELECT id, name, ts, end_ts FROM _iteration WHERE kind <> 'window' AND NOT EXISTS (SELECT 1 FROM marked)
),
frame AS MATERIALIZED (
  SELECT
    row_number() OVER in_order AS id, id AS phase_id, 0 AS lane, ts, end_ts AS own_end_ts,
    coalesce(lead(ts) OVER in_order, end_ts) AS end_ts,
    CASE WHEN count(*) OVER (PARTITION BY name) > 1 THEN name || '#' || row_number() OVER in_order ELSE name END AS name
  FROM found
  WINDOW in_order AS (ORDER BY ts, id)
),
waiting AS (
  SELECT 0 AS lane, ts, end_ts FROM _host_wait
),
-- A mark that ends before the next begins is the host's work, where one that fills the interval says nothing.
occupied AS (
  SELECT 0 AS lane, ts, end_ts FROM _host_slice ANTI JOIN phase USING (id)
  UNION ALL
  SELECT lane, ts, own_end_ts FROM frame WHERE EXISTS (SELECT 1 FROM frame WHERE own_end_ts < end_ts)
  UNION ALL
  SELECT * FROM waiting
),
stalling AS (
  SELECT 0 AS lane, ts, end_ts FROM _pipeline_stall
),
waits AS (SELECT * FROM _union_of('waiting')),
occupation AS (SELECT * FROM _union_of('occupied')),
stalls AS (SELECT * FROM _union_of('stalling')),
busy AS (SELECT * FROM _any_gpu_busy),
command AS (
  SELECT launch_id AS id, sum(calls) FILTER (kind = 'draw') AS draws, sum(calls) FILTER (kind = 'dispatch') AS dispatches
  FROM gpu_command
  GROUP BY launch_id
),
work AS (
  SELECT launch_id AS id, sum(greatest(stage_dur, 0)) AS gpu_dur, count(*) FILTER (kind IN ('render', 'compute')) AS passes
  FROM launch_latency
  JOIN gpu_render_stage ON id = stage_id
  GROUP BY launch_id
),
event AS (
  SELECT ts, gpu_dur, coalesce(passes, (command.id IS NOT NULL)::INTEGER) AS passes, draws, dispatches
  FROM host_launch
  LEFT JOIN command USING (id)
  LEFT JOIN work ON work.id = host_launch.id
  UNION ALL BY NAME
  SELECT ts, coalesce(calls, 1) AS uploads, bytes AS upload_bytes FROM gpu_upload
  UNION ALL BY NAME
  SELECT create_ts AS ts, size AS new_bytes FROM gpu_buffer
),
total AS (
  SELECT frame.id, sum(COLUMNS('gpu_dur|passes|draws|dispatches|uploads|upload_bytes|new_bytes'))
  FROM event
  ASOF JOIN frame ON frame.ts <= event.ts
  WHERE event.ts < frame.end_ts
  GROUP BY frame.id
),
timed AS (
  SELECT
    frame.id, name, ts, end_ts - ts AS interval_dur, quantile_disc(end_ts - ts, 0.5) OVER () AS usual_dur,
    known.dur - waited.dur AS host_dur, waited.dur AS wait_dur, on_gpu.dur AS busy_dur, stalled.dur AS stall_dur
  FROM frame
  JOIN _covered('frame', 'occupation') AS known USING (id)
  JOIN _covered('frame', 'waits') AS waited USING (id)
  JOIN _covered('frame', 'busy') AS on_gpu USING (id)
  JOIN _covered('frame', 'stalls') AS stalled USING (id)
)
SELECT
  name AS frame, timed.ts, interval_dur AS dur, host_dur, wait_dur,
  TRY_CAST(gpu_dur AS BIGINT) AS gpu_dur, coalesce(passes, 0)::BIGINT AS passes,
  TRY_CAST(coalesce(draws, 0) AS BIGINT) AS draws, TRY_CAST(coalesce(dispatches, 0) AS BIGINT) AS dispatches,
  coalesce(uploads, 0)::BIGINT AS uploads, TRY_CAST(coalesce(upload_bytes, 0) AS BIGINT) AS upload_bytes,
  TRY_CAST(coalesce(new_bytes, 0) AS BIGINT) AS new_bytes,
  CASE
    WHEN interval_dur <= 1.25 * refresh.dur AND greatest(host_dur + wait_dur, busy_dur) < refresh.dur
      THEN CASE WHEN is_timer THEN 'timer' ELSE 'display' END
    WHEN stall_dur >= interval_dur / 2 THEN 'pipeline'
    WHEN busy_dur >= 0.85 * interval_dur THEN 'gpu'
    WHEN greatest(host_dur + wait_dur, busy_dur) < interval_dur / 3 THEN NULL
    WHEN wait_dur >= host_dur THEN 'wait'
    WHEN host_dur >= busy_dur THEN 'host'
    ELSE 'gpu'
  END AS paced_by,
  _is_hitch(interval_dur, usual_dur) AS is_hitch
FROM timed
LEFT JOIN total USING (id)
CROSS JOIN _refresh AS refresh
ASOF JOIN _window ON _window.ts <= timed.ts
WHERE timed.ts < _window.end_ts
ORDER BY timed.id;
