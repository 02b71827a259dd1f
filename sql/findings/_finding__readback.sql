-- question: Does each frame await a read-back, though no frame would be shorter without it?
-- when: _paced_iteration, gpu_copy
-- The replay reports a read-back that costs time now. This finds one that would on a slower or busier GPU.
WITH frame AS (
  SELECT iteration.*
  FROM _paced_iteration AS iteration
  ASOF JOIN _window ON _window.ts <= iteration.ts
  WHERE is_steady AND iteration.ts < _window.end_ts
),
awaited AS (
  SELECT wait.id, frame.number, wait.ts, wait.end_ts, location
  FROM _host_wait AS wait
  ASOF JOIN frame ON frame.ts <= wait.ts
  JOIN gpu_copy ON gpu_copy.id = signal_id AND direction = 'device_to_host'
  LEFT JOIN slice_role ON slice_role.id = wait.id
  LEFT JOIN call_site ON call_site.id = wait.id
  WHERE primitive = 'map' AND wait.ts < frame.end_ts AND role IS DISTINCT FROM 'profiler'
),
total AS (
  SELECT
    count(DISTINCT number) AS frames, quantile_disc(end_ts - ts, 0.5) AS usual_dur,
    arg_max(awaited, (end_ts - ts, id)) AS longest, mode(location ORDER BY location) AS location
  FROM awaited
)
SELECT
  'blocking_sync' AS finding,
  'Frames await a read-back. Removing that gains nothing here, but on a slower or busier GPU it costs frames. '
    || 'Read the result a frame or two later, from a ring of buffers.' AS summary,
  format('{} of {} awaited mapAsync, typically for {}', _count_text(frames),
    _counted((SELECT count(*) FROM frame), 'frame'), _duration_text(usual_dur)) AS evidence,
  'frames' AS next_query, longest.ts, longest.end_ts, location
FROM total
WHERE frames >= greatest(3, 0.75 * (SELECT count(*) FROM frame))
  AND NOT EXISTS (SELECT 1 FROM _finding__advice WHERE fix = 'remove_syncs')
