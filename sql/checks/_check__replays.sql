-- question: Did replays of a graph lose most of their kernels?
-- when: _graph_launch_site
-- A smaller graph has few kernels too. One that lost them leaves a hole, in which the GPU seems idle while work or the
-- host waits for it, and the hole is about as long as what a fuller replay of the same kernels runs for beyond it.
WITH replay AS MATERIALIZED (
  SELECT
    launch_id AS id, count(*) AS stages, list(DISTINCT hash(name)) AS names, sum(work.dur) AS dur,
    min(work.ts) AS ts, max(end_ts) AS end_ts
  FROM _work AS work
  JOIN gpu_render_stage USING (id)
  WHERE launch_id IN (SELECT id FROM _graph_replay)
  GROUP BY launch_id
),
gap AS (
  SELECT own.launch_id, ahead.launch_id AS ahead_id, own.ts - greatest(own.free_ts, own.ready_ts) AS dur
  FROM _gpu_work AS own
  LEFT JOIN _work AS ahead ON ahead.id = own.free_id
  WHERE own.lane = 0 AND own.ready_ts < own.ts AND coalesce(own.free_ts < own.ts, true)
),
hole AS (
  SELECT unnest(list_distinct([launch_id, ahead_id])) AS id, dur FROM gap
  UNION ALL
  SELECT replay.id, greatest(wait.end_ts - greatest(wait.ts, replay.end_ts, signal.end_ts), 0)
  FROM _host_wait AS wait
  ASOF JOIN _graph_replay AS launch ON launch.utid = wait.utid AND launch.ts <= wait.ts
  JOIN replay ON replay.id = launch.id
  LEFT JOIN _work AS signal ON signal.id = wait.signal_id
),
holed AS (
  SELECT replay.*, hole_dur
  FROM replay
  JOIN (SELECT id, sum(dur) AS hole_dur FROM hole GROUP BY id) AS summed USING (id)
  JOIN _graph_replay AS launch USING (id)
  ASOF JOIN _window ON _window.ts <= launch.ts
  WHERE launch.ts < _window.end_ts AND hole_dur > greatest(replay.dur / 10, 100_000)
),
fuller AS (
  SELECT stages, list_sort(names) AS names, quantile_disc(end_ts - ts, 0.5) AS dur
  FROM replay
  WHERE replay.dur >= (end_ts - ts) / 4
  GROUP BY ALL
  ORDER BY stages DESC, names
  LIMIT 100
)
SELECT
  'links' AS subject, 'fault' AS status, count(*) AS count, sum(hole_dur) AS dur,
  'replays of a graph lack most of the kernels that another has, and take as long, so kernels were lost' AS detail
FROM holed
SEMI JOIN fuller ON fuller.stages >= greatest(2 * holed.stages, 3)
  AND hole_dur / (fuller.dur - holed.dur) BETWEEN 0.5 AND 3 AND list_has_all(fuller.names, holed.names)
HAVING count(*) > 0
