-- question: Do waits hold up the host or the GPU?
WITH iterations AS (
  SELECT count(*) AS count
  FROM _series
  ASOF JOIN _window ON _window.ts < _series.end_ts
  WHERE _window.end_ts > _series.ts AND is_iteration
),
-- One wait in each run is how a program gets its result. A loop has more.
looped AS (
  SELECT name, caller, count(*) AS calls, sum(end_ts - ts) AS blocked_dur, coalesce(sum(idle_after_dur), 0) AS idle_dur
  FROM _chosen_wait
  GROUP BY name, caller
  HAVING calls >= greatest(10, 2 * (SELECT count FROM iterations))
),
worst AS (
  SELECT * FROM looped ORDER BY idle_dur DESC, blocked_dur DESC, name, caller LIMIT 1
),
stalled AS (
  SELECT queue_id, sum(sync_wait_dur) AS dur, count(*) AS stages
  FROM launch_latency
  ASOF JOIN _steady_window AS span ON span.ts <= launch_ts
  WHERE launch_ts < span.end_ts AND sync_wait_dur > 0
  GROUP BY queue_id
  ORDER BY dur DESC, queue_id
  LIMIT 1
)
SELECT
  'blocking_sync' AS finding, idle_dur AS dur,
  'The host waits for the GPU again and again, which drains its queue. Move the read out of the loop.' AS summary,
  format('{} to {}{} blocked for {}; the GPU stood idle for {} around them',
    _counted(calls, 'call'), _name_text(name), CASE WHEN caller IS NULL THEN '' ELSE ' in ' || _name_text(caller) END,
    _duration_text(blocked_dur), _duration_text(idle_dur)) AS evidence,
  'host_blocking' AS next_query
FROM worst
CROSS JOIN _steady_load
WHERE idle_dur >= 0.01 * span_dur
UNION ALL
SELECT
  'sync_bound', dur,
  'A queue stands idle while its work waits for signals.',
  format('{} on {} waited for {} in all, with nothing ahead on the queue', _counted(stages, 'stage'), _name_text(label),
    _duration_text(dur)),
  'sync_stalls'
FROM stalled
JOIN _queue AS queue ON queue.id = queue_id
CROSS JOIN _steady_load
WHERE dur >= 0.2 * span_dur
